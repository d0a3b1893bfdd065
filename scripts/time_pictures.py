"""CPU time of steps with rendering off, frames, GIFs, reports and a run's TensorBoard pictures."""

import argparse
import tempfile
import time
from pathlib import Path

import gymnasium as gym

import couriergym
from couriergym.experiments.training.pictures import show_run


def seconds(call, repeats=1):
    began = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - began) / repeats


def time_steps(render_mode):
    env = gym.make("couriergym/Grid-v0", horizon=10**8, render_mode=render_mode)
    env.reset(seed=0)
    best = min(seconds(lambda: env.step(0), 20_000) for _ in range(5))
    print(f"step, render_mode={render_mode}: {best * 1e6:.2f} µs")


def time_drawing(label, policy, env_id, settings, folder):
    env = gym.make(f"couriergym/{env_id}", render_mode="rgb_array", **settings)
    act, task = couriergym.load_policy(policy, env), env.unwrapped.simulator.task
    env.reset(seed=0)
    ticks = 0
    while ticks < (150 if env_id == "Dispatch-v0" else 15):
        ticks += env.step(act())[4]["elapsed"]
    env.render()
    frame, out = seconds(env.render, 20), folder / f"{label}.gif"
    gif = seconds(lambda: couriergym.watch([policy], task, frames=200, out=out))
    size = out.stat().st_size / 1e6
    print(f"{label}: {frame * 1000:.1f} ms a frame; 200 frames to a GIF {gif:.1f} s, {size:.1f} MB")


def time_results(folder):
    run = couriergym.train("ddqn", steps=20_000, out=folder / "run", progress=False)
    task = couriergym.make_task("Grid-v0")
    print(f"a run's pictures: {seconds(lambda: show_run(run, run.policy(), task)):.2f} s")
    policies = ["rule", run]
    couriergym.compare(policies, episodes=200)
    plain = seconds(lambda: couriergym.compare(policies, episodes=200))
    full = seconds(lambda: couriergym.compare(policies, episodes=200, out=folder / "compared"))
    print(f"compare's files, with the report and its imports: {full - plain:.2f} s")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("city", nargs="?", default="generated", help="for the fleet of 500")
fleet = {"city": parser.parse_args().city, "num_couriers": 500, "order_rate": 30}
with tempfile.TemporaryDirectory() as name:
    time_steps(None)
    time_steps("rgb_array")
    time_drawing("Grid-v0", "rule", "Grid-v0", {}, Path(name))
    time_drawing("RoadFleet-v0", "rule", "RoadFleet-v0", {}, Path(name))
    time_drawing("Dispatch-v0", "nearest", "Dispatch-v0", {}, Path(name))
    time_drawing("500 couriers", "rule", "RoadFleet-v0", fleet, Path(name))
    time_results(Path(name))
