"""What the day environments share: worlds, their days, and the commit of a plan."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from couriergym.envs.buffers import ColumnBounds
from couriergym.envs.dispatch.plan import plan_error
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, inlined, kernel
from couriergym.world.day import Day, Outcome
from couriergym.world.day_summary import summarise
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.loading import load
from couriergym.world.days.outcomes import read_outcome
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.plans import PlanBatch, make_plans, plan_at
from couriergym.world.days.reseeding import reseed_world
from couriergym.world.days.snapshots import copy_platform
from couriergym.world.days.state import (
    Platform,
    Platforms,
    Truths,
    make_worlds,
    platform_at,
    some_of,
    truth_at,
)
from couriergym.world.days.ticks import next_tick
from couriergym.world.days.validator import commit, is_feasible

FORBIDDEN_MINUTES = 1.0


@inlined
def pay_out(platform: Platform, pays_delay: bool) -> float:
    """The reward since it was last called."""
    tally = platform.tally
    earned = -(tally.delay if pays_delay else tally.wait) / platform.rules.units_per_minute
    earned -= FORBIDDEN_MINUTES * tally.forbidden
    reward, tally.reward = earned - tally.reward, earned
    return reward


@kernel
def commit_and_tick(
    platforms: Platforms,
    truths: Truths,
    plans: PlanBatch,
    rewards: Array,
    elapsed: Array,
    terminated: Array,
    pays_delay: bool,
) -> int:
    """Returns how many worlds are finished, or ~index of one whose plan is infeasible."""
    for index in range(len(terminated)):
        if not is_feasible(platform_at(platforms, index), plan_at(plans, index)):
            return ~index
    finished = 0
    for index in range(len(terminated)):
        platform, truth = platform_at(platforms, index), truth_at(truths, index)
        began = platform.clock.now
        if not platform.clock.finished:
            commit(platform, truth, plan_at(plans, index))
            next_tick(platform, truth, False)
        rewards[index, 0], terminated[index] = (
            pay_out(platform, pays_delay),
            platform.clock.finished,
        )
        elapsed[index] = (platform.clock.now - began) * platform.rules.ticks_per_unit
        finished += platform.clock.finished
    return finished


@kernel
def _pay(platforms: Platforms, which: Array, rewards: Array, pays_delay: bool) -> None:
    for index in range(len(which)):
        if which[index]:
            rewards[index, 0] += pay_out(platform_at(platforms, index), pays_delay)


class _Worlds(NamedTuple):
    platforms: Platforms
    truths: Truths
    plans: PlanBatch
    placed: list[PlacedDay]  # the day in each world
    episodes: Array  # [worlds, 2]: a seed, and the days begun with it


class Couriers(Protocol):
    """The policy that answers for a batch's couriers, where they are not obedient."""

    def restart(self, which: Array) -> None: ...

    def play_tick(self, which: Array) -> None:
        """Commit those worlds' plans, and play on to their next tick."""

    def changing(self) -> list[Array]: ...


def ids_at(ids: Array, rows: Array) -> Array:
    found = ids[rows]
    found[rows == NONE] = None
    return found


