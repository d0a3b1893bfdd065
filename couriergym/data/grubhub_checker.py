"""Checks a solution to a Grubhub instance against the publishers' rules.

It reads the text files itself and imports nothing from this package, so that a mistake in the
reader or the simulator cannot be repeated here. Times are minutes, as in the files.
"""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

Point = tuple[float, float]

MAX_FILE_BYTES = 64 << 20
LARGEST_NUMBER, LEAST_SPEED = 1e12, 1


class Order(NamedTuple):
    restaurant: str
    placed: float
    ready: float


class Shift(NamedTuple):
    start: Point
    on: float
    off: float


class Bundle(NamedTuple):
    assigned: float
    picked_up: float
    orders: list[str]


class Delivery(NamedTuple):
    placed: float
    ready: float
    picked_up: float
    dropped_off: float
    courier: str


class Move(NamedTuple):
    departed: float
    origin: str
    destination: str


class Unreadable(Exception):
    pass


def check_solution(
    instance_folder: str | os.PathLike[str],
    solution_folder: str | os.PathLike[str],
    repositioning: bool = False,
) -> list[str]:
    """A sentence for each rule that the solution breaks; none if it is feasible.

    With `repositioning`, a courier may go to a restaurant without, or ahead of, an assignment.
    """
    try:
        case = _Case(Path(instance_folder), Path(solution_folder))
    except Unreadable as error:
        return [str(error)]
    # Routes can be followed only once every name is known and every order is listed once.
    violations = list(case.check_lists())
    if not violations:
        for courier in case.shifts:
            found = [*case.check_bundles(courier), *case.check_route(courier, repositioning)]
            violations += [f"{courier}: {violation}" for violation in found]
    return violations


