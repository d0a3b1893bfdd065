"""The arrays of the couriers' seat. An agent is a person, who may work several shifts."""

from typing import NamedTuple

import numba
import numpy as np

from couriergym.world.actions import NUM_EXITS
from couriergym.world.compiled import Array, Record, record

NUM_PLACES = NUM_EXITS  # that an idle courier may ride to
MAP_CELLS = 64  # across; the map wraps round, so it needs no bounds from orders still to come

AGENT = record(
    earnings=np.float64,  # less riding costs
    metres=np.float64,
    offers=np.int32,
    declines=np.int32,
    moves=np.int32,
    forbidden=np.int32,
    active_at=np.int64,  # its latest answer to an offer, or move
    ask_at=np.int64,  # where to wait: not before then
    # Its latest decision:
    asked_at=np.int64,  # NONE before the first
    return_then=np.float64,
    reward=np.float64,  # since the one before,
    elapsed=np.float64,  # and the ticks
    order=np.int32,  # on offer, or NONE
    places=(np.int32, NUM_PLACES),  # kitchens, or NONE
)
SEAT = record(agent=np.int32, cost_per_metre=np.float64)  # of a shift; NONE if it has no policy
CELL = record(
    orders=np.float32,  # recent ones nearby, in units of the world's `order_weight`
    idle=np.float32,  # couriers nearby,
    counted=np.int32,  # at this tick
    kitchen=np.int32,  # of its latest order, or NONE
    # Of its orders that are being made and that nobody has accepted, the first and last to be ready
    cooking=(np.int32, 2),
    listed=np.int32,  # at this tick
)
WORLD = record(
    until=np.int64,  # the next tick
    began=np.int64,  # the step
    legs_paid=np.int64,
    usual_pay=np.float64,
    team_return=np.float64,  # up to the last tick
    # The survey of that tick:
    surveyed_at=np.int64,
    surveys=np.int32,
    orders_seen=np.int32,
    order_weight=np.float64,  # it grows with time, which ages every earlier order at no cost
    orders=np.float64,  # recent ones anywhere, in that unit
    busiest=np.int32,  # the cell of a restaurant, or NONE
    orders_per_courier=np.float64,
    idle_share=np.float64,
)


class Fleets(NamedTuple):
    worlds: Array  # WORLD[worlds]
    agents: Array  # AGENT[worlds, agents]
    seats: Array  # SEAT[worlds, shifts]
    cells: Array  # CELL[worlds, MAP_CELLS²]
    returns: Array  # float64[worlds, agents]: each agent's own, so far
    paid: Array  # the part of them that steps have paid out
    is_asked: Array  # bool[worlds, agents]
    is_open: Array  # bool[worlds]: the plan is committed, and couriers may still have to answer


class Fleet(NamedTuple):
    """One world's, with its rows of the buffers."""

    world: Record
    agents: Array
    seats: Array
    cells: Array
    returns: Array
    is_asked: Array
    observations: Array
    masks: Array


def make_fleets(count: int, agents: int, shifts: int) -> Fleets:
    return Fleets(
        np.zeros(count, WORLD),
        np.zeros((count, agents), AGENT),
        np.zeros((count, shifts), SEAT),
        np.zeros((count, MAP_CELLS**2), CELL),
        np.zeros((count, agents)),
        np.zeros((count, agents)),
        np.zeros((count, agents), bool),
        np.zeros(count, bool),
    )


@numba.njit(inline="always")  # as for `platform_at`
def fleet_at(batch: Fleets, observations: Array, masks: Array, index: int) -> Fleet:
    return Fleet(
        batch.worlds[index],
        batch.agents[index],
        batch.seats[index],
        batch.cells[index],
        batch.returns[index],
        batch.is_asked[index],
        observations[index],
        masks[index],
    )
