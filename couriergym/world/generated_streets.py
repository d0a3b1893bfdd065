"""A made-up river town, so that the road environments work with no map file.

The town is laid out on a lattice of (column, row) cells around (0, 0), then bent into metres.
The river runs between rows 0 and 1.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from couriergym.errors import check_number
from couriergym.world.streets import (
    MAX_JUNCTIONS,
    Floats,
    StreetMap,
    build_street_map,
    travel_seconds,
)

Ints = NDArray[np.int64]

MIN_JUNCTIONS = 30
BLOCK_METRES = 120.0
RIVER_BLOCKS = 0.9
BLOCKS_BETWEEN_ARTERIALS = 6
ARTERIAL_KMH = 50.0
SIDE_STREET_KMH = 25.0
MISSING_SIDE_STREETS = 0.16
JUNCTIONS_PER_FOOD_PLACE = 10
# Centres are in town radii from the middle; the first district is downtown.
DISTRICT_CENTRES = np.array([[-0.35, 0.38], [0.42, -0.35]])
DISTRICT_SHARES = (0.65, 0.35)
DISTRICT_RADIUS = 0.3


def generated_streets(junctions: int = 600, seed: int = 0) -> StreetMap:
    """A town of about `junctions` junctions; the same arguments always give the same town."""
    check_number("junctions", junctions, MIN_JUNCTIONS, MAX_JUNCTIONS, whole=True)
    check_number("seed", seed, 0, 2**63 - 1, whole=True)
    rng = np.random.default_rng(int(seed))
    radius = float(np.sqrt(junctions / np.pi))
    cells = _town_cells(int(junctions), radius, rng)
    xy = _bend(cells, radius, rng)
    tail, head, kmh = _streets(cells, radius, rng)
    metres = np.linalg.norm(xy[head] - xy[tail], axis=1)
    streets = build_street_map(
        "generated",
        junction_ids=np.arange(len(cells)),
        xy=xy,
        tail=tail,
        head=head,
        seconds=travel_seconds(metres, kmh),
        metres=metres,
        food_xy=_food_places(cells, xy, radius, rng),
    )
    # The few corners that ended up cut off were never the user's, so there is nothing to report.
    return replace(streets, dropped="")


def _town_cells(count: int, radius: float, rng: np.random.Generator) -> Ints:
    """The `count` lattice cells inside a lobed outline."""
    reach = int(1.4 * radius) + 1
    cells = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    east, north = cells[:, 0] / 1.12, (cells[:, 1] - 0.5) * 1.12
    angle, phase = np.arctan2(north, east), rng.uniform(0, 2 * np.pi, 2)
    outline = 1 + 0.07 * np.sin(3 * angle + phase[0]) + 0.05 * np.sin(5 * angle + phase[1])
    nearest = np.argsort(np.hypot(east, north) / outline, kind="stable")[:count]
    return cells[np.sort(nearest)]


def _bend(cells: Ints, radius: float, rng: np.random.Generator) -> Floats:
    """Cells to metres: blocks are uneven, and streets follow the river's bends."""
    column, row = cells.T
    phase = rng.uniform(0, 2 * np.pi, 2)
    near_river = np.exp(-np.abs(row - 0.5) / radius)
    meander = 0.17 * radius * np.sin(3.2 * column / radius + phase[0]) * near_river
    east = column + 0.07 * radius * np.sin(2.5 * row / radius + phase[1])
    north = row + RIVER_BLOCKS * (row > 0) + meander
    jitter = rng.uniform(-0.16, 0.16, cells.shape)
    jitter[_is_arterial(cells) | _is_downtown(cells, radius)[:, None]] *= 0.2
    return (np.column_stack([east, north]) + jitter) * BLOCK_METRES


def _is_arterial(cells: Ints) -> NDArray[np.bool_]:
    """For each cell, whether its column and its row carry an arterial."""
    return np.asarray((cells - (0, 1)) % BLOCKS_BETWEEN_ARTERIALS == 0)


def _is_downtown(cells: Ints, radius: float) -> NDArray[np.bool_]:
    distance = np.linalg.norm(cells / radius - DISTRICT_CENTRES[0], axis=1)
    return np.asarray(distance < DISTRICT_RADIUS)


def _neighbours(cells: Ints, step: tuple[int, int]) -> tuple[Ints, Ints]:
    """Every pair of cells that are one `step` apart."""
    at = cells - cells.min(axis=0)
    index = np.full(at.max(axis=0) + 2, -1)
    index[at[:, 0], at[:, 1]] = np.arange(len(cells))
    beyond = index[at[:, 0] + step[0], at[:, 1] + step[1]]
    return np.flatnonzero(beyond >= 0), beyond[beyond >= 0]


def _streets(cells: Ints, radius: float, rng: np.random.Generator) -> tuple[Ints, Ints, Floats]:
    """Tails, heads and speeds. Only arterials cross the river; downtown streets are one-way."""
    on_arterial, in_downtown = _is_arterial(cells), _is_downtown(cells, radius)
    tails, heads, speeds = [], [], []
    for fixed_axis, step in enumerate([(0, 1), (1, 0)]):
        start, end = _neighbours(cells, step)
        arterial = on_arterial[start, fixed_axis]
        downtown = in_downtown[start] & in_downtown[end]
        over_river = (cells[start, 1] == 0) & (cells[end, 1] == 1)
        river_bank = (cells[start, 1] == 0) & (cells[end, 1] == 0)
        lucky = rng.random(len(start)) > MISSING_SIDE_STREETS
        built = arterial | (~over_river & (downtown | river_bank | lucky))
        two_way = arterial | ~downtown
        even = cells[start, fixed_axis] % 2 == 0
        kmh = np.where(arterial, ARTERIAL_KMH, SIDE_STREET_KMH)
        forward, backward = built & (two_way | even), built & (two_way | ~even)
        tails += [start[forward], end[backward]]
        heads += [end[forward], start[backward]]
        speeds += [kmh[forward], kmh[backward]]
    return np.concatenate(tails), np.concatenate(heads), np.concatenate(speeds)


def _food_places(cells: Ints, xy: Floats, radius: float, rng: np.random.Generator) -> Floats:
    """Most are in the districts; about one in ten is anywhere in town."""
    weight = np.full(len(cells), 0.1 / len(cells))
    for centre, share in zip(DISTRICT_CENTRES, DISTRICT_SHARES, strict=True):
        distance = np.linalg.norm(cells / radius - centre, axis=1)
        closeness = np.exp(-2 * (distance / DISTRICT_RADIUS) ** 2)
        weight += share * closeness / closeness.sum()
    count = len(cells) // JUNCTIONS_PER_FOOD_PLACE
    corners = rng.choice(len(cells), count, p=weight / weight.sum())
    return xy[corners] + rng.uniform(-0.25, 0.25, (count, 2)) * BLOCK_METRES
