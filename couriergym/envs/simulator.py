"""The two classes that an environment implements.

A `Task` is an id with its settings checked and its city built. It makes a `Simulator`: a batch of
worlds behind a few arrays, which every view, learner and evaluator steps.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from couriergym.envs.buffers import Buffers, ColumnBounds, SavedState
from couriergym.envs.cores import in_parallel, split_worlds
from couriergym.errors import InputError, check_mapping, check_number
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.day import Day

MAX_WORLDS = 1 << 20
MAX_AGENT_ROWS = 1 << 24


def check_batch(num_worlds: Any, num_agents: int) -> int:
    most = min(MAX_WORLDS, MAX_AGENT_ROWS // num_agents)
    return check_number("num_envs", num_worlds, 1, most, whole=True)


@kernel
def _all_below(numbers: Array, limit: Any) -> bool:
    largest = np.uint64(0)
    for index in range(len(numbers)):
        largest = max(largest, numbers[index])
    return largest < limit


class Task(ABC):
    """Makes simulators. Build one, and share it, to open a map only once."""

    env_id: str
    settings: dict[str, Any]  # as given, with the defaults filled in
    seat: str  # whose decisions the actions are
    is_fleet = False
    team_reward = False
    has_decisions = False  # few agents decide at each step, and the simulator lists them
    is_discrete = True  # an observation is a row of numbers, and an action is one of a few
    notes: tuple[str, ...] = ()  # what users should know about how their input was read
    painter: str | None = None  # `module:name` of the `drawing.scene.Painter` for its worlds
    plain_policy = "rule"  # the baseline from which the gap to `optimal` is measured

    @property
    def autopilot(self) -> bool:
        """Whether routes are left to the shortest path."""
        return False

    def on_autopilot(self) -> "Task":
        """This task, with any routes left to the shortest path."""
        return self

    def for_training(self) -> "Task":
        """This task as a learner should meet it."""
        return self

    @property
    @abstractmethod
    def reward_scale(self) -> float:
        """The size of a large reward; learners divide by it."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Equal for two tasks exactly when they play the same episodes."""

    @property
    @abstractmethod
    def default_episodes(self) -> int:
        """Enough for a narrow interval in a few seconds."""

    @property
    @abstractmethod
    def validation_episodes(self) -> int:
        """Few enough to score a learner many times as it trains."""

    @property
    @abstractmethod
    def worlds_at_once(self) -> int:
        """A batch that is quick to step and small in memory."""

    @property
    def distinct_episodes(self) -> int | None:
        """How many episodes there are before they repeat, if they ever do."""
        return None

    @property
    def recorded_days(self) -> Sequence[Day]:
        """The days that it plays in turn; none if every seed draws its own episode."""
        return ()

    def only_days(self, numbers: Sequence[int]) -> "Task":
        """This task, on those of its `recorded_days`."""
        raise InputError(f"{self.env_id} with these settings has no recorded days")

    @abstractmethod
    def simulator(self, num_worlds: int = 1) -> "Simulator": ...

    def shared_out(self, rewards: Array) -> Array:
        """What each agent is paid, from what each earned [..., agents]."""
        if not self.team_reward:
            return rewards
        return rewards.sum(-1, keepdims=True).repeat(rewards.shape[-1], -1)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self