def _rows(path: Path, kinds: str, more: bool = False) -> Iterator[list]:
    """The lines below the header. `kinds` has a letter per cell: w for a word, n for a number."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"{path} holds over {MAX_FILE_BYTES >> 20} MB")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise Unreadable(f"{path} cannot be read: {error}") from error
    for number, line in enumerate(lines[1:], 2):
        if not (words := line.split()):
            continue
        try:
            pairs = zip(words[: len(kinds)] if more else words, kinds, strict=True)
            cells = [float(word) if kind == "n" else word for word, kind in pairs]
            if not all(isinstance(cell, str) or abs(cell) < LARGEST_NUMBER for cell in cells):
                raise ValueError
        except ValueError:
            raise Unreadable(f"{path}, line {number} is malformed: {line[:80]}") from None
        yield cells + words[len(kinds) :]


class _Case:
    def __init__(self, instance: Path, solution: Path) -> None:
        parameters = list(_rows(instance / "instance_parameters.txt", "nnnnnnn"))
        if len(parameters) != 1 or parameters[0][0] < LEAST_SPEED:
            raise Unreadable(f"{instance / 'instance_parameters.txt'} needs one row, with a speed")
        self.speed, pickup_service, dropoff_service, _, self.longest, _, _ = parameters[0]
        self.half_pickup, self.half_dropoff = pickup_service / 2, dropoff_service / 2
        self.places = {name: (x, y) for name, x, y in _rows(instance / "restaurants.txt", "wnn")}
        self.orders: dict[str, Order] = {}
        for name, x, y, placed, restaurant, ready in _rows(instance / "orders.txt", "wnnnwn"):
            self.places[name], self.orders[name] = (x, y), Order(restaurant, placed, ready)
        self.shifts = {
            name: Shift((x, y), on, off)
            for name, x, y, on, off in _rows(instance / "couriers.txt", "wnnnn")
        }

        self.bundles: dict[str, list[Bundle]] = defaultdict(list)
        assignments = _rows(solution / "solution_info_assignments.txt", "nnww", more=True)
        for assigned, picked_up, courier, *orders in sorted(assignments, key=lambda row: row[1]):
            self.bundles[courier].append(Bundle(assigned, picked_up, orders))
        deliveries = list(_rows(solution / "solution_info_orders.txt", "wnnnnw"))
        self.listed = Counter(row[0] for row in deliveries)
        self.deliveries = {name: Delivery(*rest) for name, *rest in deliveries}
        self.moves: dict[str, list[Move]] = defaultdict(list)
        self.scattered, previous = set(), None
        for courier, *move in _rows(solution / "solution_info_couriers.txt", "wnww"):
            if courier != previous and courier in self.moves:
                self.scattered.add(courier)
            self.moves[courier].append(Move(*move))
            previous = courier

    def check_lists(self) -> Iterator[str]:
        assigned = Counter(
            name for bundles in self.bundles.values() for b in bundles for name in b.orders
        )
        for name in assigned | self.listed:
            if name not in self.orders:
                yield f"{name} is not an order of the instance"
            elif assigned[name] > 1:
                yield f"{name} is assigned more than once"
            elif assigned[name] != self.listed[name]:
                yield f"{name} must be listed once as assigned and once as delivered"
        for courier in self.bundles | self.moves:
            if courier not in self.shifts:
                yield f"{courier} is not a courier of the instance"
            if courier in self.scattered:
                yield f"{courier}: its moves are not listed together"
            for move in self.moves.get(courier, ()):
                if move.destination not in self.places:
                    yield f"{courier}: {move.destination} is not a place of the instance"

    def check_bundles(self, courier: str) -> Iterator[str]:
        shift = self.shifts[courier]
        for assigned, picked_up, names in self.bundles[courier]:
            label = "+".join(names)
            if len({self.orders[name].restaurant for name in names}) > 1:
                yield f"{label} comes from more than one restaurant"
            if assigned < shift.on:
                yield f"{label} is assigned at {assigned:g}, before on_time"
            if picked_up > shift.off:
                yield f"{label} is picked up at {picked_up:g}, after off_time"
            if picked_up < assigned:
                yield f"{label} is picked up at {picked_up:g}, before its assignment"
            for name in names:
                order, delivery = self.orders[name], self.deliveries[name]
                dropped_off = delivery.dropped_off
                if delivery != (order.placed, order.ready, picked_up, dropped_off, courier):
                    yield f"the row for {name} disagrees with the instance or its assignment"
                if assigned < order.placed:
                    yield f"{name} is assigned at {assigned:g}, before it is placed"
                if picked_up < order.ready:
                    yield f"{name} is picked up at {picked_up:g}, before it is ready"
                if dropped_off - order.placed > self.longest:
                    yield f"{name} takes longer than the maximum click-to-door"

    def check_route(self, courier: str, repositioning: bool) -> Iterator[str]:
        shift, moves = self.shifts[courier], self.moves[courier]
        waiting = self.bundles[courier][::-1]
        on_board: list[str] = []
        place, point, free_at, busy_with = "0", shift.start, shift.on, "on_time"
        for number, (departed, origin, destination) in enumerate(moves, 1):
            if origin != place:
                yield f"leaves {origin} at {departed:g}, but is at {place}"
            if departed < free_at:
                yield f"leaves {place} at {departed:g}, before {busy_with} at {free_at:g}"
            arrived = departed + math.ceil(math.dist(point, self.places[destination]) / self.speed)
            place, point = destination, self.places[destination]
            free_at, busy_with = arrived, "arriving there"

            if on_board or place in self.orders:
                if on_board[:1] != [place]:
                    yield f"goes to {place}, but has {'+'.join(on_board) or 'nothing'} on board"
                    return
                dropped_off = self.deliveries[on_board.pop(0)].dropped_off
                if dropped_off != arrived + self.half_dropoff:
                    yield f"arrives at {arrived:g}, so cannot drop off {place} at {dropped_off:g}"
                free_at, busy_with = dropped_off + self.half_dropoff, "the drop-off service ends"
            elif waiting and number < len(moves) and moves[number].destination in self.orders:
                assigned, picked_up, names = waiting.pop()
                on_board, label = list(names), "+".join(names)
                if self.orders[names[0]].restaurant != place:
                    yield f"picks up {label} at {place}, the wrong restaurant"
                if picked_up < arrived + self.half_pickup:
                    yield f"arrives at {arrived:g}, so cannot pick up {label} at {picked_up:g}"
                if departed < assigned and not repositioning:
                    yield f"sets off for {label} at {departed:g}, ahead of its assignment"
                free_at, busy_with = picked_up + self.half_pickup, "the pick-up service ends"
            elif not repositioning:
                yield f"goes to {place} at {departed:g} without a pick-up there"
        for name in on_board + [name for bundle in waiting for name in bundle.orders]:
            yield f"never travels to {name}"
