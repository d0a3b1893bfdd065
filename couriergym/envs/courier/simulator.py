"""The courier's seat as a simulator."""

import difflib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.courier import observations
from couriergym.envs.courier.observations import Sight, observe
from couriergym.envs.simulator import Simulator, check_batch
from couriergym.errors import InputError, check_choice
from couriergym.world.actions import NUM_ACTIONS
from couriergym.world.city import CityKind
from couriergym.world.compiled import Array, bind, inlined, kernel
from couriergym.world.stepwise import episode
from couriergym.world.stepwise.demand import read_script
from couriergym.world.stepwise.state import CHANGING, TRIP_BANDS, Worlds, world_at

if TYPE_CHECKING:
    from couriergym.envs.courier.tasks import CourierTask

_OPTIONS = ("orders", "couriers")
_WORLDS_READ_AHEAD = 32


@kernel
def _step(worlds: Worlds, sight: Sight, buffers: Buffers) -> int:
    # The same call twice, so that the compiler can strip fleets and roads out of one copy.
    is_lone = worlds.couriers.shape[1] == 1 and len(sight.zones) == 0
    if is_lone and worlds.network.kind == CityKind.GRID:
        return _step_each(worlds, sight, buffers)
    return _step_each(worlds, sight, buffers)


@inlined
def _step_each(worlds: Worlds, sight: Sight, buffers: Buffers) -> int:
    actions, finished = buffers.actions, 0
    for index in range(len(actions)):
        if index % _WORLDS_READ_AHEAD == 0:
            _read_ahead(worlds, index)
        world = world_at(worlds, index)
        if world.clock.finished:
            buffers.elapsed[index] = 0.0
            for courier in range(actions.shape[1]):
                buffers.rewards[index, courier] = 0.0
        else:
            buffers.elapsed[index] = episode.step(world, actions[index], buffers.rewards[index])
            buffers.truncated[index] = world.clock.finished
            observe(world, sight, buffers.observations[index], buffers.masks[index])
        finished += world.clock.finished
    return finished


@inlined
def _read_ahead(worlds: Worlds, first: int) -> None:
    """Fetches the next worlds' first orders into the cache together, not one wait at a time."""
    for index in range(first, min(first + _WORLDS_READ_AHEAD, len(worlds.orders))):
        worlds.scratch[0].time += worlds.orders[index, 0].trip + worlds.orders[index, 2].trip


@kernel
def _start(worlds: Worlds, sight: Sight, buffers: Buffers, which: Array, starts: Array) -> None:
    for index in range(len(which)):
        if which[index]:
            world = world_at(worlds, index)
            episode.start(world, starts)
            buffers.truncated[index] = False
            observe(world, sight, buffers.observations[index], buffers.masks[index])


class CourierSimulator(Simulator):
    task: "CourierTask"
    seat = "courier"

    def __init__(self, task: "CourierTask", num_worlds: int) -> None:
        self.setting = setting = task.setting
        self.worlds = setting.make_worlds(check_batch(num_worlds, setting.num_couriers))
        columns = observations.columns(setting, task.is_fleet)
        super().__init__(task, num_worlds, setting.num_couriers, NUM_ACTIONS, columns)
        self.own_columns = observations.columns(setting, is_fleet=False)
        self._sight = observations.make_sight(setting, task.is_fleet)
        self._script: Array | None = None
        self._starts = np.zeros(0, np.int64)
        self._restarting = np.zeros(num_worlds, bool)
        self._bind()

    def _bind(self) -> None:
        super()._bind()
        arrays = self.worlds, self._sight, self._kernel_buffers()
        self._start = bind(_start, *arrays, self._restarting, self._starts)

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        rows = {name: getattr(self.worlds, name)[worlds] for name in CHANGING}
        share = self.worlds._replace(**rows, scratch=self.worlds.scratch.copy())
        sight = self._sight._replace(zones=self._sight.zones.copy())
        return bind(_step, share, sight, self._kernel_buffers().of(worlds))

    def _kernel_buffers(self) -> Buffers:
        return self.buffers

    def episodes(self) -> tuple[Array, Array]:
        return self.worlds.clocks["seed"], self.worlds.clocks["episode"]

    def _use_options(self, options: Mapping[str, Any]) -> None:
        self._use_script(*self._read_options(options))

    def restart(self, which: Array) -> None:
        self._restarting[:] = which
        self._start()

    def _read_options(self, options: Mapping[str, Any]) -> tuple[Array | None, Array]:
        setting, script = self.setting, None
        for name in options:  # other keys may be a wrapper's, but a near miss is a slip
            if difflib.get_close_matches(str(name).lower(), _OPTIONS, cutoff=0.8):
                check_choice("reset option", name, _OPTIONS)
        if "orders" in options:
            script = read_script(options["orders"], setting.city, setting.horizon, setting.tick)
        places = options.get("couriers", ())
        if "couriers" in options and not (
            hasattr(places, "__len__") and len(places) == self.num_agents
        ):
            raise InputError(f"couriers must list {self.num_agents} place(s), not {places!r}")
        return script, np.array([setting.city.place(place) for place in places], np.int64)

    def _use_script(self, script: Array | None, starts: Array) -> None:
        if script is self._script and len(starts) == len(self._starts):
            self._starts[:] = starts
            return
        if script is not self._script:
            worlds = self.setting.make_worlds(self.num_worlds, script)
            for field in ("seed", "episode"):
                worlds.clocks[field] = self.worlds.clocks[field]
            self.worlds = worlds
        self._script, self._starts = script, starts.copy()
        self._bind()

    def _reseed(self, seeds: Array) -> None:
        self.worlds.clocks["seed"] = self.worlds.clocks["random"] = seeds

    def stop_skipping(self) -> bool:
        """Have each step play one action, even a forced one. Says whether that is a change."""
        skipped = self.worlds.rules["skip_forced"].item()
        self.worlds.rules["skip_forced"] = False
        return skipped

    def chooser(self, choose: Any, *arguments: Any) -> Callable[[], Array]:
        """Actions for every courier from a kernel `choose(worlds, actions, *arguments)`."""
        actions = np.zeros_like(self.buffers.actions)
        bound_to: Worlds | None = None
        call: Callable[[], None]

        def run() -> Array:
            nonlocal bound_to, call
            self.require_started()
            if bound_to is not self.worlds:  # a script brings new arrays
                bound_to, call = self.worlds, bind(choose, self.worlds, actions, *arguments)
            call()
            return actions.copy()

        return run

    def luck(self) -> Array:
        """Orders beyond those that the demand's rate predicts, in one tick's deviations."""
        rate, ticks = self.setting.demand.order_rate, self.worlds.clocks["next_tick"]
        surplus = self.worlds.tallies["placed"] - ticks * (rate / self.setting.tick)
        return surplus / (rate**0.5 or 1)

    def scores(self) -> dict[str, Array]:
        tallies = self.worlds.tallies
        with np.errstate(invalid="ignore"):
            served = tallies["delivered_by_trip"] / tallies["placed_by_trip"]
            delivery_time = tallies["delivery_time"] / tallies["delivered"] / self.setting.tick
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


def courier_seat(simulator: Simulator, policy: str) -> CourierSimulator:
    """`simulator`, if `policy` has couriers to play in it."""
    if not isinstance(simulator, CourierSimulator):
        raise InputError(f"{policy} plays couriers, and {simulator.task.env_id} has no such seat")
    return simulator
