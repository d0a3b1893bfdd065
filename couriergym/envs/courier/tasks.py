"""The four courier environments: their settings and defaults."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from couriergym.envs.courier.custom_simulator import CustomSimulator, Sample, read_function, sample
from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.envs.settings import with_defaults
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_flag, check_number
from couriergym.world.city import City
from couriergym.world.compiled import Array
from couriergym.world.grid import GridCity
from couriergym.world.stepwise.demand import Demand, read_weights
from couriergym.world.stepwise.rewards import Rewards
from couriergym.world.stepwise.setting import Setting

DEFAULT_SIZE = 10
SCALE_PER_TRIP = 1.5  # a grid's size over its mean trip

_LONE = {
    "order_rate": 0.5,
    "horizon": 200,
    "patience": 0,
    "lost_penalty": 0,
    "restaurant_weights": None,
    "customer_weights": None,
    "rewards": None,
    "offer_rule": "nearest",
    "autopilot": False,
    "can_reject": True,
    "can_roam": True,
    "observation_function": None,
    "reward_function": None,
}
_FLEET = _LONE | {"num_couriers": 4, "patience": 10, "lost_penalty": None, "team_reward": False}
_GRID = {"size": DEFAULT_SIZE}
_ROAD = {"city": "generated", "tick_seconds": None, "max_speed_kmh": None, "site_seed": 0}


@dataclasses.dataclass(eq=False)
class CourierTask(Task):
    env_id: str
    settings: dict[str, Any]
    setting: Setting
    is_fleet: bool
    team_reward: bool
    notes: tuple[str, ...] = ()
    observation_function: Callable[[Any], Any] | None = None
    reward_function: Callable[[Any], Any] | None = None
    painter = "couriergym.envs.drawing.courier_painter:CourierPainter"

    @property
    def is_custom(self) -> bool:
        return self.observation_function is not None or self.reward_function is not None

    @functools.cached_property
    def _sample(self) -> Sample:
        return sample(self)

    @property
    def reward_scale(self) -> float:
        if self.reward_function is not None:
            return self._sample.largest_reward or 1.0
        earnable = vars(self.setting.rewards) | {"forbidden": self.setting.lost_penalty}
        return max(map(abs, earnable.values())) or 1.0

    @property
    def autopilot(self) -> bool:
        return self.setting.autopilot

    @property
    def fingerprint(self) -> str:
        return self._sample.digest if self.is_custom else self.setting.fingerprint

    @property
    def default_episodes(self) -> int:
        return min(1000, max(10, 4000 // self.setting.num_couriers))

    @property
    def validation_episodes(self) -> int:
        return max(2, 200 // self.setting.num_couriers)

    @property
    def worlds_at_once(self) -> int:
        return max(1, 2048 // self.setting.num_couriers)

    def alone(self, order_rate: float) -> "CourierTask":
        """One courier of this fleet, who is offered orders at `order_rate`."""
        setting = self.setting.with_order_rate(order_rate)
        setting = dataclasses.replace(setting, num_couriers=1, patience=0, lost_penalty=0)
        return dataclasses.replace(self, setting=setting, is_fleet=False, team_reward=False)

    def cut_to(self, ticks: int) -> "CourierTask":
        """This task, with episodes of at most `ticks`."""
        setting = dataclasses.replace(self.setting, horizon=min(self.setting.horizon, ticks))
        return dataclasses.replace(self, setting=setting)

    def on_autopilot(self) -> "CourierTask":
        return self if self.autopilot else self._on_autopilot

    @functools.cached_property
    def _on_autopilot(self) -> "CourierTask":
        return dataclasses.replace(self, setting=dataclasses.replace(self.setting, autopilot=True))

    def simulator(self, num_worlds: int = 1) -> CourierSimulator:
        return (CustomSimulator if self.is_custom else CourierSimulator)(self, num_worlds)


def grid(env_id: str, given: Mapping[str, Any]) -> CourierTask:
    return _grid_task(env_id, with_defaults(env_id, given, _GRID | _LONE))


def grid_fleet(env_id: str, given: Mapping[str, Any]) -> CourierTask:
    return _grid_task(env_id, with_defaults(env_id, given, _GRID | _FLEET))


def road(env_id: str, given: Mapping[str, Any]) -> CourierTask:
    return _road_task(env_id, with_defaults(env_id, given, _ROAD | _LONE))


def road_fleet(env_id: str, given: Mapping[str, Any]) -> CourierTask:
    return _road_task(env_id, with_defaults(env_id, given, _ROAD | _FLEET))


def _grid_task(env_id: str, settings: dict[str, Any]) -> CourierTask:
    city = GridCity(settings["size"])
    weights = _weights(settings, city, (city.size, city.size))
    demand = Demand(city, settings["order_rate"], *weights)
    return _task(env_id, settings, city, demand, scale=city.size, tick=1)


def _road_task(env_id: str, settings: dict[str, Any]) -> CourierTask:
    from couriergym.data.street_maps.opening import open_streets
    from couriergym.world.roads import UNITS_PER_SECOND, RoadCity, thin_to_sites

    site_seed = check_number("site_seed", settings["site_seed"], 0, whole=True)
    streets = open_streets(settings["city"], settings["max_speed_kmh"])
    city = RoadCity(streets)
    weights = thin_to_sites(*_weights(settings, city, (city.num_places,)), site_seed)
    city = city.reaching((weights[0] + weights[1]).nonzero()[0])
    demand = Demand(city, settings["order_rate"], *weights)
    if demand.mean_trip == 0:
        raise InputError(f"{city.name}: every restaurant and customer is at the same junction")
    if settings["tick_seconds"] is None:
        tick = max(1, round(SCALE_PER_TRIP * demand.mean_trip / DEFAULT_SIZE))
    else:
        seconds = check_number("tick_seconds", settings["tick_seconds"], 0.1, 86_400)
        tick = round(seconds * UNITS_PER_SECOND)
    task = _task(env_id, settings, city, demand, SCALE_PER_TRIP * demand.mean_trip / tick, tick)

    summary = f"{city.name}: {city.num_places:,} junctions, {tick / UNITS_PER_SECOND:g} s a tick."
    if settings["restaurant_weights"] is None and not city.has_food_places:
        summary += " The map marks too few food places, so restaurants are synthetic."
    task.notes = tuple(note for note in (summary, streets.dropped, streets.credit) if note)
    return task


def _weights(settings: dict[str, Any], city: City, shape: tuple[int, ...]) -> tuple[Array, Array]:
    def given_or(name: str, default: Array) -> Array:
        given = settings[name]
        return default if given is None else read_weights(name, given, city, shape)

    restaurants, customers = city.default_weights()
    return given_or("restaurant_weights", restaurants), given_or("customer_weights", customers)


def _task(
    env_id: str, settings: dict[str, Any], city: City, demand: Demand, scale: float, tick: int
) -> CourierTask:
    setting = Setting(
        city=city,
        demand=demand,
        rewards=Rewards.of(scale, settings["rewards"]),
        scale=scale,
        tick=tick,
        num_couriers=settings.get("num_couriers", 1),
        horizon=settings["horizon"],
        patience=settings["patience"],
        lost_penalty=scale if settings["lost_penalty"] is None else settings["lost_penalty"],
        offer_rule=settings["offer_rule"],
        autopilot=settings["autopilot"],
        can_reject=settings["can_reject"],
        can_roam=settings["can_roam"],
    )
    team_reward = check_flag("team_reward", settings.get("team_reward", False))
    task = CourierTask(env_id, settings, setting, "num_couriers" in settings, team_reward)
    for name in "observation_function", "reward_function":
        setattr(task, name, read_function(name, settings[name]))
    return task
