import csv
import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import couriergym
from couriergym.cli.arguments import read_pairs
from couriergym.cli.main import main
from couriergym.experiments.runs import Run

SMALL = ["--set", "size=3", "--set", "horizon=20"]


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def scalars(folder, tag):
    return [
        (event.step, event.value) for event in EventAccumulator(str(folder)).Reload().Scalars(tag)
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "learner"
    assert (
        main(["train", "ddqn", *SMALL, "--steps", "20000", "--seed", "4", "--out", str(folder)])
        == 0
    )
    return folder


def test_a_run_folder_says_how_it_was_made(run):
    record = json.loads((run / "run.json").read_text())
    assert (record["format"], record["seed"], record["settings"]["size"]) == (1, 4, 3)
    assert record["versions"]["couriergym"] == couriergym.__version__
    assert scalars(run / "tensorboard", "score/return")[-1][0] == record["steps"] >= 20_000


def test_compare_writes_tables_and_level_lines(run, tmp_path, capsys):
    policies = ["rule", str(run), "optimal", "rule"]
    assert main(["compare", *policies, *SMALL, "--episodes", "50", "--out", str(tmp_path)]) == 0
    assert "gap closed" in capsys.readouterr().out
    summary, episodes = rows(tmp_path / "summary.csv"), rows(tmp_path / "episodes.csv")
    assert [row["policy"] for row in summary] == ["rule", "learner", "optimal", "rule (4)"]
    assert [summary[i]["gap_closed"] for i in (0, 2)] == ["0", "1"]
    assert summary[3]["difference_high"] == "0" and len(episodes) == 200
    mean = np.mean([float(row["return"]) for row in episodes[:50]])
    assert float(summary[0]["ci_low"]) < mean < float(summary[0]["ci_high"])
    curve = scalars(tmp_path / "tensorboard" / "2-learner", "score/return")
    level = scalars(tmp_path / "tensorboard" / "1-rule", "score/return")
    assert len(curve) > 10 and [step for step, _ in level] == [0, curve[-1][0]]
    assert scalars(tmp_path / "tensorboard" / "1-rule", "final/return")[1][1] == pytest.approx(mean)


def test_a_policy_lies_level_with_the_end_of_its_own_curve(run, tmp_path):
    stored = Run.open(run)
    policies = {"curve": stored, "level": stored.policy()}
    env, settings = stored.record["env"], stored.record["settings"]
    summary = couriergym.compare(policies, env, settings, episodes=20, out=tmp_path).summary
    curve, level = (
        scalars(tmp_path / "tensorboard" / name, "score/return") for name in ("1-curve", "2-level")
    )
    assert level[-1] == pytest.approx(curve[-1])
    assert summary[0]["mean_return"] != pytest.approx(curve[-1][1])  # other episodes


def test_a_compared_episode_can_be_replayed_from_its_seed():
    scores = couriergym.compare(["rule"], episodes=3000, seed=5).entries[0].scores
    env = gym.make("couriergym/Grid-v0")
    rule = couriergym.load_policy("rule", env)
    env.reset(seed=5 + 2500)
    assert sum(env.step(rule())[1] for _ in range(200)) == scores["return"][2500]


def test_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs" / "demo-1").mkdir(parents=True)
    assert main(["demo", "--seconds", "0.2"]) == 0
    assert "--logdir runs/demo-2/comparison" in capsys.readouterr().out
    summary = rows(tmp_path / "runs" / "demo-2" / "comparison" / "summary.csv")
    assert [row["policy"] for row in summary] == ["rule", "q-learning", "ddqn", "optimal"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train dqn", "did you mean 'ddqn'"),
        ("train ddqn --set size", "expected KEY=VALUE"),
        ("train ddqn --set size=big", "size must be"),
        ("train ddqn --steps 0", "steps must be"),
        ("train ddqn --seconds nan", "seconds must be"),
        ("train ddqn --seed -1", "seed must be"),
        ("train ddqn --option gama=1", "did you mean 'gamma'"),
        ("train ddqn --device abacus", "cannot use device 'abacus'"),
        ("train ddqn --device cuda:99", "cannot use device 'cuda:99'"),
        ("train ddqn-fleet", "trains a fleet"),
        ("train q-learning --env Road-v0", "needs a grid"),
        ("train q-learning --set size=40", "would not fit"),
        ("compare rule nonsense", "'nonsense' is not a policy"),
        ("compare rule ddqn", "must be trained first"),
        ("replay nearest town --set scenario=grid", "given twice"),
        ("compare rule --episodes 2e6", "not 2000000"),
        ("compare rule no_such_module:policy", "cannot load"),
        ("compare rule --episodes 0", "episodes must be"),
        ("compare rule --seed -1", "seed must be"),
        ("compare rule optimal --env GridFleet-v0", "optimal cannot play here"),
    ],
)
def test_a_bad_command_names_its_cause_and_leaves_nothing(tmp_path, capsys, words, cause):
    assert main([*words.split(), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("words", ["train ddqn", "compare rule", "demo"])
def test_results_are_never_overwritten(tmp_path, capsys, words):
    (tmp_path / "summary.csv").write_text("mine")
    assert main([*words.split(), "--out", str(tmp_path)]) == 2
    assert "already holds something" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("words", ["tips fit", "offers fit synthetic", "compare rule", "demo"])
def test_a_folder_that_cannot_be_made_is_refused_before_the_work(tmp_path, capsys, words):
    (tmp_path / "file").touch()
    assert main([*words.split(), "--out", str(tmp_path / "file" / "out")]) == 2
    assert "cannot be written" in capsys.readouterr().err


def edit_record(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "run.json").unlink(), "not a run folder"),
        (lambda f: (f / "run.json").write_text("{"), "damaged"),
        (lambda f: (f / "run.json").write_text("[]"), "damaged"),
        (lambda f: edit_record(f, lambda r: r.update(format=2)), "upgrade"),
        (lambda f: edit_record(f, lambda r: r.pop("model")), "did not finish"),
        (lambda f: edit_record(f, lambda r: r["model"].update(hidden=[3])), "cannot load"),
        (lambda f: (f / "weights.npz").unlink(), "cannot load"),
        (lambda f: (f / "weights.npz").write_bytes(b"PK\x03\x04 cut"), "cannot load"),
        (lambda f: np.savez(f / "weights.npz", code=np.array([print])), "allow_pickle"),
        (lambda f: (f / "curve.csv").write_text("step\nsoon"), "damaged"),
    ],
)
def test_a_damaged_run_names_its_cause(run, tmp_path, capsys, damage, cause):
    damage(shutil.copytree(run, tmp_path / "copy"))
    assert main(["compare", str(tmp_path / "copy"), *SMALL]) == 2
    assert cause in capsys.readouterr().err


def test_a_name_that_looks_like_a_formula_stays_text(tmp_path):
    couriergym.compare({"=1+1": "rule"}, episodes=2, out=tmp_path)
    assert rows(tmp_path / "summary.csv")[0]["policy"] == "'=1+1"


def test_set_reads_toml_or_bare_text():
    pairs = ["a=1", "b=.5", "c=true", "d=maps/a=b.osm", "e=[[1, 2]]", "f.x=-1", "f.y=2"]
    expected = {"a": 1, "b": 0.5, "c": True, "d": "maps/a=b.osm", "e": [[1, 2]]}
    assert read_pairs(pairs) == expected | {"f": {"x": -1, "y": 2}}
