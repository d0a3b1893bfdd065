"""Edited studies, runs and results, odd `--set` values and odd paths: a result, or a cause."""

import contextlib
import copy
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import couriergym
from couriergym import InputError
from couriergym.cli.arguments import read_pairs
from couriergym.cli.main import main
from couriergym.experiments.sweeps.jobs import check_jobs, read_result
from couriergym.experiments.sweeps.studies import read_study
from couriergym.experiments.sweeps.summary import write_summaries

GRID = {"size": 3, "horizon": 5}
LEARNER = {"policy": "q-learning", "name": "q", "options": {"gamma": 0.9}}
EXPERIMENT = {"settings": GRID, "vary": {"patience": [1]}, "policies": ["rule", LEARNER]}
STUDY = {"seeds": [0], "steps": 10, "episodes": 2, "experiment": [EXPERIMENT]}
ODD = [None, True, -1, 1.5, float("nan"), 10**400, "", "x", [], [[]], [{}], {}, {"a": 1}]


def spoiled(value):
    """Copies of `value`, each with one part at any depth removed or replaced."""
    yield from ODD
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            changed = copy.copy(value)
            for part in spoiled(value[key]):
                changed[key] = part
                yield changed
            del changed[key]
            yield changed


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    return couriergym.train("q-learning", settings=GRID, steps=100, out=out, progress=False)


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2024-05-06", "2024-05-06"),
        ("12#north.osm", "12#north.osm"),
        ("0,5", "0,5"),
        ("1]\nx=[2", "1]\nx=[2"),
        ("TRUE", True),
        ("None", None),
        ("", ""),
        ("[[1, 2]]", [[1, 2]]),
        pytest.param("[" * 2000, "[" * 2000, id="deep"),
        pytest.param("9" * 5000, "9" * 5000, id="long"),
    ],
)
def test_a_set_value_loses_none_of_its_text(text, value):
    assert read_pairs([f"key={text}"]) == {"key": value}


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.text("[]{}=,.#'\"\n\\-:_ 019aetx", max_size=12))
def test_any_set_value_is_read(text):
    assert list(read_pairs([f"key={text}"])) == ["key"]


def test_a_spoiled_study_is_played_or_refused():
    refused = 0
    for study in filter(lambda each: isinstance(each, dict), spoiled(STUDY)):
        try:
            check_jobs(read_study(study))
        except InputError:
            refused += 1
    assert refused > 150


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("policies = [{ policy = 'threshold', options = { a = 1 } }]", "takes no options"),
        ("policies = ['ddqn']\nseeds = [1, 1]", "seed comes twice"),
        pytest.param("a = " + "[" * 5000, "cannot read", id="deep"),
        pytest.param("a = " + "9" * 5000, "cannot read", id="long"),
    ],
)
def test_a_studys_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(f"[[experiment]]\n{text}")
    with pytest.raises(InputError, match=cause):
        read_study(tmp_path / "study.toml")


def test_a_study_from_windows_with_powers_of_ten_is_the_same_study(tmp_path):
    text = "\ufeffsteps = 1e6\r\nepisodes = 1e3\r\n[[experiment]]\r\npolicies = ['ddqn']\r\n"
    (tmp_path / "study.toml").write_bytes(text.encode())
    (clean,) = read_study({"steps": 1_000_000, "experiment": [{"policies": ["ddqn"]}]})
    assert read_study(tmp_path / "study.toml")[0].key == clean.key


def test_a_spoiled_result_is_summarised_or_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", int)
    point, job = {"step": 1, "seconds": 1, "return": 1}, read_study(STUDY)[1]
    whole = {"curve": [point], "means": {"return": 1, "deliveries": 2}, "returns": [1, 2]}
    kept = 0
    for result in filter(lambda each: isinstance(each, dict), spoiled(whole)):
        (tmp_path / "result.json").write_text(json.dumps(result | {"format": 1}))
        kept += len(write_summaries(tmp_path, [(job, read_result(job, tmp_path))]))
    assert 10 < kept < 60


def test_a_later_versions_sweep_is_left_alone(tmp_path):
    (tmp_path / "sweep.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="has format 2"):
        couriergym.sweep(STUDY, tmp_path)


def test_a_spoiled_record_is_played_or_refused(run, trained):
    parts, played = {name: trained.record[name] for name in ("format", "model", "steps")}, 0
    for record in spoiled(parts):
        (run / "run.json").write_text(json.dumps(record))
        with contextlib.suppress(InputError):
            played += len(couriergym.compare([run], settings=GRID, episodes=2).summary)
            assert main(["train", "--resume", str(run)]) == 0
    assert played > 5


@pytest.mark.parametrize(
    "rows", ["", "\n0,0", "\n0,0,", "\n,0,1", "\n1e30,1,1", "\n0,0,inf", "\n0;0;1", "\n0,0,1,2"]
)
def test_a_damaged_curve_is_named_before_any_play(run, rows):
    (run / "curve.csv").write_text(f"step,seconds,return{rows}" if rows else "step,seconds\n0,0")
    with pytest.raises(InputError, match=r"curve\.csv is damaged"):
        couriergym.compare([run], settings=GRID)


def test_a_run_needs_no_curve_and_its_name_need_not_be_unicode(run, tmp_path):
    (run / "curve.csv").unlink()
    try:
        run = run.rename(tmp_path / "caf\udce9")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    couriergym.compare([run], settings=GRID, episodes=2, out=run / "compared")
    assert "caf?" in (run / "compared" / "summary.csv").read_text()


@pytest.mark.parametrize(("command", "suffix"), [("export", ".npz"), ("watch", ".gif")])
def test_a_file_that_cannot_be_written_is_refused_first(tmp_path, capsys, command, suffix):
    (tmp_path / "file").touch()
    (tmp_path / f"link{suffix}").symlink_to("nowhere")
    for name, cause in ("file/new/a", "cannot be written"), ("link", "already exists"):
        assert main([command, "no-such-policy", "--out", f"{tmp_path / name}{suffix}"]) == 2
        assert cause in capsys.readouterr().err


def test_a_tilde_that_names_no_user_is_part_of_the_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["compare", "rule", "--episodes", "2", "--out", "~$scores"]) == 0
    assert (tmp_path / "~$scores" / "summary.csv").is_file()
    assert main(["replay", "nearest", "~$days", "--out", "day"]) == 2
    assert "~$days" in capsys.readouterr().err
