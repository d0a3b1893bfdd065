"""In the courier and freight environments, what is recorded or asked for is what is played."""

import gymnasium
import pettingzoo
import pytest

from couriergym import InputError, compare, export, make_task, train
from couriergym.agents.catalogue import AGENTS, make_options

SMALL = {"size": 4, "horizon": 30}
NETWORK = {"num_envs": 8, "batch_size": 16, "replay_size": 64, "hidden_size": 8}


def tipped(step):
    return step.rewards + step.delivered * step.before.order_age


def assert_replays(policy, env_id, settings):
    rows = export(policy, env_id, settings, episodes=2, seed=3)
    scored = compare([policy], env_id, settings, episodes=2, seed=3).entries[0].scores["return"]
    env = gymnasium.make(f"couriergym/{env_id}", **settings)
    agents = rows["agent"].max() + 1
    for episode in range(2):
        own = rows["episode"] == episode
        env.reset(seed=3 + episode)
        steps = [env.step(actions) for actions in rows["actions"][own].reshape(agents, -1).T]
        assert steps[-1][2] or steps[-1][3]
        exported = rows["rewards"][own].sum() / (agents if settings.get("team_reward") else 1)
        assert [sum(step[1] for step in steps), exported] == pytest.approx([scored[episode]] * 2)


@pytest.mark.parametrize(
    ("env_id", "settings", "policies"),
    [
        ("Grid-v0", SMALL, "random rule threshold optimal"),
        ("Grid-v0", SMALL | {"autopilot": True}, "random threshold optimal"),
        ("Grid-v0", SMALL | {"variants": [{}, {"size": 6, "demand_profile": [1, 4]}]}, "optimal"),
        ("GridFleet-v0", SMALL | {"team_reward": True}, "random rule threshold"),
        ("GridFleet-v0", SMALL | {"autopilot": True, "reward_function": tipped}, "random rule"),
        ("Road-v0", {"horizon": 30}, "threshold"),
        ("RoadFleet-v0", {"horizon": 10, "team_reward": True}, "rule"),
        ("Offers-v0", {"num_shipments": 5}, "random first optimal hindsight"),
    ],
)
def test_a_baselines_exported_actions_replay_to_its_return(env_id, settings, policies):
    for policy in policies.split():
        assert_replays(policy, env_id, settings)


@pytest.mark.parametrize(
    ("agent", "env_id", "settings", "options"),
    [
        ("q-learning", "Grid-v0", SMALL, {}),
        ("ddqn", "Road-v0", {"horizon": 30}, NETWORK),  # trained on autopilot, and played without
        ("ddqn-fleet", "GridFleet-v0", SMALL | {"team_reward": True}, NETWORK),
        ("ddqn-joint", "GridFleet-v0", SMALL | {"num_couriers": 2}, NETWORK),
    ],
)
def test_a_runs_exported_actions_replay_to_its_return(agent, env_id, settings, options, tmp_path):
    run = train(agent, env_id, settings, out=tmp_path, steps=80, options=options, progress=False)
    assert_replays(run, env_id, settings)


def test_an_episode_played_again_holds_no_trace_of_its_own_future():
    simulator = make_task("GridFleet-v0", **SMALL).simulator()
    simulator.reset(0)
    first = simulator.worlds.orders.copy()
    while not simulator.step(simulator.buffers.masks.argmax(-1)):
        pass
    simulator.reset(0)
    assert (simulator.worlds.orders == first).all()


@pytest.mark.parametrize("agent", AGENTS)
def test_agents_refuse_a_task_that_is_not_discrete(agent):
    task = make_task("GridFleet-v0")
    task.is_discrete = False
    with pytest.raises(InputError, match="one of a few actions"):
        make_options(agent, {}, task)


@pytest.mark.parametrize(
    ("make", "env_id", "setting"),
    [
        (gymnasium.make, "Grid-v0", "order_rate"),
        (gymnasium.make, "Offers-v0", "num_shipments"),
        (lambda name: gymnasium.make_vec(name, 2), "Grid-v0", "order_rate"),
        (lambda name: pettingzoo.make("parallel", name), "GridFleet-v0", "num_couriers"),
        (lambda name: pettingzoo.make("aec", name), "GridFleet-v0", "variants"),
    ],
)
def test_a_reset_option_that_names_a_setting_is_refused(make, env_id, setting):
    env = make(f"couriergym/{env_id}")
    env.reset(seed=0, options={"options": 1})  # as PettingZoo's own checks pass
    with pytest.raises(InputError, match=setting):
        env.reset(seed=0, options={setting: 1})
