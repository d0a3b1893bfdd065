"""Grubhub's meal-delivery instances as published, and solutions in the publishers' format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data.new_files import write_new_files
from couriergym.data.user_files import read_text
from couriergym.errors import InputError
from couriergym.world.day import (
    MAX_CAPACITY,
    MINUTE,
    Couriers,
    Day,
    Orders,
    Outcome,
    Restaurants,
    Terms,
)
from couriergym.world.streets import Floats

PARAMETERS_FILE = "instance_parameters.txt"
# Each of our terms, with the publishers' heading and the factor to our unit.
PARAMETERS = {
    "metres_per_minute": ("meters_per_minute", 1.0),
    "pick_up_service": ("pickup service minutes", MINUTE),
    "drop_off_service": ("dropoff service minutes", MINUTE),
    "target_click_to_door": ("target click-to-door", MINUTE),
    "max_click_to_door": ("maximum click-to-door", MINUTE),
    "pay_per_order": ("pay per order", 1.0),
    "pay_per_hour": ("guaranteed pay per hour", 1.0),
}
SHIFT_START = "0"
MAX_LINES, LARGEST_NUMBER = 1_000_000, 1e12


class _PublishedFile:
    """The format is fixed, so this spares a replay the time that `read_table` takes to look."""

    def __init__(self, path: Path) -> None:
        lines = read_text(path, MAX_LINES)[0].splitlines()
        rows = {number: line.split("\t") for number, line in enumerate(lines, 1) if line.strip()}
        if len(rows) < 2:
            raise InputError(f"{path} needs a header and at least one row.")
        self.path, self.lines = path, list(rows)[1:]
        header, *body = rows.values()
        for row, cells in enumerate(body):
            if len(cells) != len(header):
                raise self.refusal(row, f"{len(cells)} tab-separated cells, not {len(header)}")
        self.columns = {
            name.strip().lower(): cells for name, *cells in zip(header, *body, strict=True)
        }

    def refusal(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}.")

    def text(self, column: str) -> list[str]:
        if column not in self.columns:
            raise InputError(
                f"{self.path} has no tab-separated column '{column}' on its first line."
            )
        return [cell.strip() for cell in self.columns[column]]

    def numbers(self, column: str, whole: bool = True) -> Floats:
        numbers = []
        for row, cell in enumerate(self.text(column)):
            try:
                numbers.append(float(cell))
            except ValueError:
                raise self.refusal(row, f"{column} '{cell[:60]}' is not a number") from None
            if not abs(numbers[-1]) < LARGEST_NUMBER:
                raise self.refusal(
                    row, f"{column} '{cell[:60]}' is not a number under {LARGEST_NUMBER:g}"
                )
            if whole and not numbers[-1].is_integer():
                raise self.refusal(row, f"{column} '{cell[:60]}' is not a whole number")
        return np.array(numbers)

    def xy(self) -> Floats:
        return np.column_stack([self.numbers("x"), self.numbers("y")])


def read_instance(folder: Path, **term_changes: Any) -> Day:
    parameters, restaurants, orders, couriers = (
        _PublishedFile(folder / name)
        for name in (PARAMETERS_FILE, "restaurants.txt", "orders.txt", "couriers.txt")
    )
    published: dict[str, Any] = {
        term: parameters.numbers(heading, whole=False)[0] * unit
        for term, (heading, unit) in PARAMETERS.items()
    }
    # The rules set no capacity, but 90 minutes hold fewer drop-offs than this.
    terms = Terms(time_step=MINUTE, capacity=MAX_CAPACITY, one_restaurant_bundles=True, **published)
    terms = replace(terms, **term_changes)

    restaurant_ids = restaurants.text("restaurant")
    index_of = {name: index for index, name in enumerate(restaurant_ids)}
    for row, name in enumerate(orders.text("restaurant")):
        if name not in index_of:
            raise orders.refusal(row, f"restaurant '{name[:60]}' is not in restaurants.txt")
    placed_at = orders.numbers("placement_time") * MINUTE
    rows = np.argsort(placed_at, kind="stable")
    return Day(
        is_grubhub=True,
        name=folder.resolve().name,
        terms=terms,
        restaurants=Restaurants(np.array(restaurant_ids, object), restaurants.xy()),
        orders=Orders(
            ids=np.array(orders.text("order"), object)[rows],
            restaurant=np.array([index_of[name] for name in orders.text("restaurant")])[rows],
            xy=orders.xy()[rows],
            placed_at=placed_at[rows],
            ready_at=orders.numbers("ready_time")[rows] * MINUTE,
            promised_at=placed_at[rows] + terms.target_click_to_door,
            tip=np.zeros(len(rows)),
        ),
        couriers=Couriers(
            ids=np.array(couriers.text("courier"), object),
            xy=couriers.xy(),
            on_at=couriers.numbers("on_time") * MINUTE,
            off_at=couriers.numbers("off_time") * MINUTE,
        ),
    )


def write_solution(day: Day, outcome: Outcome, folder: str | os.PathLike[str]) -> None:
    """Write the three `solution_info_*.txt` files, which list delivered orders only."""
    for ids in (day.orders.ids, day.restaurants.ids, day.couriers.ids):
        if spaced := [name for name in ids if len(name.split()) != 1]:
            raise InputError(f"Grubhub's solution files cannot hold the id {spaced[0]!r}.")
    if len(set(day.couriers.ids)) < len(day.couriers):
        raise InputError("Grubhub's solution files cannot hold a courier with several shifts.")
    files = {"assignments": _assignments, "orders": _deliveries, "couriers": _moves}
    write_new_files(
        folder,
        {f"solution_info_{name}.txt": _lines(rows(day, outcome)) for name, rows in files.items()},
    )


def _assignments(day: Day, outcome: Outcome) -> Iterator[Sequence[str]]:
    yield "assignment_time", "pickup_time", "courier", "orders"
    orders, starts = outcome.bundles()
    assigned_at = np.maximum.reduceat(outcome.assigned_at[orders], starts)
    ends = [*starts[1:], len(orders)]
    for bundle in np.argsort(assigned_at, kind="stable"):
        carried = orders[starts[bundle] : ends[bundle]]
        times = assigned_at[bundle], outcome.picked_up_at[carried[0]]
        courier = day.couriers.ids[outcome.courier[carried[0]]]
        yield *map(_minutes, times), courier, *day.orders.ids[carried]


def _deliveries(day: Day, outcome: Outcome) -> Iterator[Sequence[str]]:
    yield "order", "placement_time", "ready_time", "pickup_time", "dropoff_time", "courier"
    orders = day.orders
    stages = orders.placed_at, orders.ready_at, outcome.picked_up_at, outcome.delivered_at
    for order in np.flatnonzero(outcome.delivered):
        times = (_minutes(stage[order]) for stage in stages)
        yield orders.ids[order], *times, day.couriers.ids[outcome.courier[order]]


def _moves(day: Day, outcome: Outcome) -> Iterator[Sequence[str]]:
    yield "courier", "departure_time", "origin", "destination"
    legs, places = outcome.legs, dict.fromkeys(day.couriers.ids, SHIFT_START)
    for leg in np.argsort(legs.courier, kind="stable"):
        courier, order = day.couriers.ids[legs.courier[leg]], legs.to_order[leg]
        end = day.orders.ids[order] if order >= 0 else day.restaurants.ids[legs.to_restaurant[leg]]
        yield courier, _minutes(legs.departed_at[leg]), places[courier], end
        places[courier] = end


def _minutes(seconds: float) -> str:
    return f"{seconds / MINUTE:.10g}"


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    return "".join(" ".join(row) + "\n" for row in rows).encode()
