"""Builds a courier environment's problems from its settings: one for each variant."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from couriergym.envs.courier.settings import (
    DEFAULT_SIZE,
    CourierSettings,
    FleetSettings,
    GridSettings,
    RoadSettings,
)
from couriergym.errors import InputError
from couriergym.world.city import City
from couriergym.world.compiled import Array
from couriergym.world.grid import GridCity
from couriergym.world.stepwise.demand import Demand, read_weights
from couriergym.world.stepwise.problem import Problem
from couriergym.world.stepwise.rewards import Rewards

SCALE_PER_TRIP = 1.5  # a grid's size over its mean trip

Settings = TypeVar("Settings", bound=CourierSettings)


class Layout(NamedTuple):
    """A city, where its orders start and end, and the length of its tick."""

    city: City
    restaurants: Array
    customers: Array
    scale: float  # the paper's m, in ticks
    tick: int  # clock units
    notes: tuple[str, ...] = ()


def build_problems(
    settings: Settings, lay_out: Callable[[Settings], Layout]
) -> tuple[tuple[Problem, ...], tuple[str, ...]]:
    """The problems, and notes on how their maps were read."""
    layouts: dict[Hashable, Layout] = {}  # a map's shortest paths are slow and large: share them

    def build(own: Settings) -> Problem:
        values = (getattr(own, name) for name in own.PLACES)
        key = tuple(repr(v) if isinstance(v, str | int | float) else id(v) for v in values)
        if key not in layouts:
            layouts[key] = lay_out(own)
        return _problem(own, layouts[key])

    problems = [] if settings.variants else [build(settings)]
    for index in range(len(settings.variants or ())):
        try:
            problems.append(build(settings.variant(index)))
        except InputError as error:
            raise InputError(f"variants[{index}]: {error}") from None
    notes = dict.fromkeys(note for layout in layouts.values() for note in layout.notes)
    return tuple(problems), tuple(notes)


def grid_layout(settings: GridSettings) -> Layout:
    city = GridCity(settings.size)
    return Layout(city, *_weights(settings, city, (city.size, city.size)), city.size, tick=1)


def road_layout(settings: RoadSettings) -> Layout:
    from couriergym.data.street_maps.opening import open_streets
    from couriergym.world.roads import UNITS_PER_SECOND, RoadCity, thin_to_sites

    streets = open_streets(settings.city, settings.max_speed_kmh)
    city = RoadCity(streets)
    weights = _weights(settings, city, (city.num_places,))
    restaurants, customers = thin_to_sites(*weights, settings.site_seed)
    city = city.reaching((restaurants + customers).nonzero()[0])
    mean_trip = float(restaurants @ city.mean_time_to(customers))
    if mean_trip == 0:
        raise InputError(f"{city.name}: every restaurant and customer is at the same junction")
    if settings.tick_seconds is None:
        tick = max(1, round(SCALE_PER_TRIP * mean_trip / DEFAULT_SIZE))
    else:
        tick = round(settings.tick_seconds * UNITS_PER_SECOND)

    summary = f"{city.name}: {city.num_places:,} junctions, {tick / UNITS_PER_SECOND:g} s a tick."
    if settings.restaurant_weights is None and not city.has_food_places:
        summary += " The map marks too few food places, so restaurants are synthetic."
    notes = tuple(note for note in (summary, *streets.notes, streets.credit) if note)
    return Layout(city, restaurants, customers, SCALE_PER_TRIP * mean_trip / tick, tick, notes)


def _weights(settings: CourierSettings, city: City, shape: tuple[int, ...]) -> tuple[Array, Array]:
    def given_or(name: str, default: Array) -> Array:
        given = getattr(settings, name)
        return default if given is None else read_weights(name, given, city, shape)

    restaurants, customers = city.default_weights()
    return given_or("restaurant_weights", restaurants), given_or("customer_weights", customers)


def _problem(settings: CourierSettings, layout: Layout) -> Problem:
    city, restaurants, customers, scale, tick, _ = layout
    return Problem(
        city=city,
        demand=Demand(city, restaurants, customers, settings.order_rate, settings.demand_profile),
        rewards=Rewards.of(scale, settings.rewards),
        scale=scale,
        tick=tick,
        num_couriers=settings.num_couriers if isinstance(settings, FleetSettings) else 1,
        horizon=settings.horizon,
        patience=settings.patience,
        lost_penalty=float(scale) if settings.lost_penalty is None else settings.lost_penalty,
        offer_rule=settings.offer_rule,
        autopilot=settings.autopilot,
        can_reject=settings.can_reject,
        can_roam=settings.can_roam,
    )
