"""Speeds by time of day and vehicle, as multiples of each vehicle's own."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.errors import InputError
from couriergym.world.compiled import Array
from couriergym.world.days.records import TRAFFIC_PERIODS

RUSH_HOUR, OTHERS = "rush-hour", "all"
SLOWEST, FASTEST = 0.05, 5.0
# The built-in profile is made up: each peak's hour, spread and share of the speed that a car loses.
_PEAKS = ((8.25, 1.0, 0.35), (12.75, 1.25, 0.15), (17.75, 1.25, 0.4))
_EXPOSURE = {"foot": 0.0, "bicycle": 0.25, "motor": 1.0}


@dataclasses.dataclass(frozen=True)
class Traffic:
    """A factor for each half hour from midnight, by vehicle; `OTHERS` is for those not named."""

    factors: Mapping[str, tuple[float, ...]]

    def of(self, vehicle: str) -> Array:
        return np.array(self.factors.get(vehicle) or self.factors.get(OTHERS) or 1.0)


def rush_hour(roads: Mapping[str, str]) -> Traffic:
    """For vehicles that use these kinds of roads."""
    hours = (np.arange(TRAFFIC_PERIODS) + 0.5) * 24 / TRAFFIC_PERIODS
    lost = sum(share * np.exp(-0.5 * ((hours - at) / spread) ** 2) for at, spread, share in _PEAKS)
    exposures = {OTHERS: 1.0} | {name: _EXPOSURE[kind] for name, kind in roads.items()}
    return traffic_from({name: np.round(1 - each * lost, 3) for name, each in exposures.items()})


def traffic_from(given: Any) -> Traffic:
    """From a factor for each hour or half hour, or a mapping from vehicles to such lists."""
    factors = {}
    for vehicle, listed in (given if isinstance(given, Mapping) else {OTHERS: given}).items():
        try:
            values = np.array(listed, float)
        except (TypeError, ValueError):
            values = np.zeros(0)
        if values.shape not in ((24,), (TRAFFIC_PERIODS,)):
            raise InputError(
                f'traffic must be "{RUSH_HOUR}", a table\'s file, 24 or {TRAFFIC_PERIODS} speed '
                f"factors, or such factors for each vehicle; not {listed!r:.80}"
            )
        if not ((values >= SLOWEST) & (values <= FASTEST)).all():
            raise InputError(
                f"traffic's factors multiply the speed, and must be from {SLOWEST} to {FASTEST:g}"
            )
        factors[str(vehicle).lower()] = tuple(
            values.repeat(TRAFFIC_PERIODS // len(values)).tolist()
        )
    return Traffic(factors)
