import copy
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from days import Scripted, on_a_line
from gymnasium.utils.env_checker import check_env, data_equivalence

from couriergym import InputError, compare, export, replay

ID, SMALL = "couriergym/Assignment-v0", {"num_orders": 40, "num_couriers": 7}
TWO = [(0, 300, 0, 10), (200, 600, 0, 12)], [(-300, 0, 600), (900, 0, 600)]


def started(day, **chosen):
    env = gym.make(ID, scenario=day, **{"max_orders": 2, "max_couriers": 2} | chosen)
    return env, env.reset(seed=0)[0]


def holders(env):
    return env.snapshot().orders["courier_id"].tolist()


def test_an_observation_worked_by_hand():
    env, seen = started(on_a_line(*TWO), max_orders=3)
    assert seen["order_mask"].tolist() == [1, 1, 0] and env.row_ids()[0].tolist()[1:] == [
        "o1",
        None,
    ]
    assert env.observation_names["pairs"] == ("added_delay", "ride_time")
    np.testing.assert_allclose(seen["pairs"][:2], [[[0, 0.3], [0.1, 0.9]], [[0, 0.5], [0, 0.7]]])
    assert seen["allowed"].tolist() == [[1, 1], [1, 1], [0, 0]] and not seen["assigned"].any()


def test_scores_become_a_plan_with_one_new_order_for_each_courier():
    env, _ = started(on_a_line(*TWO))
    env.step([[0.5, 0.1], [0.9, 0.2]])
    assert holders(env) == ["c1", "c0"]
    seen = env.step([[1, 0], [1, 0]])[0]
    assert holders(env)[1] == "c0" and seen["assigned"][1].tolist() == [1, 0]


def test_an_action_can_reassign_postpone_refuse_sequence_and_move():
    env, _ = started(on_a_line([(0, 300, 0, 30), (200, 600, 0, 32)], TWO[1]))
    first = [[1, 0], [1, 0]]
    env.step({"scores": first, "sequence": [[2, 3], [1, 4]], "move": [0, 1]})
    stops = [order for order, _ in env.snapshot().couriers["queue"][0]]
    assert stops == ["o1", "o0", "o0", "o1"] and env.snapshot().couriers["x"][1] == 200
    env.step({"scores": [[0, 1], [1, 0]], "postpone": [0, 1]})
    assert holders(env) == ["c1", None]
    assert env.step({"scores": first, "refuse": [1, 0]})[1] == -120 + 2 - 1
    assert env.step({"scores": first, "sequence": [[2, 1], [0, 0]]})[1] == -1 - 1
    assert holders(env) == ["c0"] and env.scores()["forbidden_actions"] == 1


def test_an_overflow_hides_no_order_or_courier_for_good():
    day = on_a_line([(0, 100, 0, 60)] * 7, [(0, 0, 600)] * 5)
    env, _ = started(day)
    orders, couriers = set(), set()
    for _ in range(4):
        orders, couriers = orders | {*env.row_ids()[0]}, couriers | {*env.row_ids()[1]}
        env.step({"scores": np.zeros((2, 2)), "postpone": [1, 1]})
    assert len(orders) == 7 and len(couriers) == 5
    while not env.step(np.zeros((2, 2)))[2]:
        pass
    assert env.scores()["deliveries"] == 7 and env.scores()["steps_with_hidden_rows"] > 4
    with pytest.raises(InputError, match="beyond max_"):
        export("matching", "Assignment-v0", {"scenario": day, "max_orders": 2})


@pytest.mark.parametrize("name", ["random", "nearest", "annealing", "matching-repositioning"])
def test_exported_actions_replay_to_the_exported_return(name, tmp_path):
    world = SMALL | {"decline_rate": 0.2, "travel_noise": 0.3}
    chosen = world | {"max_orders": 40}
    export(name, "Assignment-v0", chosen, episodes=1, seed=3, out=tmp_path / "steps.npz")
    rows, env = dict(np.load(tmp_path / "steps.npz")), gym.make(ID, **chosen)
    seen, _ = env.reset(seed=3)
    for observation, action in zip(rows["observations"], rows["actions"], strict=True):
        assert (seen["pairs"] == observation["pairs"]).all()
        seen, _, terminated, _, _ = env.step(action)
    assert terminated and env.scores()["return"] == pytest.approx(rows["rewards"].sum())
    assert env.scores()["forbidden_actions"] == 0
    if name != "random":
        direct = replay(name, "town", world, seed=3).days[0].reward
        assert env.scores()["return"] == pytest.approx(direct)


def test_exported_actions_of_one_order_at_a_time_replay_too():
    rows, env = (
        export("random", "Dispatch-v0", SMALL, episodes=1),
        gym.make("couriergym/Dispatch-v0", **SMALL),
    )
    env.reset(seed=10_000_000)
    assert [env.step(action)[1] for action in rows["actions"]] == rows["rewards"].tolist()


