"""A study's results, gathered across seeds."""

from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.statistics import bootstrap, estimate
from couriergym.experiments.reports.terminal import format_table
from couriergym.experiments.sweeps.jobs import Result
from couriergym.experiments.sweeps.studies import Job
from couriergym.world.compiled import Array

Row = dict[str, Any]


def write_summaries(folder: Path, jobs: list[tuple[Job, Result | None]]) -> list[Row]:
    """Write summary.csv, jobs.csv and curves.csv, and return the summary's rows."""
    tasks: dict[str, dict[str, list[tuple[Job, Result]]]] = {}
    for job, result in jobs:
        runs = tasks.setdefault(job.task, {}).setdefault(job.name, [])
        runs += [(job, result)] if result else []
    results = [(job, result) for job, result in jobs if result]
    summary = [row for policies in tasks.values() for row in _task_rows(policies)]
    write_csv(folder / "summary.csv", summary)
    write_csv(folder / "jobs.csv", [labels(job) | result["means"] for job, result in results])
    curves = [labels(job) | point for job, result in results for point in result["curve"]]
    write_csv(folder / "curves.csv", curves)
    return summary


def format_sweep(summary: list[Row]) -> str:
    rows = [["task: policy", "seeds", "return", "95% from", "to"]]
    for row in summary:
        scores = [f"{row[name]:,.1f}" for name in ("mean_return", "ci_low", "ci_high")]
        rows.append([f"{row['task']}: {row['policy']}", str(row["seeds"]), *scores])
    return format_table(rows)


def labels(job: Job) -> Row:
    return {"task": job.task, "policy": job.name, "seed": job.seed}


def _task_rows(policies: dict[str, list[tuple[Job, Result]]]) -> list[Row]:
    first_name = next(iter(policies))
    policies = {name: runs for name, runs in policies.items() if runs}
    returns = {
        name: np.array([result["returns"] for _, result in runs]) for name, runs in policies.items()
    }
    # If the first policy failed, no other stands in for it, and the differences are left blank.
    first = returns.get(first_name, np.full((1, 1), np.nan)).mean(axis=0)
    played = {runs[0][0].policy: returns[name] for name, runs in policies.items()}
    plain = played.get("rule", played.get("first"))  # no environment takes both
    rows = []
    for name, runs in policies.items():
        row: Row = {"task": runs[0][0].task, "policy": name, "seeds": len(runs)}
        row |= zip(("mean_return", "ci_low", "ci_high"), bootstrap(returns[name]), strict=True)
        row |= _differences(returns[name] - first, first.mean())
        if plain is not None and "optimal" in played:
            rule, best = plain.mean(), played["optimal"].mean()
            closed = (returns[name].mean(axis=1) - rule) / ((best - rule) or np.nan)
            row |= {"gap_closed": closed.mean(), "gap_closed_worst_seed": closed.min()}
        for score in list(runs[0][1]["means"])[1:]:
            row[score] = estimate([result["means"].get(score, np.nan) for _, result in runs]).mean
        for spent in "step", "seconds":
            ends = [result["curve"][-1][spent] for _, result in runs if result["curve"]]
            row[f"training_{spent.removesuffix('s')}s"] = estimate(ends).mean
        rows.append(row)
    return rows


def _differences(paired: Array, first_mean: float) -> Row:
    """From the task's first policy, on the same episodes."""
    difference = bootstrap(paired)
    across_seeds = estimate(paired.mean(axis=1))  # a bootstrap of few seeds is too narrow alone
    return {
        "difference": difference.mean,
        "difference_low": np.fmin(difference.low, across_seeds.low),
        "difference_high": np.fmax(difference.high, across_seeds.high),
        "gain": difference.mean / (abs(first_mean) or np.nan),
    }
