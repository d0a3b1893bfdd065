"""What a user's observation and reward functions are given.

Every array is read-only, and has or broadcasts to the shape [worlds, couriers].
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from couriergym.envs.user_functions import read_only
from couriergym.errors import check_choice
from couriergym.world.actions import Action, CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.stepwise.problem import Problem


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class BatchState(Mapping[str, Array]):
    """A batch of worlds at one moment. `state[name]` is a built-in observation column."""

    _positions: dict[str, int]
    _problems: Sequence[Problem]
    _tick_lengths: Array  # by variant, in clock units
    _observations: Array
    _now: Array
    variant: Array  # each world's index in the `variants` setting
    couriers: Array  # records [worlds, couriers]
    orders: Array  # records [worlds, slots]

    def __getitem__(self, name: str) -> Array:
        if name not in self._positions:
            check_choice("built-in column", name, self._positions)
        return self._observations[..., self._positions[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def ticks(self) -> Array:
        """The time since the episode began."""
        return self._now[:, None] / self._tick_lengths[self.variant]

    @property
    def ticks_left(self) -> Array:
        return self._problems[0].horizon - self.ticks

    @property
    def order_rate(self) -> Array:
        """Orders per tick in each world now, by its variant and demand profile."""
        ticks, rates = self.ticks.astype(np.int64), np.zeros(self.variant.shape)
        for index, problem in enumerate(self._problems):
            own = self.variant == index
            rates[own] = problem.demand.rate_at(ticks[own], problem.horizon)
        return rates

    @property
    def order_age(self) -> Array:
        """Ticks since each courier's order or offer was placed; 0 when it has none."""
        slots = self.couriers["order"]
        placed_at = np.take_along_axis(self.orders["placed_at"], slots, axis=1)
        return (self._now[:, None] - placed_at) * (slots != NONE) / self._tick_lengths[self.variant]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One action by every courier in a batch of worlds, and what came of it."""

    before: BatchState
    after: BatchState
    actions: Array
    rewards: Array  # by the reward table
    elapsed: Array  # in ticks
    lost: Array  # how many orders lapsed in each world

    @cached_property
    def forbidden(self) -> Array:
        return read_only((self.before.couriers["allowed"] >> self.actions) & 1 == 0)

    @property
    def rejected(self) -> Array:
        return (self.actions == Action.REJECT) & ~self.forbidden

    @property
    def accepted(self) -> Array:
        offered = self.before.couriers["status"] == CourierStatus.OFFERED
        return offered & (self.after.couriers["status"] > CourierStatus.OFFERED)

    @property
    def picked_up(self) -> Array:
        carrying = self.after.couriers["status"] == CourierStatus.CARRYING
        return carrying & (self.before.couriers["status"] != CourierStatus.CARRYING)

    @property
    def delivered(self) -> Array:
        return (self.actions == Action.DROP_OFF) & ~self.forbidden
