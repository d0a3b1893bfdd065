"""Scores come from days and seeds that no policy has learned from, and days count once."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import couriergym
from couriergym import Action, InputError
from couriergym.agents.learner import derived_seed
from couriergym.cli.main import main
from couriergym.data import files
from couriergym.data.order_log import write_order_log
from couriergym.experiments import replays
from couriergym.experiments.evaluation.evaluator import VALIDATION_SEED
from couriergym.experiments.reports.flat_settings import shareable_names
from couriergym.experiments.runs import Run
from couriergym.experiments.sweeps import sweep as sweeps
from couriergym.experiments.sweeps.jobs import run_job
from couriergym.world.day_identity import day_identity

ENV = "Dispatch-v0"
QUICK = {"steps": 64, "progress": False, "options": {"num_envs": 4, "replay_size": 1000}}


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """Synthetic days of very different sizes, as logs. Day i is drawn by seed i."""
    folder = tmp_path_factory.mktemp("days")
    for seed, orders in enumerate([40, 60, 80, 50, 250]):
        (played,) = couriergym.replay("nearest", "town", {"num_orders": orders}, seed=seed).days
        write_order_log(played.day, played.outcome, folder / f"day{seed}")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def run(days, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "learner"
    return couriergym.train("ddqn", ENV, {"scenario": days[:3]}, out=out, **QUICK)


def test_training_never_plays_the_days_of_its_curve(days, run, tmp_path):
    assert run.record["validation_days"] == [2]
    held_out = couriergym.compare([run], ENV, {"scenario": days[2]}, in_sample=True).summary[0]
    assert run.curve()[-1]["return"] == pytest.approx(held_out["mean_return"])
    # With all else alike, another validation day leaves the weights as they were.
    other = couriergym.train("ddqn", ENV, {"scenario": [*days[:2], days[3]]}, out=tmp_path, **QUICK)
    with np.load(run.folder / "weights.npz") as own, np.load(other.folder / "weights.npz") as same:
        assert all(np.array_equal(own[name], same[name]) for name in own)


def test_a_resumed_run_holds_out_the_same_days(run, tmp_path):
    stopped = shutil.copytree(run.folder, tmp_path / "stopped")
    record = {name: value for name, value in run.record.items() if name != "model"}
    (stopped / "run.json").write_text(json.dumps(record | {"started_in": "."}))
    resumed = couriergym.resume(stopped, progress=False)
    assert resumed.curve()[-1]["return"] == run.curve()[-1]["return"]
    assert not (stopped / files.UNFINISHED).exists()


def test_too_many_validation_days_are_refused(days, tmp_path):
    with pytest.raises(InputError, match="2 distinct recorded day"):
        settings = {"scenario": [*days[:2], days[0]]}
        couriergym.train("ddqn", ENV, settings, validation_days=2, out=tmp_path, **QUICK)


@pytest.mark.parametrize("number", [0, 2])
def test_a_known_day_is_refused_in_any_disguise(days, run, tmp_path, capsys, number):
    copy = shutil.copytree(days[number], tmp_path / "renamed")
    shifts = (copy / "couriers.csv").read_text().splitlines()
    (copy / "couriers.csv").write_text("\n".join(shifts[:-1]))
    changes = {"travel_noise": 0.2, "capacity": 2}
    with pytest.raises(InputError, match="learner has learned from the day renamed"):
        couriergym.compare(["nearest", run], ENV, {"scenario": [days[3], copy], **changes})
    words = ["replay", str(run.folder), str(copy), "--out", str(tmp_path / "out")]
    assert main(words) == 2 and not (tmp_path / "out").exists()
    assert main([*words, "--in-sample"]) == 0
    assert "scored in-sample" in capsys.readouterr().out
    assert "scored in-sample" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["in_sample"].all()


def test_a_run_that_kept_only_the_paths_of_its_days_still_knows_them(days, run):
    record = {name: value for name, value in run.record.items() if "days" not in name}
    with pytest.raises(InputError, match="the day day1"):
        couriergym.replay(Run(run.folder, record | {"started_in": "."}), days[1])


def test_other_days_are_no_other_settings(days, run, tmp_path):
    held_out = couriergym.compare([run], ENV, {"scenario": days[3:]})
    assert "trained" not in str(held_out) and not held_out.summary[0]["in_sample"]
    other = couriergym.compare([run], ENV, {"scenario": days[3:], "tip_scale": 2}, out=tmp_path)
    assert other.summary[0]["trained_under"] == "tip_scale=5.0" and "tip_scale=5.0" in str(other)
    assert pd.read_csv(tmp_path / "summary.csv")["trained_under"][0] == "tip_scale=5.0"
    assert "other settings: tip_scale=5.0" in (tmp_path / "report.html").read_text("utf-8")
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert str(tmp_path.parent).encode() not in path.read_bytes(), path


def test_a_synthetic_day_that_was_learned_from_its_log_is_passed_over(run):
    settings = {"num_orders": 40}
    assert couriergym.replay(run, "town", settings).episodes.seed == 1_000_000
    with pytest.raises(InputError, match="the day of seed 0"):
        couriergym.replay(run, "town", settings, seed=0)


def test_the_seeds_of_training_and_validation_are_refused(tmp_path):
    grid = "Grid-v0", {"size": 3, "horizon": 5}
    run = couriergym.train("q-learning", *grid, steps=100, seed=7, out=tmp_path, progress=False)
    assert couriergym.compare([run], *grid, episodes=2).seed == 0
    for seed in derived_seed(7, "worlds"), VALIDATION_SEED:
        with pytest.raises(InputError, match=f"the episode of seed {seed}"):
            couriergym.compare([run], *grid, episodes=2, seed=seed - 1)


def test_a_forecast_is_not_scored_on_its_own_days(days):
    class Kitchens:
        fitted_days = day_identity(pd.read_csv(days[0] / "orders.csv")["placed_at"] * 60)

        def minutes(self, orders):
            return np.full(len(orders.placed_at), 10.0)

    settings = {"preparation_forecast": Kitchens()}
    assert "in_sample" not in couriergym.replay("nearest", days[1], settings).summary[0]
    with pytest.raises(InputError, match="the preparation_forecast has learned from the day day0"):
        couriergym.replay("nearest", days[:2], settings)


def test_a_study_scores_learners_on_its_test_settings(days, tmp_path, monkeypatch):
    def run_here(jobs, homes, workers, every):
        for job in jobs:
            run_job(job, couriergym.make_task(job.env, **job.settings), homes[job.key], every)
            yield job, None

    def sweep(**keys):
        learner = {"policy": "ddqn", "steps": 64, "options": QUICK["options"]}
        experiment = {"env": ENV, "settings": {"scenario": days[:3]}, **keys}
        study = {"policies": ["nearest", learner], "experiment": [experiment]}
        return couriergym.sweep(study, tmp_path)

    monkeypatch.setattr(sweeps, "run_locally", run_here)
    with pytest.raises(InputError, match="test_settings"):
        sweep()
    with pytest.raises(InputError, match="ddqn has learned from the day day2"):
        sweep(test_settings={"scenario": days[2:]})
    nearest, learner = sweep(test_settings={"scenario": days[3:]})
    (compared,) = couriergym.compare(["nearest"], ENV, {"scenario": days[3:]}).summary
    for name in "mean_return", "penalised_click_to_door_high", "days":
        assert nearest[name] == pytest.approx(compared[name])
    assert not learner["in_sample"] and not learner["trained_under"]
    assert math.isnan(learner["ci_low"])  # from one seed
    assert [row["in_sample"] for row in sweep(in_sample=True)] == [False, True]


def test_repeats_of_a_day_are_no_new_evidence(days):
    def margin(scenario, episodes):
        settings = {"scenario": scenario, "travel_noise": 0.01}
        (row,) = couriergym.compare(["nearest"], ENV, settings, episodes=episodes, seed=1).summary
        replayed = couriergym.replay(
            "nearest", scenario, settings={"travel_noise": 0.01}, days=episodes, seed=1
        )
        low = replayed.estimate("penalised_click_to_door").low
        assert low == pytest.approx(row["penalised_click_to_door_low"], nan_ok=True)
        return row["ci_high"] - row["mean_return"]

    assert margin(days[:3], 30) == pytest.approx(margin(days[:3], 3), rel=0.2)
    assert math.isnan(margin(days[:1], 5)) and math.isnan(margin([days[0], days[0]], 2))


def test_days_are_ranked_by_paired_minutes_per_order(days, tmp_path):
    comparison = couriergym.compare(["random", "matching"], ENV, {"scenario": days}, out=tmp_path)
    name, (chance, matching) = "penalised_click_to_door", comparison.summary
    saved = comparison.entries[1].scores[name] - comparison.entries[0].scores[name]
    expected = saved.mean() + 2.776445 * saved.std(ddof=1) / 5**0.5
    assert matching[f"{name}_difference_high"] == pytest.approx(expected) and expected < 0
    assert (chance["rank"], matching["rank"]) == (2, 1)
    ranking = (tmp_path / "report.html").read_text("utf-8").split("<h2>")[1]
    assert "minutes per order" in ranking and ranking.index("matching") < ranking.index("random")


def test_a_stopped_replay_does_not_look_finished(days, tmp_path, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(replays, "_write_report", stop)
    assert main(["replay", "nearest", str(days[0]), "--out", str(tmp_path)]) == 130
    assert (tmp_path / files.UNFINISHED).exists()


def test_the_printed_floor_says_that_it_is_penalised(days):
    result = couriergym.replay("nearest", days[:2])
    result.days[1].summary.update(vehicle="bicycle", km=3.0)
    cells = dict(result.cells())
    assert "floor of penalised click to door" in cells and cells["km"] == "3"


def test_a_function_from_autopilot_is_played_on_autopilot():
    def accept_all(observations, masks):  # it knows no routes
        return np.where(masks[:, Action.ACCEPT], Action.ACCEPT, Action.STAY)

    def returns(**settings):
        compared = couriergym.compare([accept_all], "Grid-v0", settings, episodes=3)
        return compared.entries[0].scores["return"].tolist()

    there = returns(autopilot=True)
    assert max(returns()) < min(there)
    accept_all.on_autopilot = True
    assert returns() == there
    steps = couriergym.export(accept_all, "Grid-v0", episodes=3, seed=0)
    assert steps["rewards"].sum() == pytest.approx(sum(there))


def test_a_run_shares_no_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    couriergym.train("q-learning", "Grid-v0", {"size": 3, "horizon": 5}, steps=100, out="run")
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert str(tmp_path.parent).encode() not in path.read_bytes(), path
    assert shareable_names(["/a/b/run", "/a/c/run", "rule"]) == ["b/run", "c/run", "rule"]
