import csv
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import couriergym
from couriergym.experiments.runs import Run

STUDY = """
episodes = 3
[[experiment]]
name = "grid"
settings = { size = 3, horizon = 10 }
policies = ["on_ray:meet", "on_ray:meet_too", "table", "on_ray:broken"]
[[experiment]]
name = "road"
env = "Road-v0"
settings = { city = "map.csv", horizon = 10 }
policies = [{ policy = "ddqn", steps = 1500 }]
[[experiment]]
name = "day"
env = "Dispatch-v0"
settings = { scenario = "days/*" }
policies = ["nearest"]
"""
# On Ray, two jobs wait for each other, and so need both nodes. Then one kills its worker, once.
POLICIES = """
import os, pathlib, time
def meet(observations, masks, name="first"):
    if "NOTES" in os.environ:
        import ray
        assert "project" not in __file__
        notes = pathlib.Path(os.environ["NOTES"])
        (notes / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        while len(list(notes.glob("node-*"))) < 2:
            time.sleep(0.05)
        if name == "first" and not (notes / "killed").exists():
            (notes / "killed").touch()
            os.kill(os.getpid(), 9)
    return masks.argmax(1)
def meet_too(observations, masks):
    return meet(observations, masks, "second")
def broken(observations, masks):
    return 1 / 0
"""
FILES = {
    "study.toml": STUDY,
    "on_ray.py": POLICIES,
    "map.csv": "from,to,seconds\na,b,60\nb,c,70\nc,d,80\nd,a,90\n",
    "days/monday/orders.csv": "placed_at,restaurant_x,restaurant_y,customer_x,customer_y\n"
    "2024-05-06 12:00,0,0,900,400\n2024-05-06 12:05,0,0,300,1500\n",
    "days/monday/couriers.csv": "on_at,off_at,start_x,start_y\n"
    "2024-05-06 11:30,2024-05-06 15:00,500,500\n",
}


@pytest.fixture(autouse=True)
def _needs_ray():
    from importlib.util import find_spec

    if find_spec("ray") is None:
        pytest.skip("Ray is not installed")


def rows(path):
    with path.open(newline="") as file:
        return [row | {"training_seconds": 0, "seconds": 0} for row in csv.DictReader(file)]


def test_two_nodes_lose_a_worker_and_give_the_local_results(tmp_path, monkeypatch):
    project, notes = tmp_path / "project", tmp_path / "notes"
    for name, content in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(content)
    notes.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setattr(sys, "path", list(sys.path))
    grid = {"size": 3, "horizon": 10}
    couriergym.train("q-learning", settings=grid, steps=10_000, out="table", progress=False)
    with pytest.raises(couriergym.SweepError, match="1 of 6 jobs failed"):
        couriergym.sweep("study.toml", "local", workers=1)

    # The nodes start in another folder, where the study's relative paths lead nowhere.
    sweep = [sys.executable, "-m", "couriergym", "sweep", "study.toml", "--out", "remote", "--ray"]
    command = [sys.executable, Path(__file__).with_name("two_nodes.py"), project, *sweep]
    environment = os.environ | {"NOTES": str(notes)}
    ended = subprocess.run(command, cwd=notes, env=environment, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 1 and "1 of 6 jobs failed" in ended.stderr, ended.stderr
    assert (notes / "killed").exists() and len(list(notes.glob("node-*"))) == 2
    for name in "summary.csv", "jobs.csv", "curves.csv", "failures.csv":
        assert rows(project / "remote" / name) == rows(project / "local" / name), name
    local, remote = (next(project.glob(f"{out}/jobs/*ddqn*/run")) for out in ("local", "remote"))
    np.testing.assert_equal(*(dict(np.load(run / "weights.npz")) for run in (local, remote)))
    assert Run.open(remote).record["settings"]["city"] == str(project / "map.csv")
    assert len(list((remote / "tensorboard").iterdir())) == 1


@pytest.mark.parametrize(
    ("address", "cause"), [("127.0.0.1:{}", "refused"), ("local", "HOST:PORT")]
)
def test_an_address_with_no_cluster_is_refused(tmp_path, run_example, address, cause):
    run_example("local_ray")
    study = {"experiment": [{"policies": ["rule"]}]}
    with socket.socket() as ours, pytest.raises(couriergym.InputError, match=cause):
        ours.bind(("127.0.0.1", 0))  # and never listens
        couriergym.sweep(study, tmp_path / "out", ray=address.format(ours.getsockname()[1]))
    assert not (tmp_path / "out").exists()
