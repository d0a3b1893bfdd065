import subprocess
import sys

import numpy as np
import pytest
import torch

import couriergym


@pytest.mark.parametrize("name", ["rllib_single", "rllib_fleet"])
def test_rllib_improves_with_a_remote_worker(examples, name):
    pytest.importorskip("ray.rllib")
    # In a process of its own, since Ray must read its settings before it is first imported.
    command = [sys.executable, examples / f"{name}.py"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    first, *_, last = map(float, printed.splitlines()[-1].split())
    assert first < 0 and last > 0.8 * first


def test_torchrl_improves_and_keeps_to_the_masks(run_example):
    pytest.importorskip("torchrl")
    example = run_example("torchrl_ppo")
    returns, batch = example["returns"], example["batch"]
    assert np.mean(returns[-3:]) > np.mean(returns[:3]) + 100
    assert batch["action_mask"].gather(-1, batch["action"][:, None]).all()


def test_ppo_improves_through_supersuit(run_example):
    pytest.importorskip("supersuit")
    pytest.importorskip("stable_baselines3")
    returns = run_example("supersuit_fleet")["returns"]
    assert np.mean(returns[-16:]) > np.mean(returns[:16]) + 1000


@pytest.mark.parametrize("name", ["env", "envs"])
def test_a_learner_improves_through_gymnasiums_wrappers(run_example, name):
    """A linear policy that seeks the next reward soon takes fewer forbidden actions."""
    env = run_example("gymnasium_wrappers")[name]
    seen, _ = env.reset(seed=0)
    torch.manual_seed(0)
    logits = torch.nn.Linear(seen.shape[-1], 9)
    optimizer, returns = torch.optim.Adam(logits.parameters(), 0.005), []
    while len(returns) < 10:
        policy = torch.distributions.Categorical(logits=logits(torch.as_tensor(seen).float()))
        action = policy.sample()
        seen, reward, _, truncated, info = env.step(action.numpy())
        optimizer.zero_grad()
        gain = policy.log_prob(action) * torch.as_tensor(reward) + 0.03 * policy.entropy()
        (-gain.mean()).backward()
        optimizer.step()
        if np.any(truncated):
            returns.append(np.mean(info["episode"]["r"]))
            np.testing.assert_allclose(info["episode"]["r"], env.unwrapped.scores()["return"])
            seen, _ = env.reset()
    assert np.mean(returns[-3:]) > 0.5 * returns[0] > returns[0]


def test_a_pyvrp_dispatcher_delivers_a_day(run_example):
    pytest.importorskip("pyvrp")
    dispatcher = run_example("pyvrp_dispatcher")["Routed"]
    played = couriergym.replay(dispatcher, "town", {"num_orders": 150, "num_couriers": 30})
    assert played.mean("share_undelivered") < 0.1 and played.mean("mean_click_to_door") < 45
