"""The settings of the four courier environments, with their defaults and limits."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from couriergym.errors import InputError, check_choice, check_flag, check_number
from couriergym.world.grid import MAX_SIZE
from couriergym.world.stepwise.demand import MAX_ORDER_RATE

DEFAULT_SIZE = 10
MAX_COURIERS = 100_000
MAX_HORIZON = 1_000_000_000
MAX_PERIODS = 10_000
MAX_VARIANTS = 1000
OFFER_RULES = ("nearest", "min_total")


@dataclasses.dataclass(frozen=True, kw_only=True)
class CourierSettings:
    """Weights, rewards and functions are checked when the problem is built, against its city."""

    # What a variant may change: those that decide where orders come from, and the rest.
    PLACES: ClassVar[tuple[str, ...]] = ("restaurant_weights", "customer_weights")
    TIMES: ClassVar[tuple[str, ...]] = ("order_rate", "demand_profile")

    order_rate: float = 0.5
    demand_profile: Sequence[float] | None = None
    horizon: int = 200
    patience: int = 0
    lost_penalty: float | None = 0  # None for m
    restaurant_weights: Any = None
    customer_weights: Any = None
    rewards: Mapping[str, float] | None = None
    offer_rule: str = "nearest"
    autopilot: bool = False
    can_reject: bool = True
    can_roam: bool = True
    observation_function: Callable[[Any], Any] | str | None = None
    reward_function: Callable[[Any], Any] | str | None = None
    variants: Sequence[Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        self._check(check_number, "order_rate", 0, MAX_ORDER_RATE)
        self._check(check_number, "horizon", 1, MAX_HORIZON, whole=True)
        self._check(check_number, "patience", 0, MAX_HORIZON, whole=True)
        self._check(check_choice, "offer_rule", OFFER_RULES)
        for name in "autopilot", "can_reject", "can_roam":
            self._check(check_flag, name)
        if self.lost_penalty is not None:
            self._check(check_number, "lost_penalty", 0, 1e12)
        if self.demand_profile is not None:
            self._check(_check_profile, "demand_profile", self.horizon)
        if self.variants is not None:
            self._check(_check_variants, "variants", self.TIMES + self.PLACES)

    def _check(self, check: Callable[..., Any], name: str, *limits: Any, **keywords: Any) -> None:
        """Keeps the checked value, a plain Python one: NumPy's narrow numbers would overflow."""
        vars(self)[name] = check(name, getattr(self, name), *limits, **keywords)

    def variant(self, index: int) -> Self:
        assert self.variants is not None
        return dataclasses.replace(self, variants=None, **self.variants[index])


@dataclasses.dataclass(frozen=True, kw_only=True)
class GridSettings(CourierSettings):
    PLACES = (*CourierSettings.PLACES, "size")

    size: int = DEFAULT_SIZE

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_number, "size", 2, MAX_SIZE, whole=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RoadSettings(CourierSettings):
    PLACES = (*CourierSettings.PLACES, "city", "tick_seconds", "max_speed_kmh", "site_seed")

    city: str | os.PathLike[str] | Any = "generated"  # or a graph, or what `open_streets` returned
    tick_seconds: float | None = None  # None sizes it to the map
    max_speed_kmh: float | None = None
    site_seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_number, "site_seed", 0, whole=True)
        if self.tick_seconds is not None:
            self._check(check_number, "tick_seconds", 0.1, 86_400)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FleetSettings(CourierSettings):
    num_couriers: int = 4
    patience: int = 10
    lost_penalty: float | None = None
    team_reward: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(check_number, "num_couriers", 1, MAX_COURIERS, whole=True)
        self._check(check_flag, "team_reward")


@dataclasses.dataclass(frozen=True, kw_only=True)
class GridFleetSettings(FleetSettings, GridSettings):
    PLACES = GridSettings.PLACES


@dataclasses.dataclass(frozen=True, kw_only=True)
class RoadFleetSettings(FleetSettings, RoadSettings):
    PLACES = RoadSettings.PLACES


def _check_list(name: str, given: Any, of_what: str, longest: int) -> list[Any]:
    listed = given.tolist() if isinstance(given, np.ndarray) else given
    if not (isinstance(listed, list | tuple) and 1 <= len(listed) <= longest):
        raise InputError(f"{name} must be a list of 1 to {longest:,} {of_what}, not {given!r:.80}")
    return list(listed)


def _check_profile(name: str, given: Any, horizon: int) -> list[float]:
    listed = _check_list(name, given, "numbers (at most one a tick)", min(horizon, MAX_PERIODS))
    rates = [check_number(f"{name}[{index}]", rate, 0) for index, rate in enumerate(listed)]
    if not any(rates):
        raise InputError(f"{name} must be above zero somewhere")
    return rates


def _check_variants(name: str, given: Any, varying: Sequence[str]) -> list[dict[str, Any]]:
    listed = _check_list(name, given, "dicts of settings", MAX_VARIANTS)
    for index, changes in enumerate(listed):
        if not isinstance(changes, Mapping):
            raise InputError(f"{name}[{index}] must be a dict of settings, not {changes!r:.80}")
        for key in changes:
            if key not in varying:
                raise InputError(
                    f"{name}[{index}]: {key!r} cannot differ between worlds; "
                    f"choose from {', '.join(varying)}"
                )
    return [dict(changes) for changes in listed]
