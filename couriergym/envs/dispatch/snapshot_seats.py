"""The day environments on a copy of a snapshot's platform: a tick's steps, with no world behind."""

import copy
from abc import abstractmethod

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.dispatch.assignment.observing import Turns
from couriergym.envs.dispatch.candidates import observe
from couriergym.envs.dispatch.custom_functions import (
    CustomAssignmentSimulator,
    CustomDispatchSimulator,
)
from couriergym.envs.dispatch.day_simulator import DaySimulator, ids_at
from couriergym.envs.dispatch.plan import Plan, plan_with_ids
from couriergym.envs.dispatch.simulator import decide_order, next_in_hand
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.envs.policy import Policy
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.days.courier_arrays import make_courier_arrays
from couriergym.world.days.plans import PlanBatch, make_plans, plan_at
from couriergym.world.days.records import Stage
from couriergym.world.days.snapshots import copy_platform, room_of
from couriergym.world.days.state import Platforms, Truths, platform_at, truth_at

# What an environment keeps between ticks and a snapshot lacks: times, by the kind and id of a row.
Memory = dict[tuple[str, str], int]


class SnapshotSeat(DaySimulator):
    _shown: Snapshot | None = None  # until then it is the environment itself

    @abstractmethod
    def ask(self, policy: Policy, snapshot: Snapshot, memory: Memory) -> tuple[Plan, Memory]:
        """What the policy's actions at this tick come to, and the memory for the next."""

    def snapshot(self, index: int = 0) -> Snapshot:
        if self._shown is None:
            return super().snapshot(index)
        return self._shown.with_platform(copy_platform(self.platforms, 0))

    def _show(self, snapshot: Snapshot) -> None:
        self._shown, self.started = snapshot, True
        self.platforms = copy_platform(snapshot.platforms, 0)
        self.plans = make_plans(1, room_of(self.platforms))


class DispatchSeat(SnapshotSeat, CustomDispatchSimulator):
    """It remembers when a postponed order was expected, which the policy observes."""

    def ask(self, policy: Policy, snapshot: Snapshot, memory: Memory) -> tuple[Plan, Memory]:
        if snapshot.platforms.clocks["num_waiting"][0] == 0:
            return Plan(), {}
        self._show(snapshot)
        orders, couriers, ids = (
            self.platforms.orders[0],
            self.platforms.couriers[0],
            snapshot.order_ids,
        )
        waiting, expected = np.flatnonzero(orders["stage"] == Stage.WAITING), orders["expected_at"]
        expected[waiting] = [memory.get(("order", ids[slot]), expected[slot]) for slot in waiting]
        self.questions["order"], arrays = NONE, make_courier_arrays(1, len(couriers))[0]
        own = self.questions, arrays, self.candidates[0], self._ranked[0]
        buffers = self.buffers._replace(observations=self.built_in)
        next_question = bind(_next_question, self.platforms, self.truths, self.plans, *own, buffers)
        while next_question():
            self._observe()
            self._take(policy.act(self.buffers.observations, self.buffers.masks))
        stages = orders["stage"][waiting]
        longer = np.flatnonzero(couriers["num_stops"] != snapshot.couriers["num_stops"])
        plan = Plan(
            routes={snapshot.courier_ids[row]: snapshot.stops_of(couriers[row]) for row in longer},
            refuse=tuple(ids[waiting[stages == Stage.LOST]]),
        )
        return plan, {("order", ids[at]): expected[at] for at in waiting[stages == Stage.WAITING]}

    def row_ids(self, index: int) -> tuple[Array, Array]:
        if self._shown is None:
            return super().row_ids(index)
        listed = ids_at(self._shown.courier_ids, self.candidates["courier"][0])
        return self._shown.order_ids[self.questions["order"]], listed


class AssignmentSeat(SnapshotSeat, CustomAssignmentSimulator):
    """It remembers when each row was last shown, so that those past the padding get their turn."""

    def ask(self, policy: Policy, snapshot: Snapshot, memory: Memory) -> tuple[Plan, Memory]:
        self._show(snapshot)
        names = [("order", name) for name in snapshot.order_ids]
        names += [("courier", name) for name in snapshot.courier_ids]
        shown_at = np.array([[memory.get(name, 0) for name in names]], np.int64)
        self._turns = Turns(*np.hsplit(shown_at, [len(snapshot.order_ids)]))
        self.scenario = copy.copy(self.scenario)
        self.scenario.room = room_of(self.platforms)
        self._bind()
        self.look(slice(None))
        self._observe()
        self._take(policy.act(self.buffers.observations, self.buffers.masks))
        self._decode(0)
        return plan_with_ids(snapshot, self.plans), dict(
            zip(names, shown_at[0].tolist(), strict=True)
        )

    def row_ids(self, index: int) -> tuple[Array, Array]:
        if self._shown is None:
            return super().row_ids(index)
        # With a last entry, for the padding's NONE to pick.
        orders, couriers = (
            np.append(ids, np.array([None]))
            for ids in (self._shown.order_ids, self._shown.courier_ids)
        )
        return orders[self.rows.orders[0]], couriers[self.rows.couriers[0]]


@kernel
def _next_question(
    platforms: Platforms,
    truths: Truths,
    plans: PlanBatch,
    questions: Array,
    arrays: Array,
    listed: Array,
    ranked: Array,
    buffers: Buffers,
) -> bool:
    """Act on the order in hand, if any. Returns whether there is another at this tick."""
    platform, question = platform_at(platforms, 0), questions[0]
    slot, is_shown = platform.clock.first_open, question.order != NONE
    if is_shown:  # neither an assignment nor a refusal reads the truth
        action, truth = buffers.actions[0, 0], truth_at(truths, 0)
        decide_order(platform, truth, plan_at(plans, 0), question, arrays, listed, action)
        slot = platform.orders[question.order].next
    slot = next_in_hand(platform, slot, is_shown, arrays, listed, ranked)
    question.order, question.asked_at = slot, platform.clock.now
    observe(platform, slot, listed, buffers.observations[0, 0], buffers.masks[0, 0])
    return slot != NONE
