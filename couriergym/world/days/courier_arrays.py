"""Couriers as columns of numbers, so that the processor compares several at a time."""

import math

import numpy as np

from couriergym.world.city import CityKind, Network, grid_time, straight_time
from couriergym.world.compiled import Array, inlined, record

# A board's rows. Its user fills `KEY`, by which couriers are ranked; infinity rules one out.
X, Y, PLACE, FREE_AT, OFF_AT, RIDE, KEY = _ROWS = range(7)
RANKED = record(key=np.float64, column=np.int64)


def make_boards(count: int, shifts: int) -> Array:
    return np.zeros((count, len(_ROWS), shifts))


@inlined
def pin(network: Network, board: Array, column: int, place: int, free_at: int, off_at: int) -> None:
    """Show a courier as free to set off from `place` at `free_at`."""
    board[X, column], board[Y, column] = network.places[place].x, network.places[place].y
    board[PLACE, column], board[FREE_AT, column], board[OFF_AT, column] = place, free_at, off_at


@inlined
def measure_rides(network: Network, board: Array, count: int, target: int) -> None:
    """Fill `RIDE` with each column's `travel_time` to the target."""
    end, rides = network.places[target], board[RIDE]
    x, y, xs, ys = end.x, end.y, board[X], board[Y]
    if network.kind == CityKind.ROADS:
        times, places = network.times[end.site], board[PLACE]
        for column in range(count):
            rides[column] = times[np.uint32(places[column])]
    elif network.kind == CityKind.GRID:
        for column in range(count):
            rides[column] = grid_time(xs[column] - x, ys[column] - y)
    else:
        for column in range(count):
            rides[column] = straight_time(network, xs[column] - x, ys[column] - y)


@inlined
def rank_columns(board: Array, count: int, ranked: Array) -> int:
    """Fill `ranked` with the columns of least `KEY`, the leftmost on ties. Returns how many."""
    keys, size, worst = board[KEY], 0, math.inf
    for column in range(count):
        key = keys[column]
        if key < worst:
            size = min(size + 1, len(ranked))
            rank = size - 1
            while rank > 0 and key < ranked[rank - 1].key:
                ranked[rank] = ranked[rank - 1]
                rank -= 1
            ranked[rank].key, ranked[rank].column = key, column
            if size == len(ranked):
                worst = ranked[size - 1].key
    return size
