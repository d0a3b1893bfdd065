import numpy as np
import pytest
import torch

from couriergym import InputError, compare, make_task, train
from couriergym.agents.ddqn.control_variate import ControlVariate
from couriergym.agents.ddqn.learner import DDQN
from couriergym.agents.ddqn.networks import JointNetwork
from couriergym.agents.ddqn.options import DDQNOptions
from couriergym.agents.transfer import offer_rate
from couriergym.envs.policy import random_allowed

SMALL = {"size": 4}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {
        agent: train(agent, "Grid-v0", SMALL, steps=steps, out=folder / agent)
        for agent, steps in {"q-learning": 20_000_000, "ddqn": 300_000}.items()
    }


@pytest.mark.parametrize("agent", ["q-learning", "ddqn"])
def test_it_closes_most_of_the_gap(runs, agent):
    row = compare([runs[agent], "optimal"], "Grid-v0", SMALL, episodes=4000).summary[0]
    assert row["gap_closed"] > 0.85 and row["forbidden_actions"] == 0


@pytest.mark.parametrize("agent", ["q-learning", "ddqn"])
def test_a_lone_couriers_policy_plays_every_courier_of_a_fleet(runs, agent):
    fleet = SMALL | {"num_couriers": 7, "order_rate": 3}
    row = compare(["rule", runs[agent]], "GridFleet-v0", fleet, episodes=100).summary[1]
    assert row["difference_low"] > 0 and row["forbidden_actions"] == 0


@pytest.mark.parametrize(
    ("agent", "env_id", "settings", "cause"),
    [
        ("q-learning", "Grid-v0", {}, "learned at size 4"),
        ("ddqn", "Road-v0", {}, "other observations"),
    ],
)
def test_a_run_that_does_not_fit_says_so(runs, agent, env_id, settings, cause):
    with pytest.raises(InputError, match=cause):
        compare([runs[agent]], env_id, settings)


def test_ddqn_beats_the_rule_on_streets(tmp_path):
    task = make_task("Road-v0")
    run = train("ddqn", task, steps=300_000, out=tmp_path)
    row = compare(["rule", run], task, episodes=300).summary[1]
    assert row["difference_low"] > 0 and row["forbidden_actions"] == 0


@pytest.mark.parametrize(
    ("agent", "couriers", "kind"),
    [("ddqn-fleet", 3, "shared"), ("ddqn-joint", 2, "joint"), ("ddqn-joint", 4, "factored")],
)
def test_fleets_learn_to_beat_the_rule(tmp_path, agent, couriers, kind):
    fleet = SMALL | {"num_couriers": couriers, "order_rate": 0.5 * couriers}
    options = {"batch_size": 512}
    run = train(
        agent, "GridFleet-v0", fleet, steps=1_000_000 // couriers, options=options, out=tmp_path
    )
    row = compare(["rule", run], "GridFleet-v0", fleet, episodes=200).summary[1]
    assert run.record["model"]["kind"] == kind
    assert row["difference_low"] > 0 and row["forbidden_actions"] == 0
    larger = SMALL | {"num_couriers": 12, "order_rate": 6}
    if kind == "shared":
        assert (
            compare(["rule", run], "GridFleet-v0", larger, episodes=30).summary[1]["difference"] > 0
        )
    else:
        with pytest.raises(InputError, match=f"exactly {couriers} couriers"):
            compare([run], "GridFleet-v0", larger)


