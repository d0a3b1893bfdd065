"""The courier's seat as a simulator."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.courier import observations
from couriergym.envs.courier.kernels import start_worlds, step_worlds
from couriergym.envs.simulator import Simulator, Task, check_batch
from couriergym.errors import InputError, check_choice
from couriergym.world.actions import NUM_ACTIONS
from couriergym.world.compiled import Array, bind
from couriergym.world.stepwise.demand import read_script
from couriergym.world.stepwise.problem import Problem, make_worlds
from couriergym.world.stepwise.state import CHANGING, TRIP_BANDS, Worlds

_OPTIONS = ("orders", "couriers")


class CourierSimulator(Simulator):
    """Each episode plays one of `problems`, its variant. A kernel is called once for each."""

    seat = "courier"

    def __init__(self, task: Task, problems: Sequence[Problem], num_worlds: int) -> None:
        self.problems, first = problems, problems[0]
        self.tick_lengths = np.array([problem.tick for problem in problems])  # in clock units
        self.variants = make_worlds(problems, check_batch(num_worlds, first.num_couriers))
        columns = observations.columns(first, task.is_fleet)
        super().__init__(task, num_worlds, first.num_couriers, NUM_ACTIONS, columns)
        self.own_columns = observations.columns(first, is_fleet=False)
        self._contexts = [observations.make_context(each, task.is_fleet) for each in problems]
        self._script: Array | None = None
        self._starts = np.zeros(0, np.int64)
        self._restarting = np.zeros(num_worlds, bool)
        self._bind()

    @property
    def worlds(self) -> Worlds:
        """Every world's state, with the first variant's city, demand and rules."""
        return self.variants[0]

    def variant_of(self, world: int) -> int:
        return int(self.worlds.clocks["variant"][world])

    def _bind(self) -> None:
        super()._bind()
        arrays = self._kernel_buffers(), self._restarting, self._starts
        pairs = zip(self.variants, self._contexts, strict=True)
        self._start = _in_turn([bind(start_worlds, *pair, *arrays) for pair in pairs])

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        rows = {name: getattr(self.worlds, name)[worlds] for name in CHANGING}
        rows["scratch"], buffers = self.worlds.scratch.copy(), self._kernel_buffers().of(worlds)
        shares = [variant._replace(**rows) for variant in self.variants]
        contexts = [context._replace(zones=context.zones.copy()) for context in self._contexts]
        pairs = zip(shares, contexts, strict=True)
        return _in_turn([bind(step_worlds, *pair, buffers) for pair in pairs])

    def _kernel_buffers(self) -> Buffers:
        return self.buffers

    def episodes(self) -> tuple[Array, Array]:
        return self.worlds.clocks["seed"], self.worlds.clocks["episode"]

    def _use_options(self, options: Mapping[str, Any]) -> None:
        self._use_script(*self._read_options(options))

    def restart(self, which: Array) -> None:
        self._restarting[:] = which
        if (count := len(self.problems)) > 1:  # seeds in a row, and a seed's episodes, take turns
            seeds, begun = (numbers[self._restarting] for numbers in self.episodes())
            turns = (seeds % np.uint64(count)).astype(np.int64) + begun
            self.worlds.clocks["variant"][self._restarting] = turns % count
        self._start()

    def _read_options(self, options: Mapping[str, Any]) -> tuple[Array | None, Array]:
        problem, script = self.problems[0], None
        for name in options:  # other keys may be a wrapper's, but a near miss is a slip
            if difflib.get_close_matches(str(name).lower(), _OPTIONS, cutoff=0.8):
                check_choice("reset option", name, _OPTIONS)
                if len(self.problems) > 1:
                    raise InputError(f"scripted {name} need one city and demand, not variants")
        if "orders" in options:
            script = read_script(options["orders"], problem.city, problem.horizon, problem.tick)
        places = options.get("couriers", ())
        if "couriers" in options and not (
            hasattr(places, "__len__") and len(places) == self.num_agents
        ):
            raise InputError(f"couriers must list {self.num_agents} place(s), not {places!r}")
        return script, np.array([problem.city.place(place) for place in places], np.int64)

    def _use_script(self, script: Array | None, starts: Array) -> None:
        if script is self._script and len(starts) == len(self._starts):
            self._starts[:] = starts
            return
        if script is not self._script:
            variants = make_worlds(self.problems, self.num_worlds, script)
            for field in ("seed", "episode"):
                variants[0].clocks[field] = self.worlds.clocks[field]
            self.variants = variants
        self._script, self._starts = script, starts.copy()
        self._bind()

    def _reseed(self, seeds: Array) -> None:
        self.worlds.clocks["seed"] = self.worlds.clocks["random"] = seeds

    def stop_skipping(self) -> bool:
        """Have each step play one action, even a forced one. Says whether that is a change."""
        skipped = self.worlds.rules["skip_forced"].item()
        for variant in self.variants:
            variant.rules["skip_forced"] = False
        return skipped

    def chooser(
        self, choose: Any, *arguments: Any, by_variant: Sequence[Any] = ()
    ) -> Callable[[], Array]:
        """Actions for every courier from a kernel `choose(worlds, actions, *arguments)`.

        It is called for each variant, with that one's entry of `by_variant` last if there is one,
        and must pass over the worlds that are not `in_variant`.
        """
        actions = np.zeros_like(self.buffers.actions)
        bound_to: list[Worlds] = []
        calls: list[Callable[[], None]] = []

        def run() -> Array:
            nonlocal bound_to
            self.require_started()
            if bound_to is not self.variants:  # a script brings new arrays
                bound_to = self.variants
                calls[:] = (
                    bind(choose, worlds, actions, *arguments, *by_variant[index : index + 1])
                    for index, worlds in enumerate(bound_to)
                )
            for call in calls:
                call()
            return actions.copy()

        return run

    def control_variate(self) -> Array:
        """Orders beyond those that the demand's rate predicts, in one tick's deviations."""
        clocks, surplus = self.worlds.clocks, self.worlds.tallies["placed"].astype(float)
        for index, problem in enumerate(self.problems):
            own, demand = clocks["variant"] == index, problem.demand
            ticks = clocks["next_tick"][own] // problem.tick
            surplus[own] -= demand.expected_orders(ticks, problem.horizon)
            surplus[own] /= demand.order_rate**0.5 or 1
        return surplus

    def scores(self) -> dict[str, Array]:
        tallies, ticks = self.worlds.tallies, self.tick_lengths[self.worlds.clocks["variant"]]
        with np.errstate(invalid="ignore"):
            served = tallies["delivered_by_trip"] / tallies["placed_by_trip"]
            delivery_time = tallies["delivery_time"] / tallies["delivered"] / ticks
        return {
            "return": tallies["reward"].copy(),
            "deliveries": tallies["delivered"].copy(),
            "lost_orders": tallies["lost"].copy(),
            "rejections": tallies["rejections"].copy(),
            "delivery_time": delivery_time,
            "forbidden_actions": tallies["forbidden"].copy(),
            **{f"served_{band}": served[:, index] for index, band in enumerate(TRIP_BANDS)},
        }

    def _context(self) -> tuple[Array | None, Array]:
        return self._script, self._starts.copy()

    def _use_context(self, context: tuple[Array | None, Array]) -> None:
        self._use_script(*context)

    def _changing(self) -> list[Array]:
        return [*(getattr(self.worlds, name) for name in CHANGING), *self.buffers]


def _in_turn(calls: Sequence[Callable[[], Any]]) -> Callable[[], Any]:
    """One call that makes them all, and adds up the counts that they return."""
    return calls[0] if len(calls) == 1 else lambda: sum(call() or 0 for call in calls)


def courier_seat(simulator: Simulator, policy: str) -> CourierSimulator:
    """`simulator`, if `policy` has couriers to play in it."""
    if not isinstance(simulator, CourierSimulator):
        raise InputError(f"{policy} plays couriers, and {simulator.task.env_id} has no such seat")
    return simulator
