"""A learner's worlds, saved as the actions since each episode began.

Compiled code indexes by what the worlds hold and checks no bounds, so they are never read from a
file. They are rebuilt by playing those actions again, and every action is checked.
"""

from collections.abc import Mapping

import numpy as np

from couriergym.envs.simulator import Simulator
from couriergym.world.compiled import Array

MOST_ACTIONS = 1 << 24  # over all worlds; an episode that outgrows its share is not taken up again


class ActionLog:
    """Starts `simulator` from `seed`. Step it through here, or fill `actions` and `ages` alike."""

    def __init__(self, simulator: Simulator, seed: int) -> None:
        self._simulator, self._seed = simulator, seed
        slots = simulator.buffers.actions
        self.actions = np.zeros((max(1, MOST_ACTIONS // slots.size), *slots.shape), np.uint8)
        self.ages = np.zeros(simulator.num_worlds, np.int64)  # steps into the episode
        self._worlds = np.arange(simulator.num_worlds)
        simulator.reset(seed)

    def step(self, actions: Array) -> int:
        self.actions[self.ages % len(self.actions), self._worlds] = actions
        self.ages += 1
        return self._simulator.step(actions)

    def restart(self, which: Array) -> None:
        self.ages[which] = 0
        self._simulator.restart(which)

    def arrays(self) -> dict[str, Array]:
        begun = self._simulator.episodes()[1].astype(np.int64)
        whole = self.ages <= len(self.actions)
        ages = self.ages * whole
        return {"episodes": begun - whole, "ages": ages, "actions": self.actions[: ages.max()]}

    def restore(self, saved: Mapping[str, Array]) -> None:
        episodes, ages, actions = (saved[name] for name in ("episodes", "ages", "actions"))
        if not (0 <= ages.min() <= ages.max() == len(actions) and episodes.min() >= 0):
            raise ValueError("its episodes and their actions do not match")
        self.ages[:], self.actions[: len(actions)] = ages, actions
        simulator = self._simulator
        simulator.reset(self._seed)
        # Each world starts its episode as many steps before the end as it is old.
        for left in range(len(actions), -1, -1):
            if (starting := ages == left).any():
                simulator.episodes()[1][starting] = episodes[starting]
                simulator.restart(starting)
            if left:
                simulator.step(actions[np.maximum(ages - left, 0), self._worlds])
