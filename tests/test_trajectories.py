import json

import gymnasium
import numpy as np
import pytest

from couriergym import InputError, compare, export
from couriergym.cli.main import main


@pytest.mark.parametrize("env_id", ["Grid-v0", "Road-v0"])
def test_rows_replay_in_the_environment(env_id):
    rows = export("random", env_id, {"horizon": 15}, episodes=3, seed=7)
    env, over = gymnasium.make(f"couriergym/{env_id}", horizon=15), True
    for index, action in enumerate(rows["actions"]):
        if over:
            seen, info = env.reset(seed=7 + int(rows["episode"][index]))
        found = [seen, info["action_mask"]]
        seen, reward, terminated, over, info = env.step(action)
        found += [seen, info["action_mask"], reward, info["elapsed"], terminated, over]
        names = (
            "observations masks next_observations next_masks rewards elapsed terminated truncated"
        )
        np.testing.assert_equal([rows[name][index] for name in names.split()], found)
    assert over and rows["truncated"].sum() == 3


@pytest.mark.parametrize("team_reward", [False, True])
def test_a_fleet_has_a_trajectory_for_each_courier_across_batches(team_reward):
    settings = {"num_couriers": 700, "order_rate": 50, "horizon": 4, "team_reward": team_reward}
    rows = export("rule", "GridFleet-v0", settings, episodes=5, seed=0)
    np.testing.assert_array_equal(rows["episode"], np.arange(5).repeat(700 * 4))
    np.testing.assert_array_equal(rows["agent"], np.tile(np.arange(700).repeat(4), 5))
    going_on = np.flatnonzero(~rows["truncated"])
    np.testing.assert_equal(rows["next_observations"][going_on], rows["observations"][going_on + 1])
    returns = compare(["rule"], "GridFleet-v0", settings, episodes=5).entries[0].scores["return"]
    paid = np.bincount(rows["episode"], rows["rewards"])
    np.testing.assert_allclose(paid, returns * (700 if team_reward else 1))


def test_the_command_writes_a_plain_file_and_never_replaces_one(tmp_path, capsys):
    out = tmp_path / "data" / "rule.npz"
    command = ["export", "rule", "--set", "size=4", "--episodes", "2", "--out", str(out)]
    assert main(command) == 0
    with np.load(out, allow_pickle=False) as file:
        stored = dict(file)
    assert stored["format"] == 1
    assert stored["observations"].shape == (400, len(stored["observation_names"]))
    assert json.loads(stored["about"].item())["settings"]["size"] == 4
    content = out.read_bytes()
    assert main([*command, "--seed", "1"]) == 2
    assert "already exists" in capsys.readouterr().err
    assert out.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "episodes", "message"),
    [("a.csv", 1, ".npz"), ("a.npz", 0, "episodes"), ("a.npz", 1_000_000, "limit")],
)
def test_a_refusal_leaves_no_file(tmp_path, name, episodes, message):
    with pytest.raises(InputError, match=message):
        export("rule", episodes=episodes, out=tmp_path / name)
    assert not any(tmp_path.iterdir())
