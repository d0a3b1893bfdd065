"""A calibration's values. Times are seconds, and None is what the log could not show."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.errors import InputError, check_mapping, check_number
from couriergym.world.day import (
    DAY,
    HOUR,
    MAX_SPEED_KMH,
    MIN_SPEED_KMH,
    MINUTE,
    Day,
    Indices,
    Terms,
    seconds_past_midnight,
)
from couriergym.world.day_identity import Identity, is_identity
from couriergym.world.streets import Floats
from couriergym.world.what_ifs import straight_km

ANY_VEHICLE = "all"
LEVELS = np.array([0, 1, 2.5, 5, *range(10, 100, 10), 95, 97.5, 99, 99.75, 100]) / 100
FITTED_TERMS = ("pick_up_service", "drop_off_service", "max_click_to_door")
LONGEST_PROMISE = 90 * MINUTE
BANDS = {"hour": 24, "load": 32, "distance": 12}
_LOAD_WINDOW = 2 * HOUR
_LEAST_SHARE = 0.1  # of the mean preparation, which no restaurant or hour goes below


@dataclasses.dataclass(frozen=True)
class Speeds:
    """Straight-line distance over the mean time of a ride, by vehicle and for `ANY_VEHICLE`."""

    kmh: Mapping[str, float]
    by_hour: Mapping[str, Sequence[float]]  # 24 factors
    travel_noise: float = 0.0

    def __post_init__(self) -> None:
        if ANY_VEHICLE not in check_mapping("kmh", self.kmh):
            raise InputError(f'kmh needs a speed for "{ANY_VEHICLE}"')
        for name, kmh in self.kmh.items():
            check_number(f"kmh.{name}", kmh, MIN_SPEED_KMH, MAX_SPEED_KMH)
            _check_list(f"by_hour.{name}", self.by_hour[name], 24, 0.05, 5)
        check_number("travel_noise", self.travel_noise, 0, 2)


@dataclasses.dataclass(frozen=True)
class Preparation:
    """From placing an order until it can be picked up: an expected time, times a random factor."""

    mean: float
    added: Mapping[str, Sequence[float]]  # to it, in each of the `BANDS`
    by_restaurant: Mapping[str, Sequence[float]]  # what each adds, and its share of the spread
    factors: Sequence[float]  # their quantiles at `LEVELS`
    usual_promise: Sequence[float] = (0.0, 0.0)  # at 0 km, and for each km
    per_promised: float = 0.0  # added for each second by which a promise is longer than that
    per_expected: float = 1.0  # of an `expected_ready_at`, which replaces all the above

    def __post_init__(self) -> None:
        check_number("the mean preparation", self.mean, 0, DAY)
        for name, count in BANDS.items():
            _check_list(f"added.{name}", self.added[name], count, -DAY, DAY)
        _check_list("factors", self.factors, len(LEVELS), 0, 1000)
        _check_list("usual_promise", self.usual_promise, 2, -DAY, DAY)
        pairs = [*check_mapping("by_restaurant", self.by_restaurant).values()] or [(0, 1)]
        _check_list("by_restaurant", pairs, (len(pairs), 2), -DAY, DAY)
        check_number("per_promised", self.per_promised, 0, 1)
        check_number("per_expected", self.per_expected, 0, 1000)

    def expected(self, day: Day) -> Floats:
        """From what is known of each order when it is placed."""
        orders = day.orders
        seconds = self.mean + self._restaurants(day)[:, 0]
        seconds += sum(np.take(self.added[name], band) for name, band in bands_of(day).items())
        usual = self.usual_promise[0] + self.usual_promise[1] * straight_km(day)
        seconds += self.per_promised * np.nan_to_num(promises_of(day) - usual)
        given = (orders.expected_ready_at - orders.placed_at) * self.per_expected
        return np.where(np.isnan(given), np.maximum(seconds, _LEAST_SHARE * self.mean), given)

    def draw(self, day: Day, generator: np.random.Generator) -> Floats:
        count = len(day.orders)  # a draw from each stratum, so that a day's mean is not luck
        levels = (generator.permutation(count) + generator.random(count)) / count
        factors = np.interp(levels, LEVELS, self.factors)
        factors = np.maximum(1 + (factors - 1) * self._restaurants(day)[:, 1], 0)
        return np.minimum(self.expected(day) * factors, DAY)

    def _restaurants(self, day: Day) -> Floats:
        ids = day.restaurants.ids[day.orders.restaurant]
        return np.array([self.by_restaurant.get(name, (0.0, 1.0)) for name in ids])


@dataclasses.dataclass(frozen=True, repr=False)
class Calibration:
    speeds: Speeds | None = None
    detour: float | None = None  # the platform's distance over the straight line
    pick_up_service: float | None = None
    drop_off_service: float | None = None
    max_click_to_door: float | None = None
    preparation: Preparation | None = None
    decline_rate: float | None = None
    time_zone: str | None = None  # as the log was read, which sets what its hours mean
    days: Identity = dataclasses.field(default_factory=list)  # those it was fitted on

    def __post_init__(self) -> None:
        Terms(**self.terms)
        check_number("decline_rate", self.decline_rate or 0, 0, 0.9)
        if not is_identity(self.days):
            raise InputError("its days cannot be read")

    @property
    def terms(self) -> dict[str, Any]:
        return {name: value for name in FITTED_TERMS if (value := getattr(self, name)) is not None}


def bands_of(day: Day) -> dict[str, Indices]:
    """Each order's hour, how many came shortly before it, and its trip. Two bands double those."""
    placed_at = day.orders.placed_at
    recent = np.arange(len(placed_at)) - np.searchsorted(placed_at, placed_at - _LOAD_WINDOW)
    bands = {
        "hour": (placed_at + seconds_past_midnight(day)) // HOUR % 24,
        "load": 2 * np.log2(1 + recent),
        "distance": 2 * np.log2(1 + straight_km(day)),
    }
    return {name: np.minimum(bands[name], count - 1).astype(int) for name, count in BANDS.items()}


def promises_of(day: Day) -> Floats:
    """NaN where all are the same, as when the log has none."""
    seconds = np.minimum(day.orders.promised_at - day.orders.placed_at, LONGEST_PROMISE)
    return seconds if np.ptp(seconds) > 1 else seconds * np.nan


def _check_list(name: str, values: Any, shape: Any, low: float, high: float) -> None:
    array = np.array(values, float)
    if array.shape != np.empty(shape).shape or not ((array >= low) & (array <= high)).all():
        raise InputError(f"{name} needs {shape} numbers from {low:g} to {high:g}")
