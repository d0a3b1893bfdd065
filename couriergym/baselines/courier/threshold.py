"""`threshold`: refuse long jobs and wait near the restaurants. The rival a learner must beat."""

import numpy as np

from couriergym.agents.learner import derived_seed
from couriergym.baselines.courier.day_threshold import DayThreshold, Limits, limits_for
from couriergym.envs.courier.simulator import courier_seat
from couriergym.envs.courier.tasks import CourierTask, courier_task
from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.policy import Policy, play_out
from couriergym.envs.simulator import Simulator
from couriergym.errors import check_number
from couriergym.world.actions import Action, CourierStatus
from couriergym.world.city import travel_time
from couriergym.world.compiled import Array, kernel
from couriergym.world.day import MINUTE
from couriergym.world.stepwise.courier_seat import is_allowed, move_to_target, rule_action
from couriergym.world.stepwise.state import Worlds, in_variant

_LONGEST_TRIED = (*np.arange(0.5, 2.55, 0.1), np.inf)  # in units of m
_RADII_TRIED = (0.0, 0.1, 0.2, 0.3, np.inf)
_COURIERS_IN_TRIAL = 512
_TICKS_IN_TRIAL = 400


class Threshold(Policy):
    """Rejects an offer when fetching and delivering it would take over `longest`, and when idle
    rides to within `radius` of the busiest restaurants. Both are in ticks.

    With no `longest`, both are tuned for each variant, on episodes that no evaluation uses.
    """

    on_autopilot = True

    def __init__(self, longest: float | None = None, radius: float = 0.0) -> None:
        self._tunes = longest is None
        self._tuned_for: CourierTask | None = None
        self.longest = np.inf if longest is None else check_number("longest", longest, 0)
        self.radius = check_number("radius", radius, 0)

    def start(self, simulator: Simulator, seed: int) -> None:
        self.takes_any_rows = isinstance(simulator, FleetSimulator)
        if isinstance(simulator, FleetSimulator):
            self._start_on_days(simulator)
            return
        task = courier_task(simulator.task, "threshold").on_autopilot()
        if not self._tunes:
            self._limits = [(self.longest, self.radius)] * len(task.problems)
        elif self._tuned_for is not task:
            self._limits = [_tune(task.only_variant(index)) for index in range(len(task.problems))]
            (self.longest, self.radius), self._tuned_for = self._limits[0], task
        seat = courier_seat(simulator, "threshold")
        self._choose = seat.chooser(_choose, by_variant=self._limits)

    def _start_on_days(self, simulator: FleetSimulator) -> None:
        if not self._tunes:
            ticks = simulator.conditions.tick_seconds / MINUTE
            speed = simulator.scenario.day(0, 0).day.terms.metres_per_minute / 1000
            self._on_days = DayThreshold(Limits(self.longest * ticks, self.radius * ticks * speed))
        else:
            self._on_days = DayThreshold(limits_for(simulator.task))

    def act(self, observations: Array, masks: Array) -> Array:
        return self._on_days.act(observations, masks) if self.takes_any_rows else self._choose()


def _tune(task: CourierTask) -> tuple[float, float]:
    trial, scale = task.cut_to(_TICKS_IN_TRIAL), task.problems[0].scale
    worlds = max(1, _COURIERS_IN_TRIAL // task.num_couriers)
    simulator, policy = trial.simulator(worlds), Threshold(0)

    def mean_return(longest: float, radius: float) -> float:
        policy.longest, policy.radius = longest * scale, radius * scale
        play_out(policy, simulator, derived_seed(0, "threshold"))
        return float(simulator.scores()["return"].mean())

    # The two barely interact, so one pass over each is enough.
    longest = max(_LONGEST_TRIED, key=lambda tried: mean_return(tried, _RADII_TRIED[1]))
    radius = max(_RADII_TRIED, key=lambda tried: mean_return(longest, tried))
    return float(longest * scale), float(radius * scale)


@kernel
def _choose(worlds: Worlds, actions: Array, limits: tuple[float, float]) -> None:
    network, tick = worlds.network, worlds.rules[0].tick
    longest, radius = limits[0] * tick, limits[1] * tick
    for world in range(actions.shape[0]):
        if not in_variant(worlds, world):
            continue
        for index in range(actions.shape[1]):
            courier = worlds.couriers[world, index]
            action = rule_action(network, courier)
            away = travel_time(network, courier.place, courier.target)
            if is_allowed(courier, Action.REJECT.value):
                if away + worlds.orders[world, courier.order].trip > longest:
                    action = Action.REJECT.value
            elif courier.status == CourierStatus.IDLE and away > radius:
                move = move_to_target(network, courier)
                action = move if is_allowed(courier, move) else action
            actions[world, index] = action
