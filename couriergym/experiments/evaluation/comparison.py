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
from couriergym.experiments.evaluation.evaluator import Scores, check_episodes, evaluate, validate
from couriergym.experiments.evaluation.held_out import Episodes, choose_episodes
from couriergym.experiments.evaluation.policies import (
    as_run,
    name_policies,
    provenance_of,
    tried_policy,
)
from couriergym.experiments.evaluation.provenance import Provenance
from couriergym.experiments.evaluation.score_rows import (
    Row,
    add_ranks,
    ranking_score,
    read_estimate,
    score_columns,
)
from couriergym.experiments.evaluation.statistics import estimate_ratio, means
from couriergym.experiments.reports.event_files import Board
from couriergym.experiments.reports.terminal import (
    caveats,
    format_summary,
    summary_cells,
    summary_footer,
)
from couriergym.experiments.runs import EVENTS, Curve, trial_name
from couriergym.threads import one_thread


@dataclasses.dataclass
class Entry:
    """One policy in a comparison."""

    name: str
    policy: Policy
    provenance: Provenance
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
    seed: int | None = None,
    in_sample: bool = False,
    out: files.PathLike | None = None,
) -> Comparison:
    """Score `policies` on `env`; episode i has the orders of `reset(seed=seed + i)`.

    A policy is a baseline's name, a run, `module:name`, a function or a Stable-Baselines3 model;
    a mapping also names them. Results go to the new folder `out`, if one is given.

    Episodes that a policy or forecast has learned from are refused, unless `in_sample`. The default
    `seed` is 0, or 1,000,000 where that avoids them.
    """
    with files.output_folder(out) as folder:
        task = as_task(env, settings)
        count = check_episodes(task.default_episodes if episodes is None else episodes, task)
        entries = [_enter(name, policy, task) for name, policy in name_policies(policies)]
        learned = {entry.name: entry.provenance for entry in entries}
        chosen = choose_episodes(task, count, seed, learned, in_sample)
        seed = chosen.seed
        played: list[Simulator] = []
        keep = None if folder is None else played.append
        for entry in entries:
            entry.scores = evaluate(entry.policy, task, count, seed, entry.name, keep)
        comparison = Comparison(task, seed, entries, _summarise(entries, task, count, chosen))
        if folder is not None:
            files.write_csv(folder / "summary.csv", comparison.summary)
            _write_episodes(folder / "episodes.csv", entries, range(seed, seed + count))
            curves = _comparable_curves(entries, task)
            _write_board(folder / EVENTS, comparison, curves)
            _write_report(folder, comparison, curves, played)
    return comparison


def _enter(name: str, given: Any, task: Task) -> Entry:
    policy, run = tried_policy(name, given, task), as_run(given)
    has_curve = run and run.trained_on(task) and not run.record.get("validation_days")
    return Entry(name, policy, provenance_of(given), run.curve() if run and has_curve else [])


def _summarise(entries: list[Entry], task: Task, count: int, episodes: Episodes) -> list[Row]:
    rows = [
        {"policy": entry.name}
        | score_columns(entry.scores, entries[0].scores, episodes.days)
        | gap_closed
        | {"seat": entry.policy.seat, "episodes": count}
        | episodes.columns(entry.name)
        | {"trained_under": entry.provenance.trained_under(task)}
        for entry, gap_closed in zip(entries, _gaps(entries, task, count, episodes), strict=True)
    ]
    add_ranks(rows)
    return rows


def _gaps(entries: list[Entry], task: Task, count: int, episodes: Episodes) -> list[Row]:
    """Each policy's `gap_closed`, if the optimum is among them."""
    returns = {type(entry.policy): entry.scores["return"] for entry in entries}
    if (best := returns.get(Best, returns.get(Optimal))) is None:
        return [{} for _ in entries]
    rule = make_baseline(task.plain_policy)
    if (plain := returns.get(type(rule))) is None:
        plain = evaluate(rule, task, count, episodes.seed)["return"]
    gains = [entry.scores["return"] - plain for entry in entries]
    return [estimate_ratio(own, best - plain, episodes.days).columns("gap_closed") for own in gains]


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
            facts |= {name: row[name] for name in ("in_sample", "trained_under") if row[name]}
            trial = f"{entry.name} in {trial_name(folder.parent)}"
            board.settings(trial, facts | comparison.task.settings)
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
    score = ranking_score(summary[0])
    with one_thread():
        for entry, row, curve, batch in zip(
            comparison.entries, summary, curves, played, strict=True
        ):
            activity = read_activity(entry.name, entry.policy, batch, seed)
            contenders.append(Contender(entry.name, read_estimate(row, score), curve, activity))
    subtitle = f"{summary_footer(summary[0])} Every policy gets the same orders, from seed {seed}."
    remarks = [subtitle, *caveats(summary)]
    write_report(folder, comparison.task, remarks, score, contenders, summary_cells(summary))
