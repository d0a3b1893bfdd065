import csv
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import couriergym
from couriergym import Action, InputError, SweepError
from couriergym.cli.main import main
from couriergym.data import files
from couriergym.experiments.sweeps import job_files, staleness
from couriergym.experiments.sweeps import sweep as sweeps
from couriergym.experiments.sweeps.jobs import run_job
from couriergym.experiments.sweeps.studies import read_study
from couriergym.experiments.sweeps.summary import format_sweep

BENCHMARK = Path(__file__).parents[2] / "studies" / "benchmark-v1.toml"
STUDY = """
episodes = 20
seeds = [0, 1]
steps = 1_100_000
[[experiment]]
name = "=small"
settings = { size = 3, horizon = 10 }
policies = ["rule", "q-learning"]
"""
POLICIES = """
import os
def still(observations, masks):
    print("this is no reply")
    assert os.environ["OMP_NUM_THREADS"] == "1"
    return masks.argmax(1)
def killed(observations, masks):
    if os.path.exists("kill"):
        os.kill(os.getpid(), 9)
    return masks.argmax(1)
def broken(observations, masks):
    return masks.argmax(1) if os.path.exists("mended") else 1 / 0
"""


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def scores(folder):
    return [row | {"training_seconds": 0} for row in rows(folder / "summary.csv")]


