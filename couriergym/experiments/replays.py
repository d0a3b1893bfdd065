"""`replay`: play a dispatcher through whole days, and write down what happened."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from couriergym.data import files
from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError, check_mapping
from couriergym.experiments.evaluation.evaluator import (
    Keeper,
    check_episodes,
    check_seed,
    play_batches,
)
from couriergym.experiments.evaluation.policies import name_policies, tried_policy
from couriergym.experiments.evaluation.statistics import estimate
from couriergym.experiments.reports.terminal import format_table
from couriergym.world.day import Day, Outcome
from couriergym.world.day_summary import summarise


@dataclasses.dataclass(frozen=True)
class ReplayedDay:
    day: Day
    outcome: Outcome
    summary: dict[str, Any]  # its row of summary.csv
    reward: float  # the episode's return


@dataclasses.dataclass(frozen=True)
class Replay:
    days: list[ReplayedDay]

    @property
    def summary(self) -> list[dict[str, Any]]:
        return [day.summary for day in self.days]

    def mean(self, name: str) -> float:
        """A summary column's mean over the days on which it has a value."""
        return estimate([row[name] for row in self.summary]).mean

    def __str__(self) -> str:
        return format_table(self.cells())

    def cells(self) -> list[list[str]]:
        title = f"mean of {len(self.days)} days" if len(self.days) > 1 else self.days[0].day.name
        names = [name for name in self.summary[0] if name != "day"]
        cells = [[name.replace("_", " "), _figure(name, self.mean(name))] for name in names]
        return [["", title], *cells]


def replay(
    policy: Any,
    scenario: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    days: int | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
) -> Replay:
    """Play `policy` through `scenario`, with any other `settings` of `Dispatch-v0`.

    Every recorded day is played once, or one synthetic day, unless `days` says how many. The new
    folder `out` gets summary.csv, report.html and the order log, or a folder for each day's log.
    """
    if out is not None:
        files.require_unused(out)
    settings = check_mapping("settings", settings)
    if "scenario" in settings:
        raise InputError("the scenario is given twice; leave it out of the settings")
    task = make_task("Dispatch-v0", scenario=scenario, **settings)
    assert isinstance(task, DispatchTask)
    count = check_episodes((task.scenario.num_days or 1) if days is None else days, task, "days")
    seed, ((name, _),) = check_seed(seed), name_policies([policy])
    player = tried_policy(name, policy, task)
    folder = None if out is None else files.claim(out)
    first: list[Simulator] = []
    result = Replay(list(play_days(player, task, count, seed, "replay", first.append)))
    if folder is not None:
        _write(result, folder)
        _write_report(result, folder, name, player, first[0], seed)
    return result


def play_days(
    policy: Policy,
    task: DispatchTask,
    count: int,
    seed: int,
    label: str | None = None,
    keep_first: Keeper | None = None,
) -> Iterator[ReplayedDay]:
    for simulator in play_batches(policy, task, count, seed, label, keep_first):
        assert isinstance(simulator, DispatchSimulator)
        for index, reward in enumerate(simulator.scores()["return"].tolist()):
            day, outcome, trips = simulator.outcome(index)
            uncertain = bool(simulator.days.rules["uncertain"][index])
            summary = {"day": day.name} | summarise(day, outcome, trips, uncertain)
            yield ReplayedDay(day, outcome, summary, reward)


def _write(result: Replay, out: Path) -> None:
    from couriergym.data.grubhub import write_solution
    from couriergym.data.order_log import write_order_log

    files.write_csv(out / "summary.csv", result.summary)
    names = [re.sub(r"[^\w-]+", "_", played.day.name) for played in result.days]
    if len(set(names)) < len(names):
        names = [f"{name}-{number + 1}" for number, name in enumerate(names)]
    for name, played in zip(names, result.days, strict=True):
        folder = out if len(names) == 1 else files.claim(out / name)
        write_order_log(played.day, played.outcome, folder)
        if played.day.is_grubhub:
            write_solution(played.day, played.outcome, folder)


def _write_report(
    result: Replay, out: Path, name: str, policy: Policy, played: Simulator, seed: int
) -> None:
    from couriergym.experiments.reports.activity import read_activity
    from couriergym.experiments.reports.page import Contender, write_report

    returns = [day.reward for day in result.days]
    contender = Contender(name, returns, [], read_activity(name, policy, played, seed))
    subtitle = f"A replay of {len(returns):,} day(s), each an episode. Times are in minutes."
    write_report(out, played.task, subtitle, [contender], result.cells())


def _figure(name: str, value: float) -> str:
    if "share" in name or name == "utilisation":
        return f"{value:.2%}"
    return f"{value:,.0f}" if value.is_integer() else f"{value:,.2f}"
