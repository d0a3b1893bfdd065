"""A study's results, gathered across seeds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.score_rows import (
    Row,
    add_ranks,
    difference_of,
    ranking_score,
    read_estimate,
    score_columns,
)
from couriergym.experiments.evaluation.statistics import estimate
from couriergym.experiments.reports.flat_settings import shareable_names
from couriergym.experiments.reports.terminal import caveats, format_estimate, format_table
from couriergym.experiments.sweeps.jobs import Result
from couriergym.experiments.sweeps.studies import Job
from couriergym.world.compiled import Array

TABLES = ("summary.csv", "jobs.csv", "curves.csv")

Runs = list[tuple[Job, Result]]  # one policy's, on one task


def write_summaries(folder: Path, jobs: list[tuple[Job, Result | None]]) -> list[Row]:
    """Write summary.csv, jobs.csv and curves.csv, and return the summary's rows."""
    names = shareable_names([job.name for job, _ in jobs])
    jobs = [(replace(job, name=n), result) for n, (job, result) in zip(names, jobs, strict=True)]
    tasks: dict[str, dict[str, Runs]] = {}
    for job, result in jobs:
        runs = tasks.setdefault(job.task, {}).setdefault(job.name, [])
        runs += [(job, result)] if result else []
    results = [(job, result) for job, result in jobs if result]
    summary = [row for policies in tasks.values() for row in _task_rows(policies)]
    scores = [labels(job) | result.means for job, result in results]
    curves = [labels(job) | point for job, result in results for point in result.curve]
    for name, rows in zip(TABLES, (summary, scores, curves), strict=True):
        write_csv(folder / name, rows)
    return summary


def format_sweep(summary: list[Row]) -> str:
    rows = [["task: policy", "seeds", "score", "mean", "difference from the first"]]
    for row in summary:
        score = ranking_score({name for name in row if f"{name}_high" in row})
        title, style = ("return", ",.1f") if score == "return" else ("minutes per order", ",.2f")
        values = read_estimate(row, score), read_estimate(row, difference_of(score))
        cells = [format_estimate(value, style) for value in values]
        rows.append([f"{row['task']}: {row['policy']}", str(row["seeds"]), title, *cells])
    footer = "± is a 95% interval. One training seed, episode or recorded day gives none."
    return "\n".join([format_table(rows), footer, *caveats(summary)])


def labels(job: Job) -> Row:
    return {"task": job.task, "policy": job.name, "seed": job.seed}


def _task_rows(policies: dict[str, Runs]) -> list[Row]:
    scores = {name: _stacked(runs) for name, runs in policies.items() if runs}
    # If the first policy failed, no other stands in for it, and the differences are left blank.
    first = scores.get(next(iter(policies)), {})
    first_mean = first["return"].mean() if first else np.nan
    played = {policies[name][0][0].policy: own["return"] for name, own in scores.items()}
    plain = played.get("rule", played.get("first"))  # no environment takes both
    rows = []
    for name, own in scores.items():
        job, results = policies[name][0][0], [result for _, result in policies[name]]
        days = results[0].days
        row: Row = {"task": job.task, "policy": name, "seeds": len(results)}
        row |= score_columns(own, first, days)
        row["gain"] = row["difference"] / (abs(first_mean) or np.nan)
        if plain is not None and "optimal" in played:
            rule, best = plain.mean(), played["optimal"].mean()
            closed = (own["return"].mean(axis=-1) - rule) / ((best - rule) or np.nan)
            row |= {"gap_closed": closed.mean(), "gap_closed_worst_seed": closed.min()}
        for score in (score for score in results[0].means if score not in own):
            row[score] = estimate([result.means.get(score, np.nan) for result in results]).mean
        for spent in "step", "seconds":
            ends = [result.curve[-1][spent] for result in results if result.curve]
            row[f"training_{spent.removesuffix('s')}s"] = estimate(ends).mean
        row |= {} if days is None else {"days": len(np.unique(days))}
        for flag in "in_sample", "trained_under", "stale":
            row[flag] = max(getattr(result, flag) for result in results)
        rows.append(row)
    if rows:
        add_ranks(rows)
    return rows


def _stacked(runs: Runs) -> dict[str, Array]:
    """Each score by [seed, episode] for a learner, and by episode for a fixed policy."""
    job, result = runs[0]
    if job.seed is None:
        return result.scores
    kept = [name for name in result.scores if all(name in each.scores for _, each in runs)]
    return {name: np.array([each.scores[name] for _, each in runs]) for name in kept}
