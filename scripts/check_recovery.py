"""Kill training and sweeping twenty times, and compare what they end with to unbroken runs.

Each `kill -9` comes at a random moment after the command has begun to write. Checkpoints are saved
without pause, so that many kills land in one. Writes results/recovery.csv.
"""

import argparse
import contextlib
import csv
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from couriergym.data.files import write_csv

TRAINING = "ddqn-fleet --env GridFleet-v0 --set size=5 --steps 40000 --option replay_size=8192"
STUDY = """
seeds = [0, 1, 2, 3]
episodes = 100
[[experiment]]
settings = { size = 4 }
policies = ["rule", { policy = "q-learning", steps = 25_000_000 }]
"""
KILLS = {"train": 10, "sweep": 10}
MOST_WRITES_BEFORE_KILL = 40


def start(kind: str, out: Path, *more: str) -> subprocess.Popen[bytes]:
    words = [*TRAINING.split(), "--out", str(out)]
    if kind == "sweep":
        words = [str(out.with_name("study.toml")), "--workers", "1", "--out", str(out)]
    elif (out / "run.json").exists():
        words = ["--resume", str(out)]
    command, quiet = [sys.executable, "-m", "couriergym", kind, *words, *more], subprocess.DEVNULL
    return subprocess.Popen(command, stdout=quiet, stderr=quiet, start_new_session=True)


def finish(kind: str, out: Path) -> Path:
    if status := start(kind, out).wait():
        sys.exit(f"{kind} failed with status {status}")
    return out


def last_write(out: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        return max((path.stat().st_mtime_ns for path in out.rglob("*")), default=0)
    return -1


def kill_once(kind: str, out: Path, chance: random.Random) -> bool:
    """Counting writes, not seconds, spreads the kills alike on a slow machine and a fast one."""
    seen, writes = last_write(out), chance.randint(1, MOST_WRITES_BEFORE_KILL)
    process = start(kind, out, "--checkpoint-every", "0")
    while writes and process.poll() is None:
        time.sleep(chance.uniform(0.005, 0.03))
        writes -= seen != (seen := last_write(out))
    if process.poll() is None:
        # A sweep dies either with its workers or alone.
        chance.choice([os.killpg, os.kill])(process.pid, signal.SIGKILL)
    if process.wait() not in (0, -signal.SIGKILL):
        sys.exit(f"{kind} failed with status {process.returncode}")
    return process.returncode != 0


def corrupt_files(out: Path) -> int:
    readers = {
        ".json": lambda file: json.load(file),
        ".npz": lambda file: dict(np.load(file)),
        ".csv": lambda file: np.array(list(csv.reader(file.read().decode().splitlines()))),
    }
    count = 0
    for path in (path for path in out.rglob("*") if path.suffix in readers):
        try:
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                readers[path.suffix](file)
        except Exception as error:
            print(f"{path}: {error!r}")
            count += 1
    return count


def outcome(out: Path) -> dict[Path, object]:
    """Weights, curves and scores, without their times."""
    found: dict[Path, object] = {}
    for path in out.rglob("weights.npz"):
        found[path] = {name: array.tobytes() for name, array in np.load(path).items()}
    for path in out.rglob("*.csv"):
        rows = csv.DictReader(path.read_text().splitlines())
        found[path] = [row | {"seconds": 0, "training_seconds": 0} for row in rows]
    for path in out.rglob("tensorboard"):
        points = EventAccumulator(str(path), purge_orphaned_data=False).Reload()
        found[path] = [(point.step, point.value) for point in points.Scalars("score/return")]
    return {path.relative_to(out): content for path, content in found.items()}


def check(kind: str, folder: Path, chance: random.Random) -> dict[str, object]:
    unbroken, kills, drafts, corrupt, equal = outcome(finish(kind, folder / kind)), 0, 0, 0, []
    for number in itertools.count():  # a run may finish before it has had all of its kills
        out = folder / f"{kind}-{number}"
        while kills < KILLS[kind] and kill_once(kind, out, chance):
            kills += 1
            drafts += any(out.rglob("*.partial"))
            corrupt += corrupt_files(out)
        equal.append(outcome(finish(kind, out)) == unbroken)
        if kills == KILLS[kind]:
            break
    counts = {"kills": kills, "kills_leaving_a_draft": drafts, "corrupt_files": corrupt}
    return {"command": kind, **counts, "same_as_unbroken": all(equal) and bool(unbroken)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results", "recovery.csv"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "study.toml").write_text(STUDY)
        table = [check(kind, Path(scratch), random.Random(arguments.seed)) for kind in KILLS]
    write_csv(arguments.out, table)
    print(arguments.out.read_text())
    sys.exit(any(row["corrupt_files"] or not row["same_as_unbroken"] for row in table))