class DaySimulator(Simulator):
    """Besides taking actions, it takes plans: write them in `plans`, and call a `committer`."""

    seat = "dispatcher"
    watches_steps = False  # a user's function, or the couriers' policy, is called at each
    couriers: Couriers | None = None

    def __init__(
        self,
        task: Task,
        num_worlds: int,
        num_actions: int,
        columns: ColumnBounds,
        scenario: Scenario,
        conditions: Conditions,
        reward: str,
        num_agents: int = 1,
        host: "DaySimulator | None" = None,  # another seat, whose worlds these are
    ) -> None:
        super().__init__(task, num_worlds, num_agents, num_actions, columns)
        self.scenario, self.conditions, self.pays_delay = scenario, conditions, reward == "delay"
        self.built_in = self.buffers.observations  # there, a user's own may take their place
        if host is None:
            ground, count, room = scenario.ground, self.num_worlds, scenario.room
            worlds = make_worlds(count, room, ground.street_times, ground.num_layers)
            self._shared = _Worlds(*worlds, make_plans(count, room), [], np.zeros((count, 2), "u8"))
        else:
            self._shared = host._shared
        self.platforms, self.truths, self.plans, self.placed, self._episodes = self._shared

    def seat_couriers(self, couriers: Couriers) -> None:
        self.couriers, self.watches_steps, self.work_per_number = couriers, True, 0
        self._bind()

    def snapshot(self, index: int = 0) -> Snapshot:
        """What a world's platform knows now."""
        return Snapshot(copy_platform(self.platforms, index), self.placed[index])

    def committer(self, worlds: slice = slice(None)) -> Callable[[], int]:
        """A function that commits those worlds' plans and plays on to their next tick.

        It returns how many of them are finished, and observes nothing: a plan needs no observation.
        """
        if self.couriers is not None:
            return functools.partial(self._commit_and_ask, self.couriers, worlds)
        batches = (some_of(batch, worlds) for batch in (self.platforms, self.truths, self.plans))
        buffers, first = self.buffers.of(worlds), worlds.start or 0
        outputs = buffers.rewards, buffers.elapsed, buffers.terminated
        run = bind(commit_and_tick, *batches, *outputs, self.pays_delay)

        def commit_plans() -> int:
            if (finished := run()) < 0:
                raise self.infeasible(first + ~finished)
            return finished

        return commit_plans

    def _commit_and_ask(self, couriers: Couriers, worlds: slice) -> int:
        which, began = np.zeros(self.num_worlds, bool), self.platforms.clocks["now"].copy()
        which[worlds], self.buffers.rewards[worlds], self.buffers.elapsed[worlds] = True, 0, 0
        couriers.play_tick(which)
        return self.settle(which, began)

    def settle(self, which: Array, began: Array) -> int:
        """Add to a step what those worlds have played since the times `began`."""
        platforms, buffers = self.platforms, self.buffers
        bind(_pay, platforms, which, buffers.rewards, self.pays_delay)()
        buffers.terminated[which] = platforms.clocks["finished"][which]
        ticks = (platforms.clocks["now"] - began) * platforms.rules["ticks_per_unit"]
        buffers.elapsed[which] += ticks[which]
        return int(buffers.terminated[which].sum())

    def infeasible(self, index: int) -> InputError:
        """Drops every plan, and says what is wrong with that world's."""
        self.drop_plans()
        return plan_error(self.platforms, index, self.plans.headers[index], self.placed[index].day)

    def drop_plans(self) -> None:
        self.plans.headers["num_routes"] = self.plans.headers["num_instructions"] = 0

    def play_to_first_tick(self, world: slice) -> None:
        """Its cost so far is paid with the first step, which even a finished day takes."""
        DaySimulator.committer(self, world)()
        self.platforms.tallies["reward"][world] = self.buffers.rewards[world] = 0
        self.buffers.elapsed[world] = self.buffers.terminated[world] = 0

    @abstractmethod
    def look(self, worlds: slice) -> None:
        """Bring the built-in observations up to date after a commit."""

    @abstractmethod
    def row_ids(self, index: int) -> tuple[Array, Array]:
        """The orders and couriers that a world's observation describes; None for padding."""

    def require_plan_actions(self) -> None:
        """Raise `InputError` unless an action can express a whole plan."""
        raise InputError(
            f"a dispatcher's plans cannot be put as actions of {self.task.env_id} with these "
            'settings; use Assignment-v0, with action_form="plan"'
        )

    def plans_as_actions(self) -> Array:
        """Turn `plans` into the actions that do the same, and drop them."""
        raise NotImplementedError

    def episodes(self) -> tuple[Array, Array]:
        return self._episodes[:, 0], self._episodes[:, 1]

    def _use_options(self, options: Mapping[str, Any]) -> None:
        if "orders" in options or "couriers" in options:
            raise InputError(
                f"{self.task.env_id} takes scripted orders as its scenario: a Day or a folder"
            )

    def _load_days(self, which: Array) -> None:
        for index in np.flatnonzero(which).tolist():
            self.plans.headers[index] = 0
            seed, episode = self._episodes[index].tolist()
            self._episodes[index, 1] += np.uint64(1)
            placed = self.scenario.day(seed, episode)
            self.placed[index : index + 1] = [placed]
            load(self.platforms, self.truths, index, placed, self.conditions, [seed, episode])
        if self.couriers is not None:
            self.couriers.restart(which)

    def _reseed(self, seeds: Array) -> None:
        self._episodes[:, 0] = seeds
        for index in np.flatnonzero(~self.platforms.clocks["finished"]).tolist():
            seed, clock, placed = (
                int(seeds[index]),
                self.platforms.clocks[index],
                self.placed[index],
            )
            kept, now = int(clock["num_orders"]), clock["now"] * placed.unit
            placed = self.placed[index] = self.scenario.continued(placed, kept, now, seed)
            reseed_world(self.platforms, self.truths, index, placed, self.conditions, [seed, 0])

    def scores(self) -> dict[str, Array]:
        tallies, rules = self.platforms.tallies, self.platforms.rules
        minute = np.maximum(rules["units_per_minute"], 1e-9)
        delivered, lost, waited = tallies["delivered"], tallies["lost"], tallies["delivery_time"]
        penalised = waited - tallies["overrun"] + lost * rules["longest_wait"]
        with np.errstate(invalid="ignore"):
            scores = {
                "return": tallies["reward"].copy(),
                "deliveries": delivered.copy(),
                "lost_orders": lost.copy(),
                "rejections": tallies["refusals"].copy(),
                "click_to_door": waited / minute / delivered,
                "penalised_click_to_door": penalised / minute / (delivered + lost),
                "served_on_time": tallies["on_time"] / (delivered + lost),
                "forbidden_actions": tallies["forbidden"].copy(),
            }
            if self.conditions.decline_rate or self.couriers is not None:
                scores["share_declined"] = tallies["declines"] / tallies["offers"]
        return scores

    def outcome(self, index: int = 0) -> tuple[Day, Outcome, Array]:
        """A finished world's day, what came of it, and each order's quickest trip in seconds."""
        if not self.buffers.terminated[index]:
            raise InputError("the day is not over yet")
        return read_outcome(self.platforms, self.truths, index, self.placed[index])

    def summarised(self, index: int) -> tuple[Day, Outcome, dict[str, float]]:
        """A finished world's day, its outcome, and their summary."""
        day, outcome, trips = self.outcome(index)
        may_decline = self.conditions.decline_rate or self.truths.shifts["has_policy"][index].any()
        is_uncertain = self.platforms.rules["uncertain"][index] or may_decline
        return day, outcome, summarise(day, outcome, trips, bool(is_uncertain))

    def _changing(self) -> list[Array]:
        theirs = [] if self.couriers is None else self.couriers.changing()
        return [*self.platforms[1:-3], *self.truths, self._episodes, *self.buffers, *theirs]

    def _context(self) -> tuple[PlacedDay, ...]:
        return tuple(self.placed)

    def _use_context(self, context: tuple[PlacedDay, ...]) -> None:
        self.placed[:] = context
