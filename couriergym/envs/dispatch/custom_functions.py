"""The day environments with a user's own observation or reward. Plain tasks never come here."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from couriergym.envs.dispatch.assignment.simulator import AssignmentSimulator
from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.dispatch.scenario import Scenario
from couriergym.envs.dispatch.settings import DaySettings
from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.envs.simulator import Task
from couriergym.envs.user_functions import (
    UNBOUNDED,
    check_observation,
    read_function,
    read_only,
    store,
)
from couriergym.errors import InputError, check_choice
from couriergym.world.compiled import Array
from couriergym.world.days.conditions import Conditions

_SAMPLE_STEPS = 200
_COUNTED = ("delivered", "on_time", "lost", "cancelled", "declines", "forbidden")


class DayState(Mapping[str, Array]):
    """A batch of days at one moment. `state[name]` is a part of the built-in observation."""

    def __init__(self, simulator: DaySimulator, parts: Mapping[str, Array]) -> None:
        self._simulator, self._parts = simulator, parts

    @functools.cached_property
    def snapshots(self) -> tuple[Snapshot, ...]:
        """One for each world."""
        return tuple(map(self._simulator.snapshot, range(self._simulator.num_worlds)))

    @property
    def order_ids(self) -> Array:
        """[worlds, orders]: those that the observation describes; None for padding."""
        return self._ids[0]

    @property
    def courier_ids(self) -> Array:
        return self._ids[1]

    def kept(self) -> "DayState":
        """Itself, made to outlast the next step."""
        self._parts = {name: read_only(part.copy()) for name, part in self._parts.items()}
        self.snapshots, self._ids  # noqa: B018 (worked out now)
        return self

    @functools.cached_property
    def _ids(self) -> list[Array]:
        rows = map(self._simulator.row_ids, range(self._simulator.num_worlds))
        return [np.stack(column) for column in zip(*rows, strict=True)]

    def __getitem__(self, name: str) -> Array:
        return read_only(self._parts[check_choice("built-in column", name, self._parts)])

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DayStep:
    """One step of a batch of days, and what came of it. Every array is [worlds, 1]."""

    before: DayState
    after: DayState
    actions: Array
    rewards: Array  # the built-in ones
    elapsed: Array  # in ticks
    # How many orders, in this step:
    delivered: Array
    on_time: Array
    lost: Array
    cancelled: Array
    declines: Array
    forbidden: Array


class _Custom(DaySimulator):
    work_per_number = 0  # a user's function takes the whole batch
    watches_steps = True

    def __init__(
        self,
        task: Task,
        num_worlds: int,
        scenario: Scenario,
        conditions: Conditions,
        settings: DaySettings,
    ) -> None:
        # In a tuple, since a copy of a simulator drops whatever can be called.
        self._functions = tuple(
            read_function(name, getattr(settings, name))
            for name in ("observation_function", "reward_function")
        )
        super().__init__(task, num_worlds, scenario, conditions, settings)  # type: ignore[call-arg, arg-type]
        self._returns, self._built_in_columns = np.zeros(num_worlds), self.columns
        if self._functions[0] is not None:  # only a call can tell what it gives
            self.reset(0)
            self.started = False

    def restart(self, which: Array) -> None:
        super().restart(which)  # type: ignore[safe-super]
        self._returns[which] = 0
        self._observe()

    def scores(self) -> dict[str, Array]:
        own = {} if self._functions[1] is None else {"return": self._returns.copy()}
        return super().scores() | own

    def committer(self, worlds: slice = slice(None)) -> Callable[[], int]:
        if self._functions[1] is None:
            return super().committer(worlds)
        commit = super().committer(worlds)

        def commit_and_look() -> int:
            finished = commit()
            self.look(worlds)
            return finished

        return functools.partial(self._play, commit_and_look, worlds)

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        return functools.partial(self._play, super()._stepper(worlds), worlds)  # type: ignore[safe-super]

    def _changing(self) -> list[Array]:
        return [*super()._changing(), self._returns, self.built_in]

    def _play(self, advance: Callable[[], int], worlds: slice) -> int:
        function, buffers = self._functions[1], self.buffers
        if function is None:
            finished = advance()
        else:
            before, counts = self._state().kept(), self._counts()
            playing = np.zeros(self.num_worlds, bool)
            playing[worlds] = ~buffers.terminated[worlds]
            finished = advance()
            facts = [buffers.actions, buffers.rewards.copy(), buffers.elapsed[:, None]]
            facts += list(self._counts() - counts)
            rewards = function(DayStep(before, self._state(), *map(read_only, facts)))
            store("reward_function's result", rewards, buffers.rewards)
            buffers.rewards[~playing] = 0
            if not np.isfinite(buffers.rewards).all():
                raise InputError("reward_function returned a reward that is not finite")
            self._returns += buffers.rewards[:, 0]
        self._observe()
        return finished

    def _counts(self) -> Array:
        return np.stack([self.platforms.tallies[name][:, None] for name in _COUNTED])

    def _state(self) -> DayState:
        return DayState(self, self._parts(self.built_in, self._built_in_columns))

    def _observe(self) -> None:
        if self._functions[0] is None:
            return
        values = check_observation(self._functions[0](self._state()))
        if self.buffers.observations is self.built_in:
            self.columns = self.own_columns = dict.fromkeys(values, UNBOUNDED)
            self.buffers = self.buffers._replace(observations=self._room_for(values))
        if odd := sorted(values.keys() ^ self.columns.keys()):
            raise InputError(f"observation_function must always give the same columns: {odd}")
        for name, target in self._parts(self.buffers.observations, self.columns).items():
            store(name, values[name], target)
            if not np.isfinite(target).all():
                raise InputError(f"observation_function's column {name!r} is not finite")

    def _parts(self, observations: Array, names: Mapping[str, Any]) -> dict[str, Array]:
        """Views of the observations, by name."""
        if self.task.is_discrete:
            return {name: observations[..., at] for at, name in enumerate(names)}
        return {name: observations[name][:, 0] for name in names}

    def _room_for(self, values: Mapping[str, Any]) -> Array:
        if self.task.is_discrete:
            return np.zeros((self.num_worlds, 1, len(values)), np.float32)
        fields = [(name, np.float32, np.shape(part)[1:] or (1,)) for name, part in values.items()]
        return np.zeros((self.num_worlds, 1), fields)


class CustomDispatchSimulator(_Custom, DispatchSimulator):
    pass


class CustomAssignmentSimulator(_Custom, AssignmentSimulator):
    pass


class Sample(NamedTuple):
    """What a user's functions gave in a fixed stretch of play."""

    digest: str  # tells functions apart by what they do: names and source miss a changed constant
    largest_reward: float


def sample(simulator: DaySimulator) -> Sample:
    buffers, largest = simulator.buffers, 0.0
    digest = hashlib.sha256(repr(list(simulator.columns)).encode())
    simulator.reset(0)
    for _ in range(_SAMPLE_STEPS):
        simulator.advance()  # on actions of 0: the first candidate, or equal scores
        digest.update(buffers.observations.tobytes() + buffers.rewards.tobytes())
        largest = max(largest, np.abs(buffers.rewards).max())
    return Sample(digest.hexdigest(), float(largest))
