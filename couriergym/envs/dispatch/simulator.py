"""`Dispatch-v0` as a simulator: one decision about one order at a time."""

from collections.abc import Callable

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.dispatch import candidates
from couriergym.envs.dispatch.candidates import (
    CANDIDATE,
    cheapest_cost,
    list_candidates,
    observe,
    show_queue_end,
)
from couriergym.envs.dispatch.day_simulator import DaySimulator, ids_at, pay_out
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.envs.dispatch.settings import DaySettings
from couriergym.envs.simulator import Task
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, bind, inlined, kernel, record
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.courier_arrays import RANKED, make_courier_arrays
from couriergym.world.days.plans import (
    Instruction,
    PlanArrays,
    PlanBatch,
    clear,
    insert_at,
    instruct,
    plan_at,
)
from couriergym.world.days.queues import expect
from couriergym.world.days.records import Stage
from couriergym.world.days.state import (
    Platform,
    Platforms,
    Truth,
    Truths,
    platform_at,
    some_of,
    truth_at,
)
from couriergym.world.days.ticks import next_tick
from couriergym.world.days.validator import commit, is_feasible

# The `delay` reward is shaped by two charges that are paid back when the order is next planned.
# They change no total, but let a short-sighted learner feel what comes later: an assignment pays
# this share of the courier's time, and a postponement the best assignment plus the order's age.
_WORK_PRICE = 0.3
QUESTION = record(order=np.int32, asked_at=np.int64)  # NONE when no order is in hand


@inlined
def decide_order(
    platform: Platform,
    truth: Truth,
    plan: PlanArrays,
    question: Record,
    arrays: Array,
    listed: Array,
    action: int,
) -> None:
    slot, postpone = question.order, len(listed)
    if slot == NONE or question.asked_at != platform.clock.now:  # or a dispatcher has played since
        platform.tally.forbidden += action != postpone
        question.order = NONE
        return
    order = platform.orders[slot]
    if action < postpone and listed[action].courier != NONE:
        chosen = listed[action]
        insert_at(platform, plan, chosen.courier, slot, chosen.pick_up, chosen.drop_off)
    elif action > postpone:
        instruct(plan, Instruction.REFUSE, slot, NONE)
    else:
        platform.tally.forbidden += action != postpone
        cost = int(cheapest_cost(listed, _WORK_PRICE) / order.weight)
        expect(platform, order, platform.clock.now + platform.rules.tick + cost)
        return
    if is_feasible(platform, plan):
        commit(platform, truth, plan)
    clear(plan)
    if order.stage == Stage.ASSIGNED:
        show_queue_end(platform, arrays, order.courier)
        charge = int(_WORK_PRICE * listed[action].added_work / order.weight)
        expect(platform, order, order.expected_at + charge)


@inlined
def next_in_hand(
    platform: Platform, slot: int, is_shown: bool, arrays: Array, listed: Array, ranked: Array
) -> int:
    """From `slot` on, the first waiting order that someone could take, or NONE."""
    while slot != NONE and platform.clock.num_waiting > 0:
        if platform.orders[slot].stage == Stage.WAITING:
            for position in range(0 if is_shown else platform.clock.num_on_roster):
                show_queue_end(platform, arrays, platform.roster[position])
            is_shown = True  # the arrays hold this tick's roster
            if list_candidates(platform, arrays, slot, listed, ranked):
                return slot
        slot = platform.orders[slot].next
    return NONE


@kernel
def _step(
    platforms: Platforms,
    truths: Truths,
    plans: PlanBatch,
    questions: Array,
    courier_arrays: Array,
    listings: Array,
    ranked: Array,
    buffers: Buffers,
    which: Array,
    pays_delay: bool,
    stops_at_ticks: bool,
) -> int:
    """Steps every world or, if any is marked in `which`, finds those their first decision."""
    starting = False
    for index in range(len(which)):
        starting |= which[index]
    finished = 0
    for index in range(len(which)):
        if starting and not which[index]:
            continue
        platform, truth = platform_at(platforms, index), truth_at(truths, index)
        question, arrays, listed = questions[index], courier_arrays[index], listings[index]
        clock, began, slot = platform.clock, platform.clock.now, NONE
        if starting:
            slot = clock.first_open
        elif not buffers.terminated[index]:
            action = buffers.actions[index, 0]
            decide_order(platform, truth, plan_at(plans, index), question, arrays, listed, action)
            slot = NONE if question.order == NONE else platform.orders[question.order].next
        is_shown = not starting
        while not clock.finished:
            slot = next_in_hand(platform, slot, is_shown, arrays, listed, ranked[index])
            if slot != NONE or stops_at_ticks:
                break
            next_tick(platform, truth, True)
            slot, is_shown = clock.first_open, False
        question.order, question.asked_at = slot, clock.now
        if starting:
            buffers.terminated[index] = False  # even a day with nothing to decide takes one step
        else:
            buffers.rewards[index, 0] = pay_out(platform, pays_delay)
            buffers.elapsed[index] = (clock.now - began) * platform.rules.ticks_per_unit
            buffers.terminated[index] = clock.finished
            finished += clock.finished
        observe(platform, slot, listed, buffers.observations[index, 0], buffers.masks[index, 0])
    return finished


