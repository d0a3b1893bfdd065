"""The paper's transfer method: train one courier alone, then give its policy to the whole fleet.

What a courier should refuse depends on how soon the next offer comes, and that depends on what its
colleagues refuse. So the lone courier's order rate follows what its policy meets in the fleet.
"""

import math
from collections.abc import Callable

from couriergym.agents.learner import Learner, derived_seed
from couriergym.agents.models import Model
from couriergym.envs.courier_tasks import CourierTask
from couriergym.envs.policy import Policy, play_out
from couriergym.envs.rule import Rule
from couriergym.envs.tasks import Task

_MEASURE_AT = (0.2, 0.35, 0.5, 0.65)  # then the rate is left alone, for learning to settle
_COURIERS_MEASURED = 128
_HIGHEST_CHANCE = 0.98


def offer_rate(fleet: CourierTask, policy: Policy, seed: int) -> float:
    """The order rate at which a lone idle courier gets offers as often as one in `fleet` does."""
    simulator = fleet.simulator(max(1, _COURIERS_MEASURED // fleet.setting.num_couriers))
    play_out(policy, simulator, seed)
    tallies = simulator.worlds.tallies
    return -math.log1p(-min(tallies["offers"].sum() / tallies["idle_ticks"].sum(), _HIGHEST_CHANCE))


class Transfer(Learner):
    def __init__(
        self, fleet: CourierTask, seed: int, make_learner: Callable[[Task], Learner]
    ) -> None:
        self._fleet, self._seed, self._measured = fleet, derived_seed(seed, "offer rate"), 0
        self._rate = offer_rate(fleet, Rule(), self._seed)
        self._learner = make_learner(fleet.alone(self._rate))

    def learn(self, progress: float, most_steps: int) -> None:
        if self._measured < len(_MEASURE_AT) and progress >= _MEASURE_AT[self._measured]:
            self._measured += 1
            # Halfway, because a choosier policy meets more offers, and a full step can overshoot.
            self._rate = (
                self._rate + offer_rate(self._fleet, self.model().policy(), self._seed)
            ) / 2
            self._learner.move_to(self._fleet.alone(self._rate))
        self._learner.learn(progress, most_steps)
        self.steps = self._learner.steps

    def move_to(self, task: Task) -> None:
        self._learner.move_to(task)

    def model(self) -> Model:
        return self._learner.model()

    def statistics(self) -> dict[str, float]:
        return self._learner.statistics() | {"offer_rate": self._rate}
