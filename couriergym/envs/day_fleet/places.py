"""The restaurants that an idle courier may ride to."""

import numpy as np

from couriergym.envs.day_fleet.heat_map import beside, idle_near
from couriergym.envs.day_fleet.state import Fleet
from couriergym.world.city import NONE
from couriergym.world.compiled import Record, inlined
from couriergym.world.days.routes import pick_up_time
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import free_flow_time

SOONEST, NEXT_SOONEST, HOT_SPOT, BUSIEST = range(4)
_REACH, _HOT_SPOT_REACH = 8, 4  # in cells
_HALVING = 3.0  # a hot spot counts half at this many cells
_MOST_TRIED = 8  # orders, from the nearest on


def _cells_within(reach: int) -> np.ndarray:
    """Steps east and north, nearest first."""
    steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    squares = (steps**2).sum(1)
    return steps[np.argsort(squares, kind="stable")[: (squares <= reach**2).sum()]].copy()


_STEPS, _HOT_SPOT_STEPS = _cells_within(_REACH), _cells_within(_HOT_SPOT_REACH)


@inlined
def find_cooking(
    platform: Platform, fleet: Fleet, courier: Record, centre: int
) -> tuple[int, int, int]:
    """Unclaimed orders by when they will be ready: the first at the courier's own place, and the
    first at each of two others that it could reach in time. NONE where there is none."""
    orders, now = platform.orders, platform.clock.now
    here = first = second = NONE
    tried = 0
    for step in range(len(_STEPS)):
        cell = fleet.cells[beside(centre, _STEPS[step, 0], _STEPS[step, 1])]
        if cell.listed != fleet.world.surveys:
            continue
        for number in range(1 + (cell.cooking[0] != cell.cooking[1])):
            slot, tried = int(cell.cooking[number]), tried + 1
            order = orders[slot]
            ride = free_flow_time(platform, courier, courier.place, order.restaurant)
            if ride == 0:
                here = slot if _is_sooner(platform, slot, here) else here
            elif pick_up_time(platform.rules, now + ride, 0) <= order.expected_ready_at:
                if first != NONE and orders[first].kitchen == order.kitchen:
                    continue
                if _is_sooner(platform, slot, first):
                    first, second = slot, first
                elif _is_sooner(platform, slot, second):
                    second = slot
        if tried >= _MOST_TRIED:
            break
    return here, first, second


@inlined
def _is_sooner(platform: Platform, slot: int, other: int) -> bool:
    orders = platform.orders
    return other == NONE or orders[slot].expected_ready_at < orders[other].expected_ready_at


@inlined
def find_hot_spot(fleet: Fleet, centre: int) -> int:
    """The kitchen with the most recent orders for each idle courier, less for distance; or NONE."""
    kitchen, most = NONE, 0.0
    for step in range(len(_HOT_SPOT_STEPS)):
        east, north = _HOT_SPOT_STEPS[step, 0], _HOT_SPOT_STEPS[step, 1]
        cell = beside(centre, east, north)
        if fleet.cells[cell].kitchen != NONE:
            distance = 1 + (east * east + north * north) / _HALVING**2
            share = fleet.cells[cell].orders / (distance * (1 + idle_near(fleet, cell)))
            if share > most:
                kitchen, most = int(fleet.cells[cell].kitchen), share
    return kitchen
