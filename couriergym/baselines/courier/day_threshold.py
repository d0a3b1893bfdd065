"""`threshold` on days: decline long jobs, and when idle ride to where the orders are."""

import logging
import weakref
from typing import NamedTuple

import numpy as np

from couriergym.agents.learner import derived_seed
from couriergym.envs.day_fleet.observing import COLUMNS, METRES, MINUTES
from couriergym.envs.day_fleet.places import BUSIEST, HOT_SPOT, SOONEST
from couriergym.envs.day_fleet.task import DayFleetTask, couriers_of
from couriergym.envs.policy import Policy, play_out
from couriergym.envs.simulator import Task
from couriergym.world.actions import FIRST_MOVE, Action
from couriergym.world.compiled import Array

_JOB_TIME, _DISTANCE = map(list(COLUMNS).index, ("job_time", "distance_to_busiest"))
_ORDERS_IN_TRIAL, _MOST_DAYS = 16_000, 16


class Limits(NamedTuple):
    longest: float = np.inf  # minutes that a job may add
    radius: float = np.inf  # km from the busiest restaurants, beyond which an idle courier rides
    place: int = BUSIEST  # to this place
    chases: bool = False  # it rides to the order that will be ready soonest, if it is shown one


TRIED = {
    "chases": (False, True),
    "radius": (np.inf, 4.0, 3.0, 2.0, 1.0, 0.0),
    "place": (BUSIEST, HOT_SPOT),
    "longest": (np.inf, 40.0, 35.0, 30.0, 25.0, 20.0),
}
_TUNED: weakref.WeakKeyDictionary[Task, Limits] = weakref.WeakKeyDictionary()


class DayThreshold(Policy):
    takes_any_rows = True

    def __init__(self, limits: Limits) -> None:
        self.limits = limits

    def act(self, observations: Array, masks: Array) -> Array:
        longest, radius, place, chases = self.limits
        is_long = observations[..., _JOB_TIME] * MINUTES > longest + 1e-3
        is_far = observations[..., _DISTANCE] * METRES > radius * 1000
        when_idle = (FIRST_MOVE + place) * is_far * masks[..., FIRST_MOVE + place]  # or stay
        when_idle = np.where(
            chases * masks[..., FIRST_MOVE + SOONEST], FIRST_MOVE + SOONEST, when_idle
        )
        answers = np.where(is_long, Action.REJECT, Action.ACCEPT)
        return np.where(masks[..., Action.ACCEPT], answers, when_idle)


def limits_for(task: Task) -> Limits:
    """Tuned once for a task, though each of its simulators may load a policy of its own."""
    if task not in _TUNED:
        _TUNED[task] = tune(couriers_of(task))
    return _TUNED[task]


def tune(task: DayFleetTask, days: int | None = None) -> Limits:
    """One limit after another, each on the same few days."""
    if task.recorded_days:
        note = "threshold tunes its few limits on these very days, which flatters it a little."
        logging.getLogger("couriergym").info(note)
    days = days or min(max(1, _ORDERS_IN_TRIAL // task.scenario.room.orders), _MOST_DAYS)
    simulator, returns = task.simulator(min(days, task.distinct_episodes or days)), {}

    def mean_return(limits: Limits) -> float:
        if limits not in returns:
            play_out(DayThreshold(limits), simulator, derived_seed(0, "threshold"))
            returns[limits] = simulator.scores()["return"].mean()
        return returns[limits]

    best = Limits()
    for name in TRIED:
        best = max((best._replace(**{name: value}) for value in TRIED[name]), key=mean_return)  # type: ignore[arg-type]
    return best
