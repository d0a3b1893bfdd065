"""`Assignment-v0` as a simulator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from couriergym.envs.dispatch.assignment.actions import decode, encode
from couriergym.envs.dispatch.assignment.layout import (
    ACTION_CHOICES,
    OBSERVATION_BOUNDS,
    ActionParts,
    Observation,
    Rows,
    action_type,
    observation_type,
)
from couriergym.envs.dispatch.assignment.observing import Turns, make_workspace, observe
from couriergym.envs.dispatch.day_simulator import DaySimulator, ids_at
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.envs.dispatch.settings import AssignmentSettings
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.plans import PlanBatch, plan_at
from couriergym.world.days.records import RECENT_ORDERS
from couriergym.world.days.state import MAX_BATCH_BYTES, Platforms, platform_at, some_of
from couriergym.world.days.validator import is_feasible

_LACKING = (
    "an order beyond max_orders; raise that to at least {orders:,}, the orders now open",
    "a courier beyond max_couriers; raise that to at least {couriers:,}, the couriers now at work",
    f"a restaurant that none of the last {RECENT_ORDERS} orders came from",
)


class AssignmentSimulator(DaySimulator):
    """Observations and actions are records, as `layout` describes them; `masks` is empty."""

    work_per_number = 0

    def __init__(
        self,
        task: Task,
        num_worlds: int,
        scenario: Scenario,
        conditions: Conditions,
        settings: AssignmentSettings,
    ) -> None:
        super().__init__(
            task, num_worlds, 0, OBSERVATION_BOUNDS, scenario, conditions, settings.reward
        )
        orders, couriers, count = settings.max_orders or 1, settings.max_couriers or 1, num_worlds
        seen, done = observation_type(orders, couriers), action_type(orders, couriers)
        if count * (seen.itemsize + done.itemsize) > MAX_BATCH_BYTES:
            raise InputError(
                f"{count:,} observations of {orders:,} orders and {couriers:,} couriers need more "
                f"than the limit of {MAX_BATCH_BYTES >> 30} GB; lower num_envs or max_orders"
            )
        self.action_form, self.built_in = settings.action_form, np.zeros((count, 1), seen)
        self.buffers = self.buffers._replace(
            observations=self.built_in, actions=np.zeros((count, 1), done)
        )
        self.rows = Rows(
            *(np.zeros((count, n), np.int64) for n in (orders, couriers, RECENT_ORDERS))
        )
        self._turns = Turns(*(np.zeros((count, n), np.int64) for n in scenario.room[:2]))
        self._overflows = np.zeros(count, np.int64)
        self._bind()

    def _bind(self) -> None:
        orders, couriers = self.rows.orders.shape[1], self.rows.couriers.shape[1]
        room = self.scenario.room._replace(orders=max(self.scenario.room.orders, orders))
        workspace, is_taken = make_workspace(room, max(orders, couriers)), np.zeros(couriers, bool)
        observers, decoders = [], []
        for index in range(self.num_worlds):
            seen = Observation(*(self.built_in[name][index, 0] for name in Observation._fields))
            rows, turns = _row(self.rows, index), _row(self._turns, index)
            blank = self.built_in[index].view(np.uint8)
            observers += [bind(observe, self.platforms, index, blank, seen, rows, turns, workspace)]
            given = self._action(self.buffers.actions, index), seen.allowed, rows, workspace
            decoders += [bind(decode, self.platforms, self.plans, index, *given, is_taken)]
        self._observe_world = lambda index: observers[index]()
        self._decode = lambda index: decoders[index]()
        self.advance = self._stepper(slice(None))
        self._shares = [(slice(None), self.advance)]

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        commit, forbidden = (
            DaySimulator.committer(self, worlds),
            self.platforms.tallies["forbidden"],
        )

        def advance() -> int:
            too_many = self.platforms.tallies["num_open"] > self.rows.orders.shape[1]
            too_many |= self.platforms.clocks["num_on_roster"] > self.rows.couriers.shape[1]
            self._overflows += too_many & ~self.buffers.terminated
            for index in range(self.num_worlds):
                if not self._decode(index):
                    forbidden[index] += 1
            finished = commit()
            self.look(worlds)
            return finished

        return advance

    def look(self, worlds: slice) -> None:
        for index in range(self.num_worlds)[worlds]:
            self._observe_world(index)

    def restart(self, which: Array) -> None:
        self._load_days(which)
        for index in np.flatnonzero(which).tolist():
            world = slice(index, index + 1)
            self._turns.orders[index] = self._turns.couriers[index] = self._overflows[index] = 0
            self.play_to_first_tick(world)
            self.look(world)

    def scores(self) -> dict[str, Array]:
        return super().scores() | {"steps_with_hidden_rows": self._overflows.copy()}

    def row_ids(self, index: int) -> tuple[Array, Array]:
        day, couriers = self.placed[index].day, self.rows.couriers[index]
        shifts = np.where(couriers == NONE, NONE, self.platforms.couriers["shift"][index, couriers])
        return ids_at(day.orders.ids, self.rows.orders[index]), ids_at(day.couriers.ids, shifts)

    def require_plan_actions(self) -> None:
        if self.action_form != "plan":
            super().require_plan_actions()

    def plans_as_actions(self) -> Array:
        actions = np.zeros_like(self.buffers.actions)
        for index in range(self.num_worlds):
            world = slice(index, index + 1)
            if not bind(
                passes_validator, some_of(self.platforms, world), some_of(self.plans, world)
            )():
                raise self.infeasible(index)
            action, rows = self._action(actions, index), _row(self.rows, index)
            lacking = bind(encode, self.platforms, self.plans, index, action, rows)()
            if lacking != NONE:
                self.drop_plans()
                cause = _LACKING[lacking].format(
                    orders=self.platforms.tallies["num_open"][index],
                    couriers=self.platforms.clocks["num_on_roster"][index],
                )
                raise InputError(f"no action gives this plan, since it names {cause}")
        self.drop_plans()
        return actions

    def _take(self, actions: Any) -> None:
        """A dict of any of an action's parts, or just its scores, with or without a first axis."""
        self.require_started()
        if getattr(getattr(actions, "dtype", None), "names", None):
            actions = {name: actions[name] for name in actions.dtype.names}
        parts = actions if isinstance(actions, Mapping) else {"scores": actions}
        if "scores" not in parts:
            raise InputError("an action needs its scores, one for each order and courier")
        taken = np.zeros_like(self.buffers.actions)
        for name, part in parts.items():
            slots = taken[check_choice("part of an action", name, ActionParts._fields)][:, 0]
            given = _checked(name, part)
            wanted = slots.shape[1:] if self.num_worlds == 1 else slots.shape
            if given.shape not in (wanted, slots.shape, taken[name].shape):
                raise InputError(f"expected {name} of shape {wanted}, not {given.shape}")
            slots[...] = given.reshape(slots.shape)
        self.buffers.actions[...] = taken

    def _action(self, actions: Array, index: int) -> ActionParts:
        return ActionParts(*(actions[name][index, 0] for name in ActionParts._fields))

    def _changing(self) -> list[Array]:
        return [*super()._changing(), *self.rows, *self._turns, self._overflows]


def _row(batch: Any, index: int) -> Any:
    return type(batch)(*(array[index] for array in batch))


def _checked(name: str, part: Any) -> Array:
    try:
        given = np.asarray(part, np.float32 if name == "scores" else None)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, not {part!r:.80}") from None
    if name == "scores":
        if np.isnan(given).any():
            raise InputError("scores must be numbers, not NaN")
        return np.nan_to_num(given)  # an infinite score is the largest or the smallest
    if given.dtype.kind not in "biu" or ((given < 0) | (given >= ACTION_CHOICES[name])).any():
        raise InputError(f"{name} must be integers from 0 to {ACTION_CHOICES[name] - 1}")
    return given


@kernel
def passes_validator(platforms: Platforms, plans: PlanBatch) -> bool:
    return is_feasible(platform_at(platforms, 0), plan_at(plans, 0))
