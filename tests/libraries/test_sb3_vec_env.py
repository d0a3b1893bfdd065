import sys
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pytest

pytest.importorskip("stable_baselines3")

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from couriergym import InputError, compare, load_policy, make_task
from couriergym.envs.sb3 import NativeVecEnv


@pytest.mark.parametrize("env_id", ["Grid-v0", "Road-v0"])
def test_it_steps_as_the_librarys_own_vec_env_does(env_id):
    ours = NativeVecEnv(env_id, 3, horizon=8)
    theirs = make_vec_env(f"couriergym/{env_id}", 3, env_kwargs={"horizon": 8})
    ours.seed(5), theirs.seed(5)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    ends = 0
    for actions in np.random.default_rng(0).integers(9, size=(30, 3)):
        (*found, infos), (*expected, wanted) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(found, expected)
        np.testing.assert_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        for info, reference, done in zip(infos, wanted, expected[2], strict=True):
            assert bool(info) == done
            if done:
                ends += 1
                for name in "terminal_observation", "TimeLimit.truncated":
                    np.testing.assert_equal(info[name], reference[name])
                for name in "rl":
                    assert info["episode"][name] == pytest.approx(reference["episode"][name])
    assert ends >= 6


@pytest.mark.parametrize("team_reward", [False, True])
def test_a_fleets_rows_are_its_couriers(team_reward):
    ours = NativeVecEnv("GridFleet-v0", 2, horizon=9, team_reward=team_reward)
    fleet = pettingzoo.make(
        "parallel", "couriergym/GridFleet-v0", horizon=9, team_reward=team_reward
    )
    ours.seed(0), fleet.reset(seed=1)
    assert len(ours.reset()) == ours.num_envs == 8
    for actions in np.random.default_rng(0).integers(9, size=(9, 8)):
        _, rewards, dones, infos = ours.step(actions)
        seen, paid, *_ = fleet.step(dict(zip(fleet.agents, actions[4:], strict=True)))
        np.testing.assert_allclose(rewards[4:], list(paid.values()), 1e-6)
    assert dones.all()
    np.testing.assert_equal([info["terminal_observation"] for info in infos[4:]], [*seen.values()])


def test_a_termination_is_not_called_a_time_limit():
    env = NativeVecEnv("Grid-v0", 2, horizon=1)
    env.reset()
    env.simulator.buffers.terminated[1] = True
    assert [info["TimeLimit.truncated"] for info in env.step([0, 0])[3]] == [True, False]


def test_options_attributes_and_mistakes():
    env = NativeVecEnv("Grid-v0", 3)
    env.set_options({"couriers": [(0, 0)]})
    assert (env.reset()[:, :2] == [0, 1]).all()
    assert env.has_attr("action_masks") and not env.has_attr("nothing")
    assert len(env.env_method("action_masks", indices=1)) == len(env.get_attr("num_envs", [2])) == 1
    with pytest.raises(InputError, match="expected 3 actions"):
        env.step([0])
    with pytest.raises(InputError, match="from 0 to 8"):
        env.step([0, 0, 9])


def test_equal_options_may_hold_arrays():
    env = NativeVecEnv("Grid-v0", 2)
    env.set_options([{"couriers": np.array([[0, 0]])} for _ in range(2)])
    assert (env.reset()[:, :2] == [0, 1]).all()
    env.set_options([{}, {"couriers": [(0, 0)]}])
    with pytest.raises(InputError, match="same options"):
        env.reset()


def test_the_librarys_evaluation_sees_true_returns_through_a_normaliser():
    env = VecNormalize(NativeVecEnv("Grid-v0", 3, horizon=30))
    act = load_policy("rule", env)
    rule = SimpleNamespace(predict=lambda *_, **__: (act(), None))
    env.seed(4)
    with pytest.warns(UserWarning, match="render_mode"):
        returns, _ = evaluate_policy(rule, env, 3, render=True, return_episode_rewards=True)
    expected = compare(["rule"], settings={"horizon": 30}, episodes=3, seed=4)
    assert returns == pytest.approx(expected.entries[0].scores["return"])


def test_pictures_go_to_the_librarys_window_on_request(monkeypatch):
    shown = []
    window = SimpleNamespace(imshow=lambda _, image: shown.append(image), waitKey=int)
    monkeypatch.setitem(sys.modules, "cv2", window)
    env = NativeVecEnv("Grid-v0", 2, "rgb_array")
    env.reset()
    env.render("human")
    np.testing.assert_equal(shown, [env.render()[..., ::-1]])


def test_a_joint_mask_suits_maskable_ppo():
    env = make_vec_env("couriergym/GridFleet-v0", 2, env_kwargs={"horizon": 9})
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1).learn(16)
    assert not env.env_method("scores")[0]["forbidden_actions"]
    assert not compare([model], "GridFleet-v0", episodes=2).summary[0]["forbidden_actions"]


def test_a_task_that_is_not_discrete_is_sent_to_make_vec_env():
    task = make_task("Grid-v0")
    task.is_discrete = False
    with pytest.raises(InputError, match="make_vec_env"):
        NativeVecEnv(task)


def test_an_option_that_names_a_setting_is_refused():
    envs = NativeVecEnv("Grid-v0", 2)
    envs.set_options({"order_rate": 0.01})
    with pytest.raises(InputError, match="order_rate"):
        envs.reset()
