"""Each edge's length and travel time. A unit that no heading states is checked before use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from couriergym.data.street_maps.amounts import read_amounts
from couriergym.data.street_maps.records import AttributeTable
from couriergym.data.street_maps.speed_limits import KMH_PER_MPH, PLAUSIBLE_KMH
from couriergym.data.street_maps.spellings import FOOT, MILE, STATED, UNITS, could_hold
from couriergym.data.tables.headings import plain_name
from couriergym.errors import InputError
from couriergym.world.streets import (
    FARTHEST_METRES,
    KMH_PER_METRE_PER_SECOND,
    Floats,
    travel_seconds,
)

# The median of the edges' lengths over those on the drawing: what can be, and what proves a unit.
POSSIBLE_DETOUR, USUAL_DETOUR = (0.8, 2.5), (0.95, 1.25)
POSSIBLE_KMH = (1.0, 600.0)  # of length over time; minutes read as seconds give more
FEWEST_EDGES_TO_PROVE = 5
SHORTEST_MEDIAN_METRES = 10.0  # lengths with a lower median are more likely km or miles
_HOW_TO_NAME = {
    "time": "seconds or minutes",
    "length": "metres, km, miles or feet",
    "speed": "speed_kmh, speed_mph or speed_mps",
}


@dataclass
class Quantities:
    """Reads a table's quantities in seconds, metres and km/h. NaN marks what is not given."""

    table: AttributeTable
    drawn: Floats | None  # each row's length by its coordinates
    drawn_in_metres: bool  # whether the coordinates' unit is certain
    has_shapes: bool
    declared: Mapping[str, float]  # units that another file gives, as factors
    drawn_in_feet: bool
    needs_units: bool  # whether the format leaves them open, as GMNS does
    notes: list[str] = field(default_factory=list)
    to_scale: bool = True  # whether the coordinates agree with the lengths
    weight_is_used: bool = False
    _length_unit: float = 1.0

    @property
    def is_imperial(self) -> bool:
        return self.drawn_in_feet or self._length_unit in (MILE, FOOT, 3 * FOOT)

    def read(self) -> tuple[Floats, Floats, Floats]:
        """Seconds, metres and km/h."""
        seconds, metres = self._times(), self._lengths()
        kmh = self._speeds()
        has_time, has_length, has_speed = (not np.isnan(v).all() for v in (seconds, metres, kmh))
        speed_columns = ("stated_speed", "bare_speed", "maxspeed")
        if not (has_time or any(column in self.table for column in speed_columns)):
            self._refuse_if_unused("speed")
        if not (has_time or has_speed):
            self._refuse_if_unused("time")
        if not (has_length or self.has_shapes):
            self._refuse_if_unused("length")
        if "weight" in self.table and not (has_time or has_length):
            seconds, metres = self._weights()
        elif "bare_time" in self.table or "bare_length" in self.table:
            self._check_pace(seconds, metres, "bare_time", "bare_length", "stated_time")
        if self.drawn is not None and not self.drawn_in_metres:
            self.to_scale = _within(self._detour(metres), POSSIBLE_DETOUR, if_unknown=True)
        return seconds, metres, kmh

    def _times(self) -> Floats:
        stated, bare = self._given("time")
        if self.needs_units and not np.isnan(bare).all():
            if "bare_speed" not in self.table and "stated_speed" not in self.table:
                raise self._unknown_unit("time", "bare_time", "GMNS leaves it open")
            heading = self.table.headings["bare_time"]
            self.notes.append(f"'{heading}' has no unit, so times come from speeds")
            return stated
        return self._either("time", stated, bare, 1.0)

    def _lengths(self) -> Floats:
        stated, bare = self._given("length")
        if "stated_length" in self.table:
            self._length_unit = self._stated_unit("length")
            detour = self._detour(stated)
            if self.drawn_in_metres and not _within(detour, (0.5, 10), if_unknown=True):
                raise self._unknown_unit("length", "stated_length", self._disagreement(detour))
        if not np.isnan(bare).all():
            if (unit := self._unit_of_lengths(bare)) is None:
                self.notes.append(f"'{self.table.headings['bare_length']}' fits no unit of length")
                return stated
            self._length_unit = unit
        return self._either("length", stated, bare, self._length_unit)

    def _unit_of_lengths(self, lengths: Floats) -> float | None:
        """None if none fits, and the lines can be measured instead."""
        unit, detour = self.declared.get("length", 1.0), self._detour(lengths)
        if self.drawn_in_metres and not np.isnan(detour):
            proven = [u for u in (1.0, 1000.0, FOOT, MILE) if _within(detour * u, USUAL_DETOUR)]
            is_many = self.has_shapes or (lengths > 0).sum() >= FEWEST_EDGES_TO_PROVE
            if proven and proven != [unit] and is_many:
                name = _name("length", proven[0])
                self.notes.append(f"the coordinates show that lengths are in {name}")
                return proven[0]
            if _within(detour * unit, POSSIBLE_DETOUR):
                return unit
            if self.has_shapes:
                return None
            raise self._unknown_unit("length", "bare_length", self._disagreement(detour * unit))
        median = _median(lengths[lengths > 0]) * unit
        if "length" in self.declared:
            if median > 50_000:
                problem = f"by config.csv the median edge is {median / 1000:,.0f} km"
                raise self._unknown_unit("length", "bare_length", problem)
        elif self.needs_units:
            raise self._unknown_unit("length", "bare_length", "no config.csv gives long_length")
        elif detour < POSSIBLE_DETOUR[0] / 2 or _within(detour * FOOT, USUAL_DETOUR):
            raise self._unknown_unit("length", "bare_length", self._disagreement(detour))
        elif median < SHORTEST_MEDIAN_METRES and not _within(detour, POSSIBLE_DETOUR):
            problem = f"as metres, the median edge is {median:.2g} m"
            raise self._unknown_unit("length", "bare_length", problem)
        return unit

    def _speeds(self) -> Floats:
        stated, bare = self._given("speed")
        distinct = np.unique(bare[bare > 0])
        if "speed" in self.declared:
            unit = self.declared["speed"]
        elif self.is_imperial:
            unit = KMH_PER_MPH
        elif _are_round(distinct * KMH_PER_METRE_PER_SECOND) and not _are_round(distinct, 1):
            unit = KMH_PER_METRE_PER_SECOND  # such as SUMO's and MATSim's 13.89
        else:
            unit = 1.0
        kmh = self._either("speed", stated, bare, unit)
        for column in ("stated_speed", "bare_speed"):
            if column in self.table:
                self.table.refuse(column, kmh == 0, "is not a speed above 0")
                if not _within(median := _median(kmh), PLAUSIBLE_KMH, if_unknown=True):
                    raise self._unknown_unit("speed", column, f"the median is {median:,.3g} km/h")
        return kmh

    def _weights(self) -> tuple[Floats, Floats]:
        weights = self.table.numbers("weight", 0, FARTHEST_METRES, allow_blank=True)
        nothing = np.full(len(weights), np.nan)
        self.weight_is_used, heading = True, self.table.headings["weight"]
        if self.drawn_in_metres and _within(self._detour(weights), USUAL_DETOUR):
            self.notes.append(f"the coordinates show that '{heading}' is metres")
            return nothing, weights
        self.notes.append(f"'{heading}' is read as seconds")
        self._check_pace(weights, nothing, "weight")
        return weights, nothing

    def _check_pace(self, seconds: Floats, metres: Floats, *columns: str) -> None:
        if self.drawn is not None and self.drawn_in_metres:
            metres = np.where(np.isnan(metres), self.drawn, metres)
        timed = seconds > 0
        kmh = _median(travel_seconds(metres[timed], 1) / seconds[timed])
        if not _within(kmh, POSSIBLE_KMH, if_unknown=True):
            column = next(column for column in columns if column in self.table)
            quantity = "length" if column == "bare_length" else "time"
            raise self._unknown_unit(quantity, column, f"the median speed would be {kmh:,.3g} km/h")

    def _either(self, quantity: str, stated: Floats, bare: Floats, unit: float) -> Floats:
        if not np.isnan(bare).all():
            heading = self.table.headings[f"bare_{quantity}"]
            self.notes.append(f"'{heading}' is read as {_name(quantity, unit)}")
        return np.where(np.isnan(stated), bare * unit, stated)

    def _given(self, quantity: str) -> tuple[Floats, Floats]:
        """The values whose unit a heading or a cell states, in ours, and the others as they are."""
        columns = f"stated_{quantity}", f"bare_{quantity}"
        first, second = amounts = [read_amounts(self.table, name, quantity) for name in columns]
        if lists := sum(each.unused_lists for each in amounts):
            self.notes.append(f"{lists:,} {quantity}(s) are lists, which are not used")
        stated = np.fmax(first.plain * self._stated_unit(quantity), first.converted)
        stated = np.where(np.isnan(stated), second.converted, stated)
        return stated, np.where(np.isnan(stated), second.plain, np.nan)

    def _stated_unit(self, quantity: str) -> float:
        heading = self.table.headings.get(f"stated_{quantity}", "")
        return STATED[quantity].get(plain_name(heading), 1.0)

    def _detour(self, lengths: Floats) -> float:
        if self.drawn is None:
            return np.nan
        both = (self.drawn > 0) & (lengths > 0)
        return _median(lengths[both] / self.drawn[both])

    def _disagreement(self, detour: float) -> str:
        return f"the edges would be {detour:,.3g} times as long as the coordinates show"

    def _refuse_if_unused(self, quantity: str) -> None:
        if heading := could_hold(quantity, self.table.unused_headings):
            raise InputError(
                f"{self.table.path} gives no {quantity} that is known, and '{heading}' could be "
                f"it. Name it by its unit, as {_HOW_TO_NAME[quantity]}, or remove it."
            )

    def _unknown_unit(self, quantity: str, column: str, reason: str) -> InputError:
        return InputError(
            f"{self.table.path}: the unit of '{self.table.headings[column]}' is in doubt: "
            f"{reason}. Name it by its unit, as {_HOW_TO_NAME[quantity]}."
        )


def _name(quantity: str, factor: float) -> str:
    name = next(name for name, value in UNITS[quantity].items() if value == factor)
    return {"kmh": "km/h", "mps": "m/s"}.get(name, name)


def _median(values: Floats) -> float:
    values = values[~np.isnan(values)]
    return float(np.median(values)) if len(values) else np.nan


def _within(value: float, bounds: tuple[float, float], if_unknown: bool = False) -> bool:
    return if_unknown if np.isnan(value) else bounds[0] <= value <= bounds[1]


def _are_round(values: Floats, step: float = 5) -> bool:
    """Whether most are multiples of `step`, as speed limits are of 5 km/h."""
    return bool(2 * (np.abs(values - step * np.rint(values / step)) < 0.03).sum() > len(values))
