"""CPU seconds of each command and view, small and large. Writes results/commands.csv.

A command's time includes starting Python, and a sweep's includes its workers. Demand is synthetic.
It needs the `sb3` extra.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import pettingzoo

import couriergym
from couriergym.cli.main import main
from couriergym.data.files import write_csv
from couriergym.envs.sb3 import NativeVecEnv

CROWD = {"size": 60, "num_couriers": 1000, "order_rate": 20}
FLEET = "--env GridFleet-v0 " + " ".join(f"--set {key}={value}" for key, value in CROWD.items())
STREETS = "--env RoadFleet-v0 --set num_couriers=500 --set order_rate=30"
STUDY = "[[experiment]]\npolicies = ['rule', 'random']\nvary = {{ horizon = {} }}"
COMMANDS = {
    "train q-learning": ("--steps 2000000", "--steps 20000000"),
    "train ddqn": ("--steps 20000", "--steps 200000"),
    "train ddqn-fleet": ("--env GridFleet-v0 --steps 2000", f"{FLEET} --steps 200"),
    "compare rule optimal": ("", "--episodes 100000"),
    "compare rule": ("--env GridFleet-v0", f"{FLEET} --episodes 40"),
    "compare optimal": ("--set size=10", "--set size=30"),
    "compare threshold": ("--env RoadFleet-v0", STREETS),
    "watch rule": ("--env RoadFleet-v0 --frames 200", f"{STREETS} --frames 200"),
    "replay nearest town": ("", "--days 50"),
    "export rule": ("", "--episodes 10000"),
    "sweep": ("4-jobs.toml", "100-jobs.toml"),
}
SUFFIXES = {"watch": ".gif", "export": ".npz"}
SIZES = ("small", "large")


def run_apart(words):
    subprocess.run([sys.executable, "-m", "couriergym", *words], check=True, capture_output=True)


def run_here(words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        main(words)


def time_command(command, run=run_apart):
    name = f"out{SUFFIXES.get(command.split()[0], '')}"
    with tempfile.TemporaryDirectory() as folder:
        began = sum(os.times()[2:4])
        run([*command.split(), "--out", os.path.join(folder, name)])
        return sum(os.times()[2:4]) - began


def time_view(view, settings):
    """One episode of 200 ticks under `rule`, with a frame for each if the view is `render`."""
    if view == "sb3":
        env = NativeVecEnv("GridFleet-v0", **settings)
        env.seed(0)
    elif view == "render":
        env = gymnasium.make("couriergym/GridFleet-v0", render_mode="rgb_array", **settings)
    else:
        env = pettingzoo.make(view, "couriergym/GridFleet-v0", **settings)
    act = couriergym.load_policy("rule", env)
    env.reset(**({} if view == "sb3" else {"seed": 0}))
    began = time.process_time()
    for _ in env.agent_iter() if view == "aec" else range(200):
        if view == "aec":
            env.last()
        env.step(act())
        if view == "render":
            env.render()
    return time.process_time() - began


def timings():
    for jobs in 4, 100:
        Path(f"{jobs}-jobs.toml").write_text(STUDY.format([*range(200, 200 + jobs // 2)]))
    for start, sizes in COMMANDS.items():
        time_command(f"{start} {sizes[0]}", run_here)  # fills the compiler's cache
        for size, rest in zip(SIZES, sizes, strict=True):
            yield f"{start} {rest}".strip(), size, time_command(f"{start} {rest}")
    for view in "parallel", "aec", "sb3", "render":
        time_view(view, {})
        for size, settings in zip(SIZES, ({"num_couriers": 4}, CROWD), strict=True):
            what = f"{view} view, 200 ticks of {settings['num_couriers']} couriers"
            yield what, size, time_view(view, settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results", "commands.csv"))
    out, rows = parser.parse_args().out, []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for what, size, seconds in timings():
            rows.append({"what": what, "size": size, "cpu_seconds": round(seconds, 4)})
            print(f"{seconds:8.3f}  {what}", flush=True)
    write_csv(out, rows)