@pytest.mark.parametrize("form", ["plan", "scores"])
def test_it_keeps_gymnasiums_contract_alone_and_in_a_batch(form):
    chosen = {"num_orders": 6, "tick_seconds": 1800, "action_form": form}
    check_env(gym.make(ID, **chosen).unwrapped, skip_render_check=True)
    for mode in gym.vector.AutoresetMode.NEXT_STEP, gym.vector.AutoresetMode.SAME_STEP:
        native = gym.make_vec(ID, 2, autoreset_mode=mode, **chosen)
        looped = gym.make_vec(ID, 2, "sync", {"autoreset_mode": mode}, **chosen)
        assert data_equivalence(native.reset(seed=1)[0], looped.reset(seed=1)[0], exact=True)
        native.action_space.seed(0)
        ends = 0
        for _ in range(60):
            actions = native.action_space.sample()
            ours, theirs = native.step(actions)[:4], looped.step(actions)[:4]
            assert (
                data_equivalence(ours, theirs, exact=True) and ours[0] in native.observation_space
            )
            ends += ours[2].sum()
        assert ends > 2


def test_saved_states_and_copies_play_on_alike():
    def finish(env, seen):
        terminated = False
        while not terminated:
            seen, _, terminated, _, _ = env.step(-seen["pairs"][..., 0])
        return env.scores()["return"]

    env = gym.make(ID, **SMALL)
    seen, _ = env.reset(seed=0)
    for _ in range(200):
        seen = env.step(-seen["pairs"][..., 0])[0]
    state, twin = env.get_state(), copy.deepcopy(env)
    assert finish(env, seen) == finish(twin, seen) == finish(env, env.set_state(state)[0])


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (np.zeros(3), r"shape \(2, 2\)"),
        (np.full((2, 2), np.nan), "NaN"),
        ({"refuse": [0, 0]}, "needs its scores"),
        ({"scores": np.zeros((2, 2)), "move": [0, 99]}, "from 0 to 64"),
        ({"scores": np.zeros((2, 2)), "refuses": [0, 0]}, "did you mean 'refuse'"),
    ],
)
def test_a_bad_action_names_its_cause(action, cause):
    with pytest.raises(InputError, match=cause):
        started(on_a_line(*TWO))[0].step(action)


def test_a_policy_of_sets_gets_an_order_log():
    def greedy(observations, allowed):
        return -observations["pairs"][..., 0]

    played = replay(greedy, on_a_line(*TWO), env="Assignment-v0").days[0]
    assert (played.outcome.delivered_at / 60).tolist() == [17, 20]


def test_a_dispatcher_is_asked_at_the_same_ticks_in_both_environments():
    asked = []
    for env_id in "Dispatch-v0", "Assignment-v0":
        replay(dispatcher := Scripted({}), on_a_line([(0, 100, 9, 9)], TWO[1]), env=env_id)
        asked.append(list(dispatcher.snapshots))
    assert asked[0] == asked[1] and asked[0][0] == 9


def open_orders(state):
    counts = [[len(snapshot.orders["id"])] for snapshot in state.snapshots]
    return {**state, "count": np.array(counts)}


def on_time(step):
    assert all(
        a.now <= b.now for a, b in zip(step.before.snapshots, step.after.snapshots, strict=True)
    )
    return step.on_time - step.lost


@pytest.mark.parametrize("env_id", ["Dispatch-v0", "Assignment-v0"])
def test_a_users_observation_and_reward_can_read_the_snapshot(env_id):
    chosen = {"num_orders": 15, "tick_seconds": 300}
    chosen |= {"observation_function": open_orders, "reward_function": on_time}
    env = gym.make(f"couriergym/{env_id}", **chosen)
    seen, _ = env.reset(seed=0)
    env.action_space.seed(0)
    total, terminated = 0, False
    while not terminated:
        count = seen[-1] if env_id == "Dispatch-v0" else seen["count"][0]
        assert count == len(env.snapshot().orders["id"]) and seen in env.observation_space
        seen, reward, terminated, _, _ = env.step(env.action_space.sample())
        total += reward
    assert total == env.scores()["return"] != 0
    for entry in compare(["nearest", "matching", "random"], env_id, chosen, episodes=2).entries:
        scores = entry.scores
        expected = 15 * scores["served_on_time"] - scores["lost_orders"]
        np.testing.assert_allclose(scores["return"], expected)


def test_a_network_cloned_from_matching_beats_nearest():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "clone_matching.py"))
    assert example["result"].summary[1]["penalised_click_to_door_difference_high"] < 0