def test_a_fleet_learns_where_to_wait_at_light_load(tmp_path):
    task = make_task("GridFleet-v0", order_rate=0.1)
    run = train("ddqn-fleet", task, steps=300_000, out=tmp_path)
    rule, row = compare(["rule", run], task, episodes=1000).summary
    assert row["difference_low"] > 0.02 * rule["mean_return"]


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        ("Grid-v0", {"order_rate": 0.05}),
        ("GridFleet-v0", {"order_rate": 30}),
        ("Road-v0", {"autopilot": True}),
        ("RoadFleet-v0", {}),
    ],
)
def test_the_control_variate_averages_zero_and_varies_by_one_a_tick(env_id, settings):
    simulator, generator = make_task(env_id, **settings).simulator(2000), np.random.default_rng(0)
    simulator.reset(0)
    before, ticks = simulator.control_variate(), 0.0
    for _ in range(10):
        simulator.step(random_allowed(simulator.buffers.masks, generator))
        ticks += simulator.buffers.elapsed.mean()
    variates = (simulator.control_variate() - before) / ticks**0.5
    assert variates.mean() == pytest.approx(0, abs=0.08) and variates.std() == pytest.approx(
        1, abs=0.12
    )


def test_the_control_variates_coefficient_is_learned_without_moving_the_network():
    model, generator = ControlVariate(1, 1, torch.device("cpu")), torch.Generator().manual_seed(0)
    features = torch.tensor([[0.0], [1.0]] * 200, requires_grad=True)
    for _ in range(600):
        variates = torch.randn(400, 1, generator=generator)
        errors = 5 + variates * (2 - 3 * features.detach())
        (model.effect(features, variates) - errors).square().mean().backward()
        model.step(0.05)
    worth = model.effect(features[:2], torch.ones(2, 1)).flatten().tolist()
    assert worth == pytest.approx([2, -1], abs=0.2) and features.grad is None


def test_training_for_a_fleet_does_not_use_the_whole_fleets_order_rate(tmp_path):
    assert offer_rate(make_task("GridFleet-v0", order_rate=0.1)) == pytest.approx(0.035, abs=0.01)
    alone = make_task("GridFleet-v0", num_couriers=1, patience=0, order_rate=0.3)
    assert offer_rate(alone) == pytest.approx(0.3, abs=0.02)
    run = train("ddqn", "GridFleet-v0", steps=400_000, out=tmp_path)
    rule, row = compare(["rule", run], "GridFleet-v0", episodes=300).summary
    assert row["difference"] > 0.05 * rule["mean_return"]


@pytest.mark.parametrize("agent", ["q-learning", "ddqn"])
def test_a_seed_repeats_a_run(tmp_path, agent):
    def weights(name, seed):
        train(agent, "Grid-v0", SMALL | {"horizon": 9}, steps=6000, seed=seed, out=tmp_path / name)
        with np.load(tmp_path / name / "weights.npz") as stored:
            return [array.tobytes() for array in stored.values()]

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


def test_replay_rows_stay_in_one_episode_and_bootstrap_by_elapsed_time():
    task = make_task("Grid-v0", horizon=1, size=30, order_rate=0)
    learner = DDQN(task, 0, DDQNOptions(num_envs=8, gamma=0.9))
    for _ in range(20):
        learner.learn(0, 1)
    batch = learner.replay.sample(200, np.random.default_rng(0), torch.device("cpu"))
    moved = (batch.next_observations - batch.observations)[..., :2].abs().sum(-1)
    assert moved.max() == pytest.approx(1 / 29, abs=1e-6)
    assert torch.allclose(batch.discounts, torch.tensor(0.9))

    roads = DDQN(make_task("Road-v0"), 0, DDQNOptions(gamma=0.9))
    roads.learn(0, 1)
    elapsed = roads._simulator.buffers.elapsed
    assert elapsed.std() > 0
    np.testing.assert_allclose(roads.replay.rows[: len(elapsed), 0, -2], 0.9**elapsed, rtol=1e-5)


def test_joint_actions_respect_each_couriers_mask():
    network = JointNetwork(["x"], agents=2, actions=3, hidden=[4])
    values = torch.tensor([[[9.0, 1, 2, 3, 4, 8, 5, 6, 7]]])
    best = network.best(values, torch.tensor([[[0, 1, 1], [1, 0, 1]]]))
    assert best.tolist() == [[1, 2]] and network.value_of(values, best).item() == 8