def tree(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("study.toml").write_text(STUDY)
    Path("sweep_policies.py").write_text(POLICIES)
    yield
    sys.modules.pop("sweep_policies", None)


@pytest.fixture
def ran(monkeypatch):
    """Runs jobs in this process, to save starting workers, and lists them."""
    names = []

    def run_here(jobs, homes, workers, every):
        for job in jobs:
            run_job(job, couriergym.make_task(job.env, **job.settings), homes[job.key], every)
            names.append(job.name)
            yield job, None

    monkeypatch.setattr(sweeps, "run_locally", run_here)
    return names


def test_failed_and_killed_jobs_lose_no_others_and_alone_run_again(capfd, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    Path("kill").touch()
    added = [f"--policy=sweep_policies:{name}" for name in ("killed", "broken", "still")]
    words, out = ["sweep", "study.toml", "--workers", "1", "--out", "out", *added], Path("out")
    assert main(words) == 1
    printed = capfd.readouterr()
    assert "2 of 6 jobs failed" in printed.err and "=small: q-learning" in printed.out
    assert [(row["policy"], row["error"]) for row in rows(out / "failures.csv")] == [
        ("sweep_policies:killed", "its process was ended by signal 9"),
        ("sweep_policies:broken", "ZeroDivisionError: division by zero"),
    ]
    assert "in broken" in next(out.glob("jobs/*broken*/error.txt")).read_text()
    assert [(row["task"], row["seeds"]) for row in scores(out)] == [("'=small", n) for n in "121"]

    Path("kill").rename("mended")
    assert (out / files.UNFINISHED).exists()
    done = {path: path.stat().st_mtime_ns for path in out.glob("jobs/*-q-*/result.json")}
    assert main(words) == 0
    assert "3 of 6 jobs to run" in capfd.readouterr().err and done.items() < tree(out).items()
    assert not (out / files.UNFINISHED).exists()
    assert len(scores(out)) == 5 and not [*out.glob("failures.csv"), *out.rglob("error.txt")]


def test_the_workers_of_a_killed_sweep_save_and_stop_and_the_next_sweep_resumes(ran):
    Path("killer.py").write_text("""
import os, time
from couriergym.agents.tabular.q_learning import QLearner
learn = QLearner.learn
def learn_and_kill_the_sweep(learner, *arguments):
    learn(learner, *arguments)
    if learner.steps == 500_001:
        import signal
        postpone, told = signal.getsignal(signal.SIGINT), []
        signal.signal(signal.SIGINT, lambda *_: told.append(postpone()))
        os.kill(os.getppid(), 9)
        while not told:
            time.sleep(0.01)
QLearner.learn = learn_and_kill_the_sweep
def policy(observations, masks):
    return masks.argmax(1)
""")
    Path("deadly.toml").write_text(STUDY.replace('"rule"', '"killer:policy"'))
    script = "import couriergym; couriergym.sweep('deadly.toml', 'out', 1, checkpoint_every=1e9)"
    Path("unguarded.py").write_text(script)
    # Reading to the end of the shared stderr also waits for the worker to go.
    ended = subprocess.run([sys.executable, "unguarded.py"], stderr=subprocess.PIPE)
    # From Python 3.14, stderr also tells of the killed process's progress bar, whose lock is left.
    assert ended.returncode == -9 and b"Traceback" not in ended.stderr
    (checkpoint,) = Path("out").glob("jobs/*/run/checkpoint.npz")
    began = rows(checkpoint.with_name("curve.csv"))
    couriergym.sweep("study.toml", "out"), couriergym.sweep("study.toml", "unbroken")
    assert rows(checkpoint.with_name("curve.csv"))[: len(began)] == began
    assert scores(Path("out")) == scores(Path("unbroken")) and not checkpoint.exists()


def test_a_job_scores_as_train_and_compare_do(ran):
    rule, learned = couriergym.sweep("study.toml", "out")
    task = couriergym.make_task("Grid-v0", size=3, horizon=10)
    runs = [
        couriergym.train("q-learning", task, steps=1_100_000, seed=s, out=f"{s}", progress=False)
        for s in (0, 1)
    ]
    compared = couriergym.compare(["rule", *runs], task, episodes=20, seed=1_000_000).summary
    expected = [row["mean_return"] for row in compared]
    assert rule["mean_return"] == pytest.approx(expected[0])
    assert learned["difference"] == pytest.approx(np.mean(expected[1:]) - expected[0])
    assert learned["ci_low"] < learned["mean_return"] < learned["ci_high"]


def test_running_some_tasks_keeps_the_others_in_the_summary(tmp_path):
    experiments = [{"name": "one"}, {"name": "two", "settings": {"size": 3}}]
    study = {"episodes": 2, "policies": ["rule"], "experiment": experiments}
    for name in "one", "two":
        sweeps.sweep(study, tmp_path / "out", 1, only=[name])
    assert sorted(row["task"] for row in rows(tmp_path / "out" / "summary.csv")) == ["one", "two"]


def test_only_what_is_new_or_damaged_runs(ran):
    out = Path("out")
    couriergym.sweep("study.toml", out)
    first = scores(out)
    for mark in "sweep.json", files.LOCK:  # the jobs' keys are enough to know the folder by
        (out / mark).unlink()
    ran.clear()
    couriergym.sweep("study.toml", out)
    assert ran == [] and scores(out) == first

    next(out.glob("jobs/*q-learning-1*/result.json")).write_text('{"format": 1, "ret')
    couriergym.sweep("study.toml", out, policies=["random", "rule"])
    assert ran == ["q-learning", "random"] and scores(out)[0] == first[0]


def test_a_users_policy_is_scored_with_the_weights_that_it_has_now(ran):
    Path("sweep_policies.py").write_text("""
import numpy as np
def weighted(observations, masks):
    return (masks * np.load("weights.npy")).argmax(1)
""")
    study = {"episodes": 5, "experiment": [{"policies": ["sweep_policies:weighted"]}]}
    means = []
    for favourite in Action.STAY, Action.STAY, Action.REJECT:
        np.save("weights.npy", 1 + np.eye(9)[favourite])
        means.append(couriergym.sweep(study, "out")[0]["mean_return"])
    assert means[0] == means[1] != means[2]
    (earlier,) = Path("out").glob("superseded/*")  # an equal result is not kept twice
    assert float(scores(earlier)[0]["mean_return"]) == pytest.approx(means[0])


def test_results_of_other_code_are_set_aside_unless_they_are_asked_for(ran, monkeypatch):
    out = Path("out")
    couriergym.sweep("study.toml", out)
    before = {path.relative_to(out / "jobs"): path.read_bytes() for path in out.rglob("run/*.*")}
    ran.clear()
    monkeypatch.setattr(staleness, "code_digest", lambda: "a later version")
    assert [row["stale"] for row in couriergym.sweep("study.toml", out, reuse_stale=True)] == [1, 1]
    assert ran == []
    assert [row["stale"] for row in couriergym.sweep("study.toml", out)] == [0, 0]
    assert len(ran) == 3 and len(before) == 6
    assert all((out / "superseded/1" / name).read_bytes() == old for name, old in before.items())


def test_an_edit_to_couriergym_changes_its_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(job_files, "_PACKAGE", tmp_path)
    before = staleness.code_digest()
    Path("sweep_policies.py").write_text(POLICIES + "# changed")
    assert staleness.code_digest() != before


def test_the_released_sweep_opens_with_no_job_run(ran, shared_data):
    released = shared_data.parent / "released" / "0701f28"
    out = shutil.copytree(released / "sweep", Path("out"), copy_function=shutil.copyfile)
    summary = couriergym.sweep(released / "study.toml", out, reuse_stale=True)
    for row, old in zip(summary, scores(released / "sweep"), strict=True):
        for name in "mean_return", "difference", "gain", "deliveries", "served_long":
            assert row[name] == pytest.approx(float(old[name]))
    assert ran == [] and "q-learning is scored by earlier results" in format_sweep(summary)


def test_a_changed_map_is_not_scored_by_the_old_result(ran):
    streets = "from,to,seconds\na,b,60\nb,c,70\nc,d,80\nd,a,90\n"
    experiment = {"env": "Road-v0", "settings": {"city": "map.csv"}, "policies": ["rule"]}
    means = []
    for content in streets, streets, streets.replace("90", "900"):
        Path("map.csv").write_text(content)
        (row,) = couriergym.sweep({"episodes": 5, "experiment": [experiment]}, "out")
        means.append(row["mean_return"])
    assert len(ran) == 2 and means[0] == means[1] != means[2]


def test_no_policy_stands_in_for_a_first_one_that_failed(monkeypatch, ran):
    run_here = sweeps.run_locally

    def fail_first(jobs, *rest):
        yield jobs[0], sweeps.Failure("no luck")
        yield from run_here(jobs[1:], *rest)

    monkeypatch.setattr(sweeps, "run_locally", fail_first)
    with pytest.raises(SweepError, match="=small: rule: no luck") as caught:
        couriergym.sweep("study.toml", "out")
    assert [row["policy"] for row in caught.value.summary] == ["q-learning"]
    assert scores(Path("out"))[0]["difference"] == ""


@pytest.mark.parametrize(
    ("last_experiment", "words", "cause"),
    [
        ("settings = { sise = 3 }", "", "last: unknown Grid-v0 setting 'sise'"),
        ("vary = { size = [3, 0] }", "", "last size=0: size must be"),
        ('policies = ["rool"]', "", "'rool' is not a policy"),
        ('policies = ["nowhere:policy"]', "", "cannot load"),
        ('policies = ["ddqn-fleet"]', "", "trains a fleet"),
        ('policies = ["q-learning"]\nsettings = { size = 40 }', "", "would not fit"),
        ('policies = ["optimal"]\nenv = "GridFleet-v0"', "", "optimal cannot play here"),
        ('policies = [{ policy = "ddqn", options = { gama = 1 } }]', "", "did you mean 'gamma'"),
        ('env = "Road-v0"\nsettings = { city = "gone.osm" }', "", "neither a file nor"),
        ('env = "Dispatch-v0"\nsettings = { scenario = "gone" }', "", "neither a folder nor"),
        ("episodes = 1_000_000_000", "", "episodes must be"),
        ("epsiodes = 5", "", "did you mean 'episodes'"),
        ("oops", "", "cannot read the study"),
        ("", "--workers 0", "workers must be"),
        ("", "--only lats", "did you mean 'last'"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(capsys, last_experiment, words, cause):
    study = f'policies = ["rule"]\n{STUDY}[[experiment]]\nname = "last"\n{last_experiment}'
    Path("study.toml").write_text(study)
    assert main(["sweep", "study.toml", "--out", "out", *words.split()]) == 2
    assert cause in capsys.readouterr().err and not Path("out").exists()


def test_a_missing_ray_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"\.\[ray\]"):
        couriergym.sweep("study.toml", "out", ray="auto")


def test_settings_that_a_key_cannot_tell_apart_are_refused():
    def keys(**settings):
        return [j.key for j in read_study({"policies": ["rule"], "experiment": [settings]})]

    with pytest.raises(InputError, match="cannot hold city"):
        keys(settings={"city": nx.path_graph(3)})
    weights = np.ones((2, 40, 40))
    weights[1, 20, 20] = 2  # which numpy leaves out when it prints
    assert len({keys(settings={"customer_weights": each})[0] for each in weights}) == 2


@pytest.mark.parametrize("name", ["summary.csv", "sweep.json", "jobs/run-1700000000/result.json"])
def test_a_folder_that_is_not_a_sweeps_is_left_alone(name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    before = tree(Path("out"))
    with pytest.raises(InputError, match="already holds something"):
        couriergym.sweep("study.toml", "out")
    assert tree(Path("out")) == before


def test_a_folder_takes_one_sweep_at_a_time():
    with files.output_folder("out"), pytest.raises(InputError, match="in use"):
        couriergym.sweep("study.toml", "out")


def test_the_benchmark_is_frozen():
    """If this fails, published scores no longer compare: make a version 2, and leave this one."""
    jobs = read_study(BENCHMARK)
    keys = hashlib.sha256(json.dumps([job.key for job in jobs]).encode()).hexdigest()
    assert (len(jobs), keys[:16]) == (55, "a95bb700d347242b")
    firsts = {job.task: job for job in reversed(jobs)}
    returns = {
        name: couriergym.compare(
            [job.policy], job.env, job.settings, episodes=2, seed=job.evaluation_seed
        ).summary[0]["mean_return"]
        for name, job in firsts.items()
    }
    assert returns == pytest.approx(
        {
            "grid-5": 917.0,
            "grid-10": 2600.5,
            "grid-fleet": 9981.0,
            "road": 2240.4105,
            "road-fleet": 9098.8272,
            "dispatch": -28831.6904,
        }
    )


def test_the_benchmark_takes_a_policy_without_a_change_to_its_own_jobs():
    own = {job.key for job in read_study(BENCHMARK)}
    jobs = read_study(BENCHMARK, ["mine:policy"], ["grid-[0-9]*", "road"])
    added = [job for job in jobs if job.key not in own]
    assert [(job.task, job.policy) for job in added] == [
        (task, "mine:policy") for task in ("grid-5", "grid-10", "road")
    ]
    assert {job.evaluation_seed for job in added} == {7_000_000}


def test_a_users_dispatcher_scores_alike_in_replay_compare_and_sweep(ran):
    Path("sweep_policies.py").write_text("""
import couriergym
class Cheapest(couriergym.Dispatcher):
    def plan(self, snapshot):
        costs, orders = snapshot.insertion_costs(), snapshot.orders
        for row in orders["waiting"].nonzero()[0]:
            if costs[row].size and costs[row].min() < float("inf"):
                return {orders["id"][row]: snapshot.couriers["id"][costs[row].argmin()]}
""")
    name, settings = "sweep_policies:Cheapest", {"num_orders": 20}
    experiment = {"env": "Dispatch-v0", "settings": settings, "policies": [name]}
    (swept,) = couriergym.sweep({"episodes": 2, "experiment": [experiment]}, "out")
    instance = sys.modules["sweep_policies"].Cheapest()
    compared = couriergym.compare(
        [name, instance], "Dispatch-v0", settings, episodes=2, seed=1_000_000, out="compared"
    )
    replayed = couriergym.replay(instance, "town", settings, days=2, seed=1_000_000, out="days")
    score = "penalised_click_to_door"
    minutes = [swept[score], *(row[score] for row in compared.summary)]
    assert minutes == pytest.approx([replayed.mean(score)] * 3) and swept["deliveries"] > 10
    with pytest.raises(InputError, match="must define plan"):
        couriergym.replay(couriergym.Dispatcher, "town")
