"""`compare`: play several policies on the same orders, and say how they differ."""

import dataclasses
import logging
import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from couriergym.baselines.best import Best
from couriergym.baselines.catalogue import make_baseline
from couriergym.baselines.optimal import Optimal
from couriergym.data import files
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.envs.tasks import Task, as_task
from couriergym.errors import InputError, check_number
from couriergym.experiments.board import Board
from couriergym.experiments.evaluation import Scores, check_episodes, evaluate
from couriergym.experiments.policies import as_policy, as_run
from couriergym.experiments.runs import EVENTS, Curve
from couriergym.experiments.statistics import Estimate, estimate, estimate_ratio, means
from couriergym.experiments.tables import format_summary, summary_cells, summary_footer
from couriergym.experiments.training import one_thread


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
    episodes = task.default_episodes if episodes is None else episodes
    check_episodes(episodes, task)
    check_number("seed", seed, 0, 1 << 63, whole=True)
    entries = [enter(name, policy, task) for name, policy in name_policies(policies)]
    if out is not None:
        out = files.claim(out)
    played: list[Simulator] = []
    keep = None if out is None else played.append
    with one_thread():
        for entry in entries:
            entry.scores = evaluate(entry.policy, task, episodes, seed, entry.name, keep)
    comparison = Comparison(task, seed, entries, _summarise(entries, task, episodes, seed))
    if out is not None:
        files.write_csv(out / "summary.csv", comparison.summary)
        files.write_csv(out / "episodes.csv", _episode_rows(entries, seed))
        _write_board(out / EVENTS, comparison)
        _write_report(out, comparison, played)
    return comparison


def name_policies(policies: Sequence[Any] | Mapping[str, Any]) -> list[tuple[str, Any]]:
    if isinstance(policies, str | os.PathLike) or not policies:
        raise InputError('give a list of at least one policy, such as ["rule", "optimal"]')
    if isinstance(policies, Mapping):
        return [(str(name), policy) for name, policy in policies.items()]
    named: dict[str, Any] = {}
    for policy in policies:
        is_path = isinstance(policy, str | os.PathLike)
        name = os.fspath(policy) if is_path else getattr(policy, "__name__", type(policy).__name__)
        named[f"{name} ({len(named) + 1})" if name in named else name] = policy
    return list(named.items())


def enter(name: str, given: Any, task: Task) -> Entry:
    """Load a policy and try it on the task, so that a misfit is found before any long work."""
    run = as_run(given)
    policy = as_policy(run or given)
    try:
        policy.start(task.simulator(), 0)
    except InputError as error:
        raise InputError(f"{name} cannot play here: {error}") from None
    if run and run.record.get("task") != task.fingerprint:
        logging.getLogger("couriergym").info(
            "%s was trained under other settings; it may do better if trained for these.", name
        )
        run = None
    return Entry(name, policy, run.curve() if run else [])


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


def _episode_rows(entries: list[Entry], seed: int) -> list[dict[str, Any]]:
    return [
        {"policy": entry.name, "episode": episode, "seed": seed + episode}
        | dict(zip(entry.scores, values, strict=True))
        for entry in entries
        for episode, values in enumerate(
            zip(*(column.tolist() for column in entry.scores.values()), strict=True)
        )
    ]


def _write_board(folder: Path, comparison: Comparison) -> None:
    """Learners keep their curves; the rest are level lines that span the longest of them."""
    ends = [entry.curve[-1] for entry in comparison.entries if entry.curve]
    last = {axis: max((end[axis] for end in ends), default=1) for axis in ("step", "seconds")}
    began = time.time()
    for number, (entry, row) in enumerate(zip(comparison.entries, comparison.summary, strict=True)):
        level = means(entry.scores)
        final = level | {name: row[name] for name in ("difference", "gap_closed") if name in row}
        label = re.sub(r"[^\w.-]+", "_", Path(entry.name).name)[:60]
        with Board(folder / f"{number + 1}-{label}") as board:
            facts = {"policy": entry.name, "env": comparison.task.env_id, "seed": comparison.seed}
            board.settings(f"{entry.name} in {folder.parent}", facts | comparison.task.settings)
            for point in entry.curve or [level | {"step": 0, "seconds": 0}, level | last]:
                scores = {name: point[name] for name in level if name in point}
                board.scalars("score", scores, int(point["step"]), began + point["seconds"])
            for step, seconds in (0, 0), (int(last["step"]), last["seconds"]):
                board.scalars("final", final, step, began + seconds)


def _write_report(folder: Path, comparison: Comparison, played: list[Simulator]) -> None:
    from couriergym.experiments.activity import read_activity
    from couriergym.experiments.report import Contender, write_report

    summary, seed, contenders = comparison.summary, comparison.seed, []
    with one_thread():
        for entry, batch in zip(comparison.entries, played, strict=True):
            activity = read_activity(entry.name, entry.policy, batch, seed)
            contenders.append(Contender(entry.name, entry.scores["return"], entry.curve, activity))
    subtitle = f"{summary_footer(summary)} Every policy gets the same orders, from seed {seed}."
    write_report(folder, comparison.task, subtitle, contenders, summary_cells(summary))
