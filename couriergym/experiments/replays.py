"""`replay`: play a dispatcher through whole days, and write down what happened."""

import dataclasses
import math
import numbers
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from couriergym.data import files
from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError, check_mapping
from couriergym.experiments.evaluation.evaluator import Keeper, check_episodes, play_batches
from couriergym.experiments.evaluation.held_out import Episodes, choose_episodes
from couriergym.experiments.evaluation.policies import name_policies, provenance_of, tried_policy
from couriergym.experiments.evaluation.score_rows import MINUTES_PER_ORDER, Row
from couriergym.experiments.evaluation.statistics import Estimate, estimate
from couriergym.experiments.reports.terminal import (
    caveats,
    format_estimate,
    format_table,
    summary_footer,
)
from couriergym.world.day import Day, Outcome

_LABELS = {"floor_click_to_door": "floor of penalised click to door"}


@dataclasses.dataclass(frozen=True)
class ReplayedDay:
    day: Day
    outcome: Outcome
    summary: dict[str, Any]  # its row of summary.csv
    reward: float  # the episode's return


@dataclasses.dataclass(frozen=True)
class ReplayResult:
    policy: str
    days: list[ReplayedDay]
    episodes: Episodes
    trained_under: str  # the settings of the policy's training that these days do not share

    @property
    def summary(self) -> list[Row]:
        """The rows of summary.csv."""
        about = self._about()
        flags = {name: about[name] for name in ("in_sample", "trained_under") if about[name]}
        return [day.summary | flags for day in self.days]

    def mean(self, name: str) -> float:
        """A summary column's mean over the days on which it has a value."""
        return self.estimate(name).mean

    def estimate(self, name: str) -> Estimate:
        """That mean, with its 95% interval."""
        if not any(name in day.summary for day in self.days):
            raise KeyError(name)
        values = [day.summary.get(name, math.nan) for day in self.days]
        return estimate(values, self.episodes.days)

    def __str__(self) -> str:
        return "\n".join([format_table(self.cells()), *self.remarks()])

    def remarks(self) -> list[str]:
        footer = [summary_footer(self._about())] if len(self.days) > 1 else []
        return [*footer, *caveats([self._about()])]

    def cells(self) -> list[list[str]]:
        title = f"mean of {len(self.days)} days" if len(self.days) > 1 else self.days[0].day.name
        columns = {name: value for day in self.days for name, value in day.summary.items()}
        cells = [
            [_LABELS.get(name, name.replace("_", " ")), _figure(name, self.estimate(name))]
            for name, value in columns.items()
            if isinstance(value, numbers.Real)
        ]
        return [["", title], *cells]

    def _about(self) -> Row:
        facts = {"policy": self.policy, "episodes": len(self.days)}
        return facts | self.episodes.columns(self.policy) | {"trained_under": self.trained_under}


def replay(
    policy: Any,
    scenario: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    env: str = "Dispatch-v0",
    days: int | None = None,
    seed: int | None = None,
    in_sample: bool = False,
    out: files.PathLike | None = None,
) -> ReplayResult:
    """Play `policy` through `scenario`, with any other `settings` of the day environment `env`.

    Every recorded day is played once, or one synthetic day, unless `days` says how many. The new
    folder `out` gets summary.csv, report.html and the order log, or a folder for each day's log.
    `seed` and `in_sample` are as in `compare`.
    """
    settings = check_mapping("settings", settings)
    if "scenario" in settings:
        raise InputError("the scenario is given twice; leave it out of the settings")
    with files.output_folder(out) as folder:
        task = make_task(env, scenario=scenario, **settings)
        if not isinstance(task, DispatchTask):
            raise InputError(f"{env} has no days to replay")
        count = check_episodes(
            (task.scenario.num_days or 1) if days is None else days, task, "days"
        )
        ((name, _),) = name_policies([policy])
        player, provenance = tried_policy(name, policy, task), provenance_of(policy)
        episodes = choose_episodes(task, count, seed, {name: provenance}, in_sample)
        first: list[Simulator] = []
        played = list(play_days(player, task, count, episodes.seed, "replay", first.append))
        result = ReplayResult(name, played, episodes, provenance.trained_under(task))
        if folder is not None:
            _write(result, folder)
            _write_report(result, folder, player, first[0])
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
        assert isinstance(simulator, DaySimulator)
        for index, reward in enumerate(simulator.scores()["return"].tolist()):
            day, outcome, summary = simulator.summarised(index)
            yield ReplayedDay(day, outcome, {"day": day.name} | summary, reward)


def _write(result: ReplayResult, out: Path) -> None:
    from couriergym.data.grubhub import write_solution
    from couriergym.data.order_log import write_order_log

    names = [re.sub(r"[^\w-]+", "_", played.day.name) for played in result.days]
    if len(set(names)) < len(names):
        names = [f"{name}-{number + 1}" for number, name in enumerate(names)]
    for name, played in zip(names, result.days, strict=True):
        folder = out if len(names) == 1 else out / name
        write_order_log(played.day, played.outcome, folder)
        if played.day.is_grubhub:
            write_solution(played.day, played.outcome, folder)
    files.write_csv(out / "summary.csv", result.summary)


def _write_report(result: ReplayResult, out: Path, policy: Policy, played: Simulator) -> None:
    from couriergym.experiments.reports.activity import read_activity
    from couriergym.experiments.reports.page import Contender, write_report

    activity = read_activity(result.policy, policy, played, result.episodes.seed)
    contender = Contender(result.policy, result.estimate(MINUTES_PER_ORDER), [], activity)
    subtitle = f"A replay of {len(result.days):,} day(s), each an episode. Times are in minutes."
    remarks = [subtitle, *result.remarks()]
    write_report(out, played.task, remarks, MINUTES_PER_ORDER, [contender], result.cells())


def _figure(name: str, value: Estimate) -> str:
    if "share" in name or name.endswith(("utilisation", "_rate")):
        return format_estimate(value, ".2%")
    is_count = value.mean.is_integer() and not value.high > value.mean
    return format_estimate(value, ",.0f" if is_count else ",.2f")
