"""Chooses shifts by linear programming."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import block_array, csr_array, eye_array

from couriergym.experiments.staffing.rosters import Roster, covers
from couriergym.world.compiled import Array

_PER_SHIFT = 0.02  # hours: of two rosters that are as good, take the one with longer shifts
_KNOTS = 13
_EXCESS = 100.0  # hours, for each late order too many; then there is always an answer
_ROUNDING = 1e-4


class Lateness(NamedTuple):
    """A model of each hour's avoidably late orders: they fall as a power of its couriers."""

    couriers: Array
    late: Array  # with so many
    elasticity: float

    def at(self, couriers: Array) -> Array:
        return self.late * ((self.couriers + 1) / (couriers + 1)) ** self.elasticity


class Scheduler:
    def __init__(self, hours: Array, least_hours: int, most_hours: int) -> None:
        starts, lengths = np.meshgrid(hours, range(least_hours, most_hours + 1), indexing="ij")
        fits = starts + lengths <= hours[-1] + 1
        self._on, self._off = starts[fits], (starts + lengths)[fits]
        self._covers = csr_array(covers(self._on, self._off, hours).astype(float))
        self._costs = lengths[fits] + _PER_SHIFT

    def covering(self, couriers: Array) -> Roster:
        """The fewest courier-hours that put at least so many in each hour.

        A shift covers consecutive hours, so the linear programme's answer is in whole numbers.
        """
        counts = np.rint(_cheapest(self._costs, self._covers, couriers)).astype(int)
        return Roster(np.repeat(self._on, counts), np.repeat(self._off, counts))

    def within(self, model: Lateness, most_late: float, low: Array, high: Array) -> Roster:
        """The fewest that the model keeps to `most_late`, with about `low` to `high` in each hour.

        The model is convex, so its chords bound an hour's late orders from below.
        """
        knots = np.rint(np.geomspace(low + 1, np.maximum(high, low + 1) + 1, _KNOTS)) - 1
        ends = np.maximum(np.append(knots[1:], knots[-1:], axis=0), knots + 1)
        slopes = (model.at(ends) - model.at(knots)) / (ends - knots)
        slopes[-1] = 0  # more than `high` is taken to gain nothing
        hours = len(low)
        rows = [[-self._covers * slope[:, None], eye_array(hours), None] for slope in slopes]
        rows += [[self._covers, None, None], [None, -np.ones((1, hours)), np.ones((1, 1))]]
        least = np.concatenate([*(model.at(knots) - slopes * knots), low, [-most_late]])
        costs = np.concatenate([self._costs, np.zeros(hours), [_EXCESS]])
        shifts = _cheapest(costs, block_array(rows), least)[: len(self._costs)]
        return self.covering(np.ceil(self._covers @ shifts - _ROUNDING))


def _cheapest(costs: Array, rows: csr_array, least: Array) -> Array:
    """The amounts of 0 or more, at a vertex, for which `rows @ amounts >= least`."""
    return linprog(costs, -rows, -least, method="highs-ds").x
