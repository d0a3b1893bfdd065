"""The dispatcher's seat as a simulator: one decision about one order at a time."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.dispatch import candidates
from couriergym.envs.dispatch.candidates import (
    CANDIDATE,
    cheapest_cost,
    list_candidates,
    observe,
    pin_queue_end,
)
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, inlined, kernel
from couriergym.world.day import Day, Outcome
from couriergym.world.day_summary import UNDELIVERED_MINUTES
from couriergym.world.days import loading
from couriergym.world.days.courier_arrays import RANKED, make_boards
from couriergym.world.days.insertions import insert
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.routes import expect
from couriergym.world.days.state import Days, DayWorld, day_at
from couriergym.world.days.ticks import lose, next_tick

if TYPE_CHECKING:
    from couriergym.envs.dispatch.task import DispatchTask

FORBIDDEN_MINUTES = 1.0
# The `delay` reward takes two deposits, and returns them when the order is next planned. They
# change no total, but let a short-sighted learner feel what comes later: an assignment pays this
# share of the courier's time, and a postponement pays the best assignment plus the order's age.
_WORK_DEPOSIT = 0.3


@inlined
def _decide(world: DayWorld, board: Array, listed: Array, action: int) -> None:
    slot, postpone = world.clock.in_hand, len(listed)
    if slot == NONE or world.clock.wakes_every_tick:  # a planner's changes outdate the list
        world.tally.forbidden += action != postpone
        return
    order = world.orders[slot]
    if action < postpone and listed[action].courier != NONE:
        chosen = listed[action]
        insert(world, chosen.courier, slot, chosen.pick_up, chosen.drop_off)
        pin_queue_end(world, board, chosen.courier)
        deposit = int(_WORK_DEPOSIT * chosen.added_work / order.weight)
        expect(world, order, order.expected_at + deposit)
    elif action > postpone:
        world.tally.rejections += 1
        lose(world, slot)
    else:
        world.tally.forbidden += action != postpone
        cost = int(cheapest_cost(listed, _WORK_DEPOSIT) / order.weight)
        expect(world, order, world.clock.now + world.rules.tick + cost)


@inlined
def _find_next_order(world: DayWorld, board: Array, listed: Array, ranked: Array) -> None:
    """The next waiting order that someone could take, or for a planner the next tick."""
    clock = world.clock
    slot = NONE if clock.in_hand == NONE else world.orders[clock.in_hand].next
    clock.in_hand = NONE
    if clock.wakes_every_tick and not clock.finished:
        next_tick(world)
        return
    is_pinned = True  # whether the board shows this tick's roster
    while not clock.finished:
        while slot != NONE and clock.num_waiting > 0:
            if world.orders[slot].status == OrderStatus.WAITING:
                for position in range(0 if is_pinned else clock.num_on_roster):
                    pin_queue_end(world, board, world.roster[position])
                is_pinned = True
                if list_candidates(world, board, slot, listed, ranked):
                    clock.in_hand = slot
                    return
            slot = world.orders[slot].next
        next_tick(world)
        slot, is_pinned = clock.first_open, False


@kernel
def _step(
    days: Days,
    boards: Array,
    listed: Array,
    ranked: Array,
    buffers: Buffers,
    which: Array,
    pays_delay: bool,
) -> int:
    """Steps every world or, if any is marked in `which`, finds those their first decision."""
    starting = False
    for index in range(len(which)):
        starting |= which[index]
    finished = 0
    for index in range(len(which)):
        if starting and not which[index]:
            continue
        world = day_at(days, index)
        clock, tally, rules = world.clock, world.tally, world.rules
        began = clock.now
        if not (starting or buffers.terminated[index]):
            _decide(world, boards[index], listed[index], buffers.actions[index, 0])
        _find_next_order(world, boards[index], listed[index], ranked[index])
        if starting:
            buffers.terminated[index] = False  # even a day with nothing to decide takes one step
        else:
            earned = -(tally.delay if pays_delay else tally.wait) / rules.units_per_minute
            earned -= FORBIDDEN_MINUTES * tally.forbidden
            buffers.rewards[index, 0], tally.reward = earned - tally.reward, earned
            buffers.elapsed[index] = (clock.now - began) * rules.ticks_per_unit
            buffers.terminated[index] = clock.finished
            finished += clock.finished
        observe(world, listed[index], buffers.observations[index, 0], buffers.masks[index, 0])
    return finished


class DispatchSimulator(Simulator):
    """Actions: the candidates by rank, then postpone, then refuse."""

    task: "DispatchTask"
    seat = "dispatcher"
    work_per_number = 10

    def __init__(self, task: "DispatchTask", num_worlds: int) -> None:
        count, city = task.num_candidates, task.scenario.ground.city
        super().__init__(task, num_worlds, 1, count + 2, candidates.columns(count))
        self.postpone, self.refuse = count, count + 1
        network = None if city is None else city.network
        self.days = loading.make_days(self.num_worlds, task.scenario.room, network)
        self.candidates = np.zeros((num_worlds, count), CANDIDATE)
        self._boards = make_boards(self.num_worlds, task.scenario.room.shifts)
        self._ranked = np.zeros((num_worlds, count), RANKED)  # scratch
        self.placed: list[PlacedDay] = []  # the day in each world
        self._episodes = np.zeros((num_worlds, 2), np.uint64)  # a seed, and the days begun with it
        self._starting = np.zeros(num_worlds, bool)
        self._bind()

    def _bind(self) -> None:
        super()._bind()
        self._start = self._stepper(slice(None))

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        days = Days._make([self.days.network, *(array[worlds] for array in self.days[1:])])
        listing = self._boards[worlds], self.candidates[worlds], self._ranked[worlds]
        buffers, which = self.buffers.of(worlds), self._starting[worlds]
        return bind(_step, days, *listing, buffers, which, self.task.reward == "delay")

    def episodes(self) -> tuple[Array, Array]:
        return self._episodes[:, 0], self._episodes[:, 1]

    def _use_options(self, options: Mapping[str, Any]) -> None:
        if "orders" in options or "couriers" in options:
            raise InputError("Dispatch-v0 takes scripted orders as its scenario: a Day or a folder")

    def restart(self, which: Array) -> None:
        for index in np.flatnonzero(which).tolist():
            seed, episode = self._episodes[index].tolist()
            self._episodes[index, 1] += np.uint64(1)
            self.placed[index : index + 1] = [self.task.scenario.day(seed, episode)]
            noise = [seed, episode, 1]
            loading.load(self.days, index, self.placed[index], self.task.conditions, noise)
        if which.any():
            self._starting[:] = which
            self._start()
            self._starting[:] = False

    def _reseed(self, seeds: Array) -> None:
        self._episodes[:, 0] = seeds
        for index in np.flatnonzero(~self.days.clocks["finished"]).tolist():
            seed, placed = int(seeds[index]), self.placed[index]
            kept, now = self.days.tallies["placed"][index], self.days.clocks["now"][index]
            placed = self.task.scenario.continued(placed, kept, now * placed.unit, seed)
            loading.load_orders(self.days, index, placed, self.task.conditions, [seed, 0, 1], kept)
            self.placed[index] = placed

    def scores(self) -> dict[str, Array]:
        tallies = self.days.tallies
        minutes = tallies["delivery_time"] / np.maximum(self.days.rules["units_per_minute"], 1e-9)
        delivered, lost = tallies["delivered"], tallies["lost"]
        with np.errstate(invalid="ignore"):
            return {
                "return": tallies["reward"].copy(),
                "deliveries": delivered.copy(),
                "lost_orders": lost.copy(),
                "rejections": tallies["rejections"].copy(),
                "click_to_door": minutes / delivered,
                "penalised_click_to_door": (minutes + lost * UNDELIVERED_MINUTES)
                / (delivered + lost),
                "served_on_time": tallies["on_time"] / (delivered + lost),
                "forbidden_actions": tallies["forbidden"].copy(),
            }

    def outcome(self, index: int = 0) -> tuple[Day, Outcome, Array]:
        """A finished world's day, what came of it, and each order's trip in seconds."""
        if not self.buffers.terminated[index]:
            raise InputError("the day is not over yet")
        return loading.read_outcome(self.days, index, self.placed[index])

    def _changing(self) -> list[Array]:
        return [*self.days[1:], self._boards, self.candidates, self._episodes, *self.buffers]

    def _context(self) -> tuple[PlacedDay, ...]:
        return tuple(self.placed)

    def _use_context(self, context: tuple[PlacedDay, ...]) -> None:
        self.placed = list(context)
