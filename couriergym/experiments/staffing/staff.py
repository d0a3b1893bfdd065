"""`staff`: search for a roster, check it, and write it down."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data import files
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError, check_mapping, check_number
from couriergym.experiments.evaluation.held_out import choose_episodes
from couriergym.experiments.evaluation.policies import name_policies, provenance_of, tried_policy
from couriergym.experiments.staffing.answer import Staffing
from couriergym.experiments.staffing.scheduling import Scheduler
from couriergym.experiments.staffing.search import Search
from couriergym.experiments.staffing.trials import Trials
from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, Day, Legs, Outcome, seconds_past_midnight

_USUAL_MOST_HOURS = 8
_SEEDS_AHEAD = 500  # about the most that a search plays


def staff(
    scenario: Any,
    on_time: float = 0.9,
    settings: Mapping[str, Any] | None = None,
    *,
    dispatcher: Any = "matching",
    least_hours: int = 3,
    most_hours: int | None = None,
    seed: int | None = None,
    in_sample: bool = False,
    out: files.PathLike | None = None,
) -> Staffing:
    """Few courier-hours with which `dispatcher` delivers the share `on_time` within the promise.

    `settings` are any others of `Dispatch-v0`. A shift lasts from `least_hours` to `most_hours`,
    by default 8. Raises `Unreachable`, an `InputError`, if no fleet will do. The new folder `out`
    gets hours.csv, summary.csv, staffing.png, and a day with the roster as its couriers.csv.
    `seed` and `in_sample` are as in `compare`.
    """
    settings = check_mapping("settings", settings)
    if "scenario" in settings:
        raise InputError("the scenario is given twice; leave it out of the settings")
    on_time = check_number("on_time, a share such as 0.9,", on_time, 0.01, 1)
    least = check_number("least_hours", least_hours, 1, 24, whole=True)
    most = max(least, _USUAL_MOST_HOURS) if most_hours is None else most_hours
    most = check_number("most_hours", most, least, 24, whole=True)
    with files.output_folder(out) as folder:
        task = make_task("Dispatch-v0", scenario=scenario, **settings)
        assert isinstance(task, DispatchTask)
        ((name, _),) = name_policies([dispatcher])
        trials = Trials(task, tried_policy(name, dispatcher, task), least)
        days, learned = task.scenario.num_days or _SEEDS_AHEAD, {name: provenance_of(dispatcher)}
        episodes = choose_episodes(task, days, seed, learned, in_sample)
        search = Search(trials, Scheduler(trials.hours, least, most), on_time, episodes.seed)
        check, as_recorded = search.run(), None
        assert check.roster is not None
        if count := task.scenario.num_days:
            seeds = range(check.seeds.stop, check.seeds.stop + count)
            as_recorded = trials.play(check.roster, seeds, as_recorded=True)
        own_hours = [(day.couriers.off_at - day.couriers.on_at).sum() / HOUR for day in trials.days]
        answer = Staffing(
            dispatcher=name,
            target=on_time,
            roster=check.roster,
            terms=trials.days[0].terms,
            shift_hours=(least, most),
            clock_hours=trials.hours,
            check=check,
            checks=search.checks,
            own=trials.play(None, check.seeds),
            own_on_duty=_mean_on_duty(trials.days, trials.hours),
            own_hours=float(np.mean(own_hours)),
            as_recorded=as_recorded,
            in_sample=bool(episodes.in_sample),
        )
        if folder is not None:
            _write(answer, trials.days[0], folder)
    return answer


def _mean_on_duty(days: Sequence[Day], hours: Array) -> Array:
    def on_duty(day: Day) -> Array:
        begins = hours[:, None] * HOUR - seconds_past_midnight(day)
        ends = (day.couriers.off_at - begins).clip(0, HOUR)
        return (ends - (day.couriers.on_at - begins).clip(0, HOUR)).sum(axis=1) / HOUR

    return np.mean([on_duty(day) for day in days], axis=0)


def _write(answer: Staffing, day: Day, out: Path) -> None:
    from couriergym.data.order_log import write_order_log
    from couriergym.experiments.staffing.picture import draw_staffing

    blank = np.full(len(day.orders), np.nan)
    unplayed = Outcome(
        np.full(len(blank), NONE), blank, blank, blank, blank, Legs(*np.zeros((5, 0)))
    )
    write_order_log(dataclasses.replace(day, couriers=answer.roster.couriers(day)), unplayed, out)
    files.write_csv(out / "hours.csv", answer.hours)
    files.write_csv(out / "summary.csv", answer.summary)
    draw_staffing(answer, out / "staffing.png")
