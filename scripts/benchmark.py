"""Time the courier environments beside their peers, in one run. Needs `pip install ".[peers]"`.

Actions are recorded beforehand, so only stepping is timed, with observations and masks produced.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import envpool
import gymnasium as gym
import numpy as np
import pettingzoo
import rware  # noqa: F401

import couriergym
from couriergym.data.files import write_csv

BATCHES = 1024, 16_384  # the larger is shared between cores
ROUNDS = 7

Trial = Callable[[], int]  # runs once, and returns the agent-steps taken


def replay(env: Any, actions: list[Any], agents: int = 1) -> Trial:
    def run() -> int:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions) * agents

    return run


def replay_batches(env: Any, actions: list[Any], seed: int | None = None) -> Trial:
    def run() -> int:
        if seed is not None:
            env.reset(seed=seed)
        for action in actions:
            env.step(action)
        return sum(action.size for action in actions)

    return run


def replay_fleet(env: Any, actions: list[Any]) -> Trial:
    def run() -> int:
        env.reset(seed=0)
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return len(actions) * len(env.possible_agents)

    return run


def record(env: Any, policy: str, steps: int) -> list[Any]:
    act, actions = couriergym.load_policy(policy, env), []
    env.reset(seed=0)
    for _ in range(steps):
        actions.append(act())
        env.step(actions[-1])
        if not isinstance(env, gym.vector.VectorEnv) and env.simulator.finished[0]:
            env.reset()
    return actions


def peers() -> dict[str, Trial]:
    generator = np.random.default_rng(0)
    warehouse = gym.make("rware-tiny-4ag-v2", disable_env_checker=True)
    trials = {
        "Taxi-v4": replay(gym.make("Taxi-v4"), generator.integers(6, size=20_000).tolist()),
        "RWARE": replay(warehouse, generator.integers(5, size=(500, 4)).tolist(), agents=4),
    }
    for size, threads in itertools.product(BATCHES, (1, 2, 4)):
        batches = list(generator.integers(6, size=(200_000 // size, size), dtype=np.int32))
        pool = envpool.make_gymnasium("Taxi-v3", num_envs=size, num_threads=threads)
        pool.reset()
        trials[f"EnvPool Taxi, {size} on {threads} threads"] = replay_batches(pool, batches)
    return trials


def batch_trial(env_id: str, size: int, policy: str, settings: dict[str, Any]) -> Trial:
    batch = gym.make_vec(f"couriergym/{env_id}", size, **settings)
    steps = 600 if env_id == "Road-v0" else 201  # far enough to include resets
    return replay_batches(batch, record(batch, policy, steps), seed=0)


def ours(city: str) -> dict[tuple[str, str, int, str, str], Trial]:
    """Trials by environment, interface, couriers stepped at once, actions and peer."""
    trials = {}
    streets = couriergym.open_streets(city)
    for policy in "random", "rule":
        for env_id, settings in ("Grid-v0", {}), ("Road-v0", {"city": streets}):
            env = gym.make(f"couriergym/{env_id}", **settings)
            actions = record(env, policy, 50_000)
            trials[env_id, "gym.make", 1, policy, "Taxi-v4"] = replay(env, actions)
            for size in BATCHES:
                trial = batch_trial(env_id, size, policy, settings)
                trials[env_id, "gym.make_vec", size, policy, "EnvPool Taxi"] = trial
        for couriers in 4, 64, 1000, 10_000:
            name, side = f"GridFleet-v0, {couriers} couriers", max(10, round(couriers**0.5))
            settings = {"num_couriers": couriers, "order_rate": couriers / 8, "size": side}
            fleet = pettingzoo.make("parallel", "couriergym/GridFleet-v0", **settings)
            actions = record(fleet, policy, max(50, 40_000 // couriers))
            trials[name, "PettingZoo", couriers, policy, "RWARE"] = replay_fleet(fleet, actions)
            size = max(2, BATCHES[-1] // couriers)
            trial = batch_trial("GridFleet-v0", size, policy, settings)
            trials[name, "gym.make_vec", size * couriers, policy, "EnvPool Taxi"] = trial
    return trials


def best_rates(trials: dict[Any, Trial]) -> dict[Any, float]:
    """Trials take turns, so that a busy moment on the machine hits all alike."""
    rates = dict.fromkeys(trials, 0.0)
    for _ in range(ROUNDS):
        for name, trial in trials.items():
            began = time.perf_counter()
            rates[name] = max(rates[name], trial() / (time.perf_counter() - began))
    return rates


def start_up() -> list[dict[str, Any]]:
    first_step = (
        "import gymnasium as gym; from couriergym.world.generated_streets import *; "
        "e = gym.make('couriergym/{}); e.reset(); e.step(0)"
    )
    city = "Road-v0', city=generated_streets(50_000)"
    programs = {
        "import to first step, compiling": first_step.format("Grid-v0'"),
        "import to first step": first_step.format("Grid-v0'"),
        "the same in a synthetic city of 50,000 junctions": first_step.format(city),
        "the command's help": (
            "from couriergym.cli.main import make_parser; make_parser().format_help()"
        ),
    }
    peak = "print(*[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line])"
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for name, program in programs.items():
            began, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-c", f"{program}; {peak}"]
            kilobytes = int(subprocess.check_output(command, env=variables))
            seconds = round(time.perf_counter() - began, 2)
            rows.append({"what": name, "seconds": seconds, "peak_megabytes": kilobytes // 1024})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--city", default="generated", help="the map for Road-v0")
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    our_trials = ours(arguments.city)
    rates = best_rates(peers() | our_trials)
    rates["EnvPool Taxi"] = max(rate for name, rate in rates.items() if "threads" in name)
    rows = [
        dict(zip(("environment", "interface", "at_once", "actions", "peer"), key, strict=True))
        | {"steps_per_second": round(rates[key]), "peer_steps_per_second": round(rates[key[-1]])}
        | {"ratio": round(rates[key] / rates[key[-1]], 1)}
        for key in sorted(our_trials)
    ]
    for name, table in ("speed.csv", rows), ("start_up.csv", start_up()):
        write_csv(arguments.out / name, table)
        print((arguments.out / name).read_text())


if __name__ == "__main__":
    main()
