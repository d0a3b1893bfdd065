"""`DayFleet-v0` as a task."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any, Self

from couriergym.envs.day_fleet.both_seats import BothSeatsSimulator
from couriergym.envs.day_fleet.dispatched import DayFleetSimulator
from couriergym.envs.day_fleet.rounds import Reward
from couriergym.envs.day_fleet.simulator import Seat, usual_pay
from couriergym.envs.dispatch.settings import DaySettings
from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.dispatch.task import DispatchTask, day_task
from couriergym.envs.settings import read_settings
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_flag, check_number

AGENT = "agent"
TRAINING_SHARE = 0.3  # the least; with many more, couriers would learn to suit a crowd of rivals
_LEAST_SHARE = 1e-6
_MOST_TURNS, _EPISODES = 10, 100
_TEAM_SCALE = 100.0  # minutes: about what one lost order costs


@dataclasses.dataclass(frozen=True)
class DayFleetSettings(DaySettings):
    """docs/day-fleet.md explains each."""

    dispatcher: Any = "matching"
    agent_share: float = 1.0
    team_reward: bool = False
    cost_per_km: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse(("observation_function", "reward_function", "courier_policy"), "DayFleet-v0")
        check_number("agent_share", self.agent_share, _LEAST_SHARE, 1)
        check_flag("team_reward", self.team_reward)
        if self.cost_per_km is not None:
            check_number("cost_per_km", self.cost_per_km, 0)


@dataclasses.dataclass(eq=False)
class DayFleetTask(DispatchTask):
    chosen: DayFleetSettings
    splits_credit: bool = False
    seat = "courier"
    is_fleet = True
    has_decisions = True
    painter = "couriergym.envs.drawing.day_fleet_painter:DayFleetPainter"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.team_reward = self.chosen.team_reward and not self.splits_credit
        given = self.chosen.dispatcher
        self.seats_dispatcher = isinstance(given, str) and given == AGENT

    @property
    def reward_scale(self) -> float:
        terms = self.scenario.day(0, 0).day.terms
        return _TEAM_SCALE if self.chosen.team_reward else usual_pay(terms)

    @property
    def distinct_episodes(self) -> int | None:
        return super().distinct_episodes if self.chosen.agent_share == 1 else None

    @property
    def default_episodes(self) -> int:
        """A recorded day is played again with other agents, until about all have had a turn."""
        turns = min(_MOST_TURNS, round(1 / self.chosen.agent_share))
        days = self.scenario.num_days
        return days * max(1, min(turns, _EPISODES // days)) if days else super().default_episodes

    def for_training(self) -> Self:
        """The team's reward hardly shows what one courier did, so each is paid its own part.

        And a day costs about the same however few of its couriers learn from it.
        """
        task = dataclasses.replace(self, splits_credit=self.chosen.team_reward)
        if self.chosen.agent_share >= TRAINING_SHARE:
            return task
        chosen = dataclasses.replace(self.chosen, agent_share=TRAINING_SHARE)
        note = f"In training, {TRAINING_SHARE:.0%} of the couriers are agents, to learn sooner."
        logging.getLogger("couriergym").info(note)
        return dataclasses.replace(task, chosen=chosen, notes=(*self.notes, note))

    @property
    def _shape(self) -> Any:
        chosen = self.chosen
        return float(chosen.agent_share), self._reward.name, chosen.cost_per_km

    @property
    def _other_seat(self) -> Any:
        return self.chosen.dispatcher

    @property
    def _reward(self) -> Reward:
        if self.splits_credit:
            return Reward.SAVED_WAIT
        return Reward.TEAM if self.team_reward else Reward.EARNINGS

    @property
    def _seat(self) -> Seat:
        chosen = self.chosen
        own = self._reward, chosen.agent_share, chosen.cost_per_km
        return Seat(self.scenario, self.conditions, chosen.reward, *own)

    def simulator(self, num_worlds: int = 1) -> DayFleetSimulator:
        if self.seats_dispatcher:
            raise InputError(
                'with dispatcher="agent" the two seats have different spaces, which only '
                "PettingZoo's views can hold: use pettingzoo.make, or name a dispatcher"
            )
        return DayFleetSimulator(self, num_worlds, self._seat)

    def both_seats(self) -> BothSeatsSimulator:
        dispatch = DispatchSimulator(self, 1, self.scenario, self.conditions, self.chosen)
        return BothSeatsSimulator(self, self._seat, dispatch)


def couriers_of(task: Task) -> DayFleetTask:
    """The couriers' side of any day task's days, under `matching` if it names no dispatcher."""
    assert isinstance(task, DispatchTask)
    if isinstance(task, DayFleetTask):
        return task
    return DayFleetTask("DayFleet-v0", DayFleetSettings(), task.scenario, task.conditions)


def day_fleet(env_id: str, given: Mapping[str, Any]) -> DispatchTask:
    settings = read_settings(DayFleetSettings, env_id, given)
    task = day_task(DayFleetTask, env_id, settings)
    days = task.recorded_days or [task.scenario.day(0, 0).day]
    for day in days:
        persons, terms = len(set(day.couriers.ids)), day.terms
        if settings.agent_share * persons < 1 - 1e-9:
            raise InputError(
                f"agent_share={settings.agent_share:g} leaves no agent among the {persons} "
                f"couriers of {day.name}"
            )
        if not (settings.team_reward or terms.pay_per_order or terms.pay_per_km):
            raise InputError(
                "couriers earn what their deliveries pay, and no hourly wage, so with no "
                "pay_per_order or pay_per_km they would do best to decline. Set one, or team_reward"
            )
    if task.conditions.decline_rate:
        task.notes += ("Agents answer their own offers, so decline_rate holds for the others.",)
    return task