class Simulator(ABC):
    """A finished world stands still, earning nothing, until it is restarted."""

    seat: str  # whose decisions the actions are
    work_per_number = 1  # observed, against a courier's seat; 0 keeps any batch in one thread
    # Steps on `buffers.actions`, unchecked, and returns how many worlds are finished. An
    # attribute, so that it can be compiled code with no Python in between.
    advance: Callable[[], int]

    def __init__(
        self, task: Task, num_worlds: int, num_agents: int, num_actions: int, columns: ColumnBounds
    ) -> None:
        self.num_worlds = num_worlds = check_batch(num_worlds, num_agents)
        self.task, self.columns = task, columns
        self.own_columns = columns  # the leading columns, which an agent would also see alone
        self.num_agents, self.num_actions = num_agents, num_actions
        self.started = False
        rows = (num_worlds, num_agents)
        self.buffers = Buffers(
            np.zeros(rows, np.int64),
            np.zeros((*rows, len(columns)), np.float32),
            np.zeros((*rows, num_actions), np.int8),
            np.zeros(rows),
            np.zeros(num_worlds),
            np.zeros(num_worlds, bool),
            np.zeros(num_worlds, bool),
        )

    @property
    def finished(self) -> Array:
        return self.buffers.terminated | self.buffers.truncated

    def reset(
        self, seed: int | Sequence[int] | None = None, options: Mapping[str, Any] | None = None
    ) -> None:
        """Start every world. World i takes `seed + i`; with no seed, its next episode."""
        if seed is None and not self.started:
            seed = int(np.random.default_rng().integers(1 << 62))
        seeds = None if seed is None else self.seeds(seed)
        options = check_mapping("options", options)
        for name in options.keys() & self.task.settings.keys():
            raise InputError(f"{name} is a setting, not an option of reset: give it to make")
        self._use_options(options)
        self.reset_some(np.ones(self.num_worlds, bool), seeds)
        self.started = True

    def reset_some(self, which: Array, seeds: Array | None = None) -> None:
        """As `reset`, where `which` is true, under the options in force."""
        if seeds is not None:
            own_seeds, begun = self.episodes()
            own_seeds[which], begun[which] = seeds[which], 0
        self.buffers.rewards[which] = self.buffers.elapsed[which] = 0
        self.restart(which)

    def step(self, actions: Any) -> int:
        """Take one action per agent, and return how many worlds are finished."""
        self._take(actions)
        return self.advance()

    def step_and_copy(self, actions: Any) -> tuple[int, list[Array]]:
        """As `step`, with a copy of every buffer but the actions."""
        self._take(actions)
        outputs = self.buffers[1:]
        if len(self._shares) == 1:
            return self.advance(), [array.copy() for array in outputs]
        copies = [np.empty_like(array) for array in outputs]

        def run(worlds: slice, advance: Callable[[], int]) -> int:
            finished = advance()
            for copy, array in zip(copies, outputs, strict=True):
                copy[worlds] = array[worlds]  # another core would take as long as half the step
            return finished

        return sum(in_parallel([functools.partial(run, *share) for share in self._shares])), copies

    def _take(self, actions: Any) -> None:
        self.require_started()
        try:
            given = np.asarray(actions)
        except ValueError:
            raise InputError(f"actions must form an array, not {actions!r}") from None
        slots = self.buffers.actions
        if given.shape != slots.shape:
            if given.squeeze().shape != slots.squeeze().shape:
                raise InputError(
                    f"expected actions of shape {slots.squeeze().shape}, not {given.shape}"
                )
            given = given.reshape(slots.shape)
        if given.dtype.kind not in "iu":
            raise self.bad_action(given.ravel()[:1].tolist()[0])
        slots[:] = given
        if not self._actions_exist():
            raise self.bad_action(given[(given < 0) | (given >= self.num_actions)][0].item())

    def control_variate(self) -> Array:
        """Each world's good fortune so far: a sum whose steps average 0 under any policy."""
        return np.zeros(self.num_worlds)

    def first_scores(self) -> dict[str, float]:
        return {name: values[0].item() for name, values in self.scores().items()}

    def bad_action(self, action: Any) -> InputError:
        return InputError(
            f"an action is an integer from 0 to {self.num_actions - 1}, not {action!r}"
        )

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("call reset() first")

    def reseed(self, seed: int | Sequence[int]) -> None:
        """Keep the present and draw the future from `seed`, so that a look-ahead cannot cheat."""
        self.require_started()
        self._reseed(self.seeds(seed))

    def seeds(self, seed: int | Sequence[int]) -> Array:
        """One for each world."""
        largest = (1 << 64) - MAX_WORLDS
        given = np.array(seed, object)
        if given.ndim == 0:
            first = check_number("seed", seed, 0, largest, whole=True)
            return np.uint64(first) + np.arange(self.num_worlds, dtype=np.uint64)
        seeds = [check_number("seed", each, 0, largest, whole=True) for each in given]
        if len(seeds) != self.num_worlds:
            raise InputError(f"expected one seed or {self.num_worlds}, not {len(seeds)}")
        return np.array(seeds, np.uint64)

    @abstractmethod
    def episodes(self) -> tuple[Array, Array]:
        """Views of each world's seed, and of how many episodes it has begun with that seed."""

    @abstractmethod
    def _use_options(self, options: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def _reseed(self, seeds: Array) -> None: ...

    @abstractmethod
    def _stepper(self, worlds: slice) -> Callable[[], int]:
        """`advance` for these worlds alone. It writes to nothing that another's does."""

    def _bind(self) -> None:
        """Fix the kernels to this simulator's arrays."""
        unsigned = self.buffers.actions.reshape(-1).view(np.uint64)  # makes a negative one huge
        self._actions_exist = bind(_all_below, unsigned, np.uint64(self.num_actions))
        work = self.num_agents * len(self.columns) * self.work_per_number
        shares = split_worlds(self.num_worlds, work)
        steppers = [self._stepper(worlds) for worlds in shares]
        self._shares = list(zip(shares, steppers, strict=True))
        self.advance = steppers[0] if len(steppers) == 1 else lambda: sum(in_parallel(steppers))

    @abstractmethod
    def restart(self, which: Array) -> None:
        """Start the next episode in the worlds where `which` is true."""

    @abstractmethod
    def scores(self) -> dict[str, Array]:
        """Each world's episode so far, `return` first. NaN where a score has no meaning yet."""

    @abstractmethod
    def _changing(self) -> list[Array]:
        """Every array that an episode changes."""

    @abstractmethod
    def _context(self) -> Any:
        """What else a saved state needs: whatever decides those arrays' shapes and meaning."""

    @abstractmethod
    def _use_context(self, context: Any) -> None: ...

    def get_state(self) -> SavedState:
        """A saved state that `set_state` can return to, any number of times."""
        self.require_started()
        contents = tuple(array.tobytes() for array in self._changing())
        return SavedState(self._identity(), self._context(), contents)

    def set_state(self, state: SavedState) -> None:
        if not isinstance(state, SavedState):
            raise InputError(f"set_state takes what get_state returned, not {type(state).__name__}")
        if state._identity != self._identity():
            raise InputError("this state was saved from an environment with other settings")
        self._use_context(state._context)
        for array, content in zip(self._changing(), state._contents, strict=True):
            array.reshape(-1).view(np.uint8)[:] = np.frombuffer(content, np.uint8)
        self.started = True

    def _identity(self) -> tuple[Any, ...]:
        return self.num_worlds, tuple(self.columns), self.task.fingerprint

    def __getstate__(self) -> dict[str, Any]:
        unbound = {name: value for name, value in vars(self).items() if not callable(value)}
        return unbound | {"_shares": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()