class DispatchSimulator(DaySimulator):
    """Actions: the candidates by rank, then postpone, then refuse."""

    work_per_number = 10
    stops_at_ticks = False  # with no order in hand, for whoever plays the couriers

    def __init__(
        self,
        task: Task,
        num_worlds: int,
        scenario: Scenario,
        conditions: Conditions,
        settings: DaySettings,
    ) -> None:
        count = settings.num_candidates
        columns = candidates.columns(count)
        super().__init__(
            task, num_worlds, count + 2, columns, scenario, conditions, settings.reward
        )
        self.postpone, self.refuse = count, count + 1
        self.questions = np.zeros(num_worlds, QUESTION)
        self.candidates = np.zeros((num_worlds, count), CANDIDATE)
        self._arrays = make_courier_arrays(num_worlds, scenario.room.shifts)
        self._ranked = np.zeros((num_worlds, count), RANKED)  # scratch
        self._starting = np.zeros(num_worlds, bool)
        self._bind()

    def stop_at_ticks(self) -> None:
        self.stops_at_ticks, self.work_per_number = True, 0
        self._bind()

    def _bind(self) -> None:
        super()._bind()
        self._start = self._decider(slice(None))

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        decide = self._decider(worlds)
        if self.couriers is None:
            return decide

        def advance() -> int:
            decide()
            everywhere, began = np.ones(self.num_worlds, bool), self.platforms.clocks["now"].copy()
            self._play_to_orders(everywhere)
            return self.settle(everywhere, began)

        return advance

    def _decider(self, worlds: slice) -> Callable[[], int]:
        batches = (some_of(batch, worlds) for batch in (self.platforms, self.truths, self.plans))
        own = self.questions, self._arrays, self.candidates, self._ranked
        buffers = self.buffers._replace(observations=self.built_in).of(worlds)
        rows = (array[worlds] for array in own)
        flags = self.pays_delay, self.stops_at_ticks or self.couriers is not None
        return bind(_step, *batches, *rows, buffers, self._starting[worlds], *flags)

    def restart(self, which: Array) -> None:
        self._load_days(which)
        self.find_orders(which)
        self._play_to_orders(which)

    @property
    def is_waiting(self) -> Array:
        """The worlds that have no order in hand, and a day still to play."""
        return (self.questions["order"] == NONE) & ~self.platforms.clocks["finished"]

    def _play_to_orders(self, which: Array) -> None:
        while self.couriers is not None and (which := which & self.is_waiting).any():
            self.couriers.play_tick(which)
            self.find_orders(which)

    def find_orders(self, which: Array) -> None:
        """Those worlds have come to a new tick."""
        if which.any():
            self._starting[:] = which
            self._start()
            self._starting[:] = False

    def look(self, worlds: slice) -> None:
        """A dispatcher's plan leaves no order in hand."""
        self.built_in[worlds], self.questions["order"][worlds] = 0, NONE

    def row_ids(self, index: int) -> tuple[Array, Array]:
        day, slot = self.placed[index].day, self.questions["order"][index : index + 1]
        listed = self.candidates["courier"][index]
        shifts = self.platforms.couriers["shift"][index, listed]
        return (
            ids_at(day.orders.ids, slot),
            ids_at(day.couriers.ids, np.where((listed == NONE) | (slot == NONE), NONE, shifts)),
        )

    def _changing(self) -> list[Array]:
        return [*super()._changing(), self.questions, self._arrays, self.candidates]
