"""What a courier can do, and what it can be busy with."""

from enum import IntEnum


class Action(IntEnum):
    """A courier's actions. On roads the four moves are exits, best first."""

    STAY = 0
    ACCEPT = 1
    REJECT = 2
    PICK_UP = 3
    DROP_OFF = 4
    NORTH = 5
    SOUTH = 6
    WEST = 7
    EAST = 8


class CourierStatus(IntEnum):
    IDLE = 0
    OFFERED = 1
    FETCHING = 2
    CARRYING = 3


class OrderStatus(IntEnum):
    """Where an order is. `GONE` marks a slot that is unused, delivered or lapsed."""

    GONE = 0
    WAITING = 1
    OFFERED = 2
    ACCEPTED = 3
    ON_BOARD = 4


FIRST_MOVE = 5
NUM_EXITS = 4
NUM_ACTIONS = FIRST_MOVE + NUM_EXITS
