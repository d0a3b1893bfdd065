"""`compare`: play several policies on the same orders, and say how they differ."""

import dataclasses
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, repeat
from pathlib import Path
from typing import Any

from couriergym.baselines.best import Best
from couriergym.baselines.catalogue import make_baseline
from couriergym.baselines.optimal import Optimal
from couriergym.data import files
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator, Task
from couriergym.envs.tasks import as_task
from couriergym.experiments.evaluation.evaluator import (
    Scores,
    check_episodes,
    check_seed,
    evaluate,
    validate,
)
from couriergym.experiments.evaluation.policies import as_run, name_policies, tried_policy
from couriergym.experiments.evaluation.statistics import Estimate, estimate, estimate_ratio, means
from couriergym.experiments.reports.event_files import Board
from couriergym.experiments.reports.terminal import format_summary, summary_cells, summary_footer
from couriergym.experiments.runs import EVENTS, Curve
from couriergym.threads import one_thread


@dataclasses.dataclass
class Entry:
    """One policy in a comparison."""

    name: str
    policy: Policy
    curve: Curve  # empty unless it was trained on the very task that is compared
    scores: Scores = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Comparison:
    task: Task
    seed: int
    entries: list[Entry]
    summary: list[dict[str, Any]]  # the rows of summary.csv

    def __str__(self) -> str:
        return format_summary(self.summary)


def compare(
    policies: Sequence[Any] | Mapping[str, Any],
    env: str | Task = "Grid-v0",
    settings: Mapping[str, Any] | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
) -> Comparison:
    """Score `policies` on `env`; episode i has the orders of `reset(seed=seed + i)`.

    A policy is a baseline's name, a run, `module:name`, a function or a Stable-Baselines3 model;
    a mapping also names them. Results go to the new folder `out`, if one is given.
    """
    if out is not None:
        files.require_unused(out)
    task = as_task(env, settings)
    episodes = check_episodes(task.default_episodes if episodes is None else episodes, task)
    seed = check_seed(seed)
    entries = [_enter(name, policy, task) for name, policy in name_policies(policies)]
    if out is not None:
        out = files.claim(out)
    played: list[Simulator] = []
    keep = None if out is None else played.append
    for entry in entries:
        entry.scores = evaluate(entry.policy, task, episodes, seed, entry.name, keep)
    comparison = Comparison(task, seed, entries, _summarise(entries, task, episodes, seed))
    if out is not None:
        files.write_csv(out / "summary.csv", comparison.summary)
        _write_episodes(out / "episodes.csv", entries, range(seed, seed + episodes))
        curves = _comparable_curves(entries, task)
        _write_board(out / EVENTS, comparison, curves)
        _write_report(out, comparison, curves, played)
    return comparison


def _enter(name: str, given: Any, task: Task) -> Entry:
    policy, run = tried_policy(name, given, task), as_run(given)
    return Entry(name, policy, run.curve() if run and run.trained_on(task) else [])


def _summarise(entries: list[Entry], task: Task, episodes: int, seed: int) -> list[dict[str, Any]]:
    returns = {type(entry.policy): entry.scores["return"] for entry in entries}
    best, plain = returns.get(Best, returns.get(Optimal)), make_baseline(task.plain_policy)
    if best is not None and type(plain) not in returns:
        returns[type(plain)] = evaluate(plain, task, episodes, seed)["return"]
    rows = []
    for entry in entries:
        own = entry.scores["return"]
        row: dict[str, Any] = {"policy": entry.name}
        row |= zip(("mean_return", "ci_low", "ci_high"), estimate(own), strict=True)
        row |= _columns("difference", estimate(own - entries[0].scores["return"]))
        if best is not None:
            gains = own - returns[type(plain)], best - returns[type(plain)]
            row |= _columns("gap_closed", estimate_ratio(*gains))
        for name in list(entry.scores)[1:]:
            row |= _columns(name, estimate(entry.scores[name]))
        rows.append(row | {"seat": entry.policy.seat, "episodes": episodes})
    return rows


def _columns(name: str, value: Estimate) -> dict[str, float]:
    return {name: value.mean, f"{name}_low": value.low, f"{name}_high": value.high}


def _write_episodes(path: Path, entries: list[Entry], seeds: range) -> None:
    def rows() -> Iterator[tuple[Any, ...]]:
        for entry in entries:
            scores = (values.tolist() for values in entry.scores.values())
            yield from zip(repeat(entry.name), count(), seeds, *scores, strict=False)

    with files.whole_file(path) as file:
        files.write_rows(file, ["policy", "episode", "seed", *entries[0].scores], rows())


def _comparable_curves(entries: list[Entry], task: Task) -> list[Curve]:
    """Beside a learning curve, any other policy is a level line from the curve's own episodes."""
    ends = [entry.curve[-1] for entry in entries if entry.curve]
    if not ends:
        return [[] for _ in entries]

    def level(entry: Entry) -> Curve:
        scores = means(validate(entry.policy, task, entry.name))
        return [scores | moment for moment in _span(ends)]

    return [entry.curve or level(entry) for entry in entries]


def _span(points: Curve) -> Curve:
    last = {axis: max((point[axis] for point in points), default=1) for axis in ("step", "seconds")}
    return [dict.fromkeys(last, 0), last]


def _write_board(folder: Path, comparison: Comparison, curves: list[Curve]) -> None:
    span, began = _span([curve[-1] for curve in curves if curve]), time.time()
    for number, (entry, row) in enumerate(zip(comparison.entries, comparison.summary, strict=True)):
        level = means(entry.scores)
        final = level | {name: row[name] for name in ("difference", "gap_closed") if name in row}
        label = re.sub(r"[^\w.-]+", "_", Path(entry.name).name)[:60]
        with Board(folder / f"{number + 1}-{label}") as board:
            facts = {"policy": entry.name, "env": comparison.task.env_id, "seed": comparison.seed}
            board.settings(
                f"{entry.name} in {folder.parent.resolve()}", facts | comparison.task.settings
            )
            for point in curves[number] or [level | moment for moment in span]:
                scores = {name: point[name] for name in level if name in point}
                board.scalars("score", scores, int(point["step"]), began + point["seconds"])
            for point in span:
                board.scalars("final", final, int(point["step"]), began + point["seconds"])


def _write_report(
    folder: Path, comparison: Comparison, curves: list[Curve], played: list[Simulator]
) -> None:
    from couriergym.experiments.reports.activity import read_activity
    from couriergym.experiments.reports.page import Contender, write_report

    summary, seed, contenders = comparison.summary, comparison.seed, []
    with one_thread():
        for entry, curve, batch in zip(comparison.entries, curves, played, strict=True):
            activity = read_activity(entry.name, entry.policy, batch, seed)
            contenders.append(Contender(entry.name, entry.scores["return"], curve, activity))
    subtitle = f"{summary_footer(summary)} Every policy gets the same orders, from seed {seed}."
    write_report(folder, comparison.task, subtitle, contenders, summary_cells(summary))
