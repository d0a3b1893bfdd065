"""The courier's seat with a user's own observation or reward. Plain tasks never come here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.courier.custom_inputs import BatchState, Step
from couriergym.envs.courier.fleet_observations import FLEET_COLUMNS
from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.envs.simulator import Task
from couriergym.envs.user_functions import UNBOUNDED, check_observation, read_only, store
from couriergym.errors import InputError
from couriergym.world.compiled import Array, record
from couriergym.world.stepwise.problem import Problem
from couriergym.world.stepwise.state import COURIER, ORDER


def _signed(kind: np.dtype[np.void]) -> np.dtype[np.void]:
    """Places are unsigned for speed, and would wrap round when a user subtracts them."""
    return record(**{n: np.int32 if kind[n] == np.uint32 else kind[n] for n in kind.names or ()})


_COURIER, _ORDER = _signed(COURIER), _signed(ORDER)


class Functions(NamedTuple):
    observation: Callable[[BatchState], Any] | None = None
    reward: Callable[[Step], Any] | None = None


class CustomSimulator(CourierSimulator):
    work_per_number = 0  # a user's function takes the whole batch

    def __init__(
        self, task: Task, problems: Sequence[Problem], functions: Functions, num_worlds: int
    ) -> None:
        self._functions = functions
        self._built_in: Array | None = None  # the observations that the kernels write
        self._skips_forced = False
        super().__init__(task, problems, num_worlds)
        self._positions = {name: index for index, name in enumerate(self.columns)}
        if functions.observation is not None:
            self._name_columns()

    def _name_columns(self) -> None:
        """Only a call can tell which columns the function gives."""
        self.reset(0)
        self.started = False
        names = self._call_observation_function()
        self.own_columns = {name: UNBOUNDED for name in names if name not in FLEET_COLUMNS}
        self.columns = self.own_columns | dict.fromkeys(names, UNBOUNDED)
        self._built_in = self.buffers.observations
        shape = (self.num_worlds, self.num_agents, len(self.columns))
        self.buffers = self.buffers._replace(observations=np.zeros(shape, np.float32))
        self._bind()

    def _kernel_buffers(self) -> Buffers:
        if self._built_in is None:
            return self.buffers
        return self.buffers._replace(observations=self._built_in)

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        self._advance_worlds = super()._stepper(worlds)
        return self._advance

    def _bind(self) -> None:
        super()._bind()
        if self._functions.reward is not None:
            # Forced actions are played from here instead, so that the function sees each of them
            # and an episode earns the same with or without autopilot.
            self._skips_forced |= super().stop_skipping()

    def stop_skipping(self) -> bool:
        skipped, self._skips_forced = self._skips_forced, False
        return super().stop_skipping() or skipped

    def _changing(self) -> list[Array]:
        return [*super()._changing(), *([] if self._built_in is None else [self._built_in])]

    def restart(self, which: Array) -> None:
        super().restart(which)
        self._observe()

    def _advance(self) -> int:
        function = self._functions.reward
        finished = self._advance_worlds() if function is None else self._advance_rewarded(function)
        self._observe()
        return finished

    def _advance_rewarded(self, function: Callable[[Step], Any]) -> int:
        finished = self._act_once(function)
        if not self._skips_forced:
            return finished
        buffers, paused = self.buffers, self.worlds.clocks["finished"]
        chosen, rewards, elapsed = map(np.copy, (buffers.actions, buffers.rewards, buffers.elapsed))
        while not (waiting := self.finished | (buffers.masks.sum(-1) > 1).any(-1)).all():
            paused[:] = waiting  # the kernel passes over a finished world
            buffers.actions[:] = buffers.masks.argmax(-1)
            try:
                self._act_once(function)
            finally:
                paused[:] = self.finished
            rewards += buffers.rewards
            elapsed += buffers.elapsed
        buffers.actions[:], buffers.rewards[:], buffers.elapsed[:] = chosen, rewards, elapsed
        return int(paused.sum())

    def _act_once(self, function: Callable[[Step], Any]) -> int:
        buffers, tallies = self.buffers, self.worlds.tallies
        before, stood_still = self._state(_kept), self.worlds.clocks["finished"].copy()
        earned, lost = tallies["reward"].copy(), tallies["lost"].copy()
        finished = self._advance_worlds()
        lapsed = tallies["lost"] - lost
        facts = buffers.actions, buffers.rewards, buffers.elapsed[:, None], lapsed[:, None]
        rewards = function(Step(before, self._state(read_only), *map(read_only, facts)))
        store("reward_function's result", rewards, buffers.rewards)
        buffers.rewards[stood_still] = 0
        if not np.isfinite(buffers.rewards).all():
            raise InputError("reward_function returned a reward that is not finite")
        tallies["reward"] = earned + buffers.rewards.sum(1)
        return finished

    def _observe(self) -> None:
        if self._built_in is None:
            return
        values, observations = self._call_observation_function(), self.buffers.observations
        if values.keys() != self.columns.keys():
            odd = sorted(values.keys() ^ self.columns.keys())
            raise InputError(f"observation_function must always give the same columns: {odd}")
        for index, name in enumerate(self.columns):
            store(name, values[name], observations[..., index])
        if not np.isfinite(observations).all():
            name = list(self.columns)[np.isfinite(observations).all((0, 1)).argmin()]
            raise InputError(f"observation_function's column {name!r} is not finite")

    def _call_observation_function(self) -> Mapping[str, Any]:
        assert self._functions.observation is not None
        return check_observation(self._functions.observation(self._state(read_only)))

    def _state(self, protect: Callable[[Array], Array]) -> BatchState:
        worlds = self.worlds
        seen = self.buffers.observations if self._built_in is None else self._built_in
        times = worlds.clocks["now"], worlds.clocks["variant"][:, None]
        records = worlds.couriers.view(_COURIER), worlds.orders.view(_ORDER)
        arrays = map(protect, (seen, *times, *records))
        return BatchState(self._positions, self.problems, self.tick_lengths, *arrays)


def _kept(array: Array) -> Array:
    # Through bytes, because numpy copies records one field at a time.
    return np.ndarray(array.shape, array.dtype, array.tobytes())
