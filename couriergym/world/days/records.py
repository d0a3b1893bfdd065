"""The records of a day. Times are clock units, and NONE marks a missing index.

The first group is what the platform knows. The second is the world's alone: what is still to come,
and how long things will really take.
"""

from enum import IntEnum

import numpy as np

from couriergym.world.compiled import record

MAX_STOPS = 24  # in one courier's queue
MAX_DECLINES = 16  # an order that so many couriers have declined is lost
MAX_VEHICLES = 8  # kinds, in one scenario
TRAFFIC_PERIODS = 48  # in 24 hours
RECENT_ORDERS = 64  # a snapshot keeps the latest ones, ended or not
MOVES_PER_ORDER = 4  # the moves of idle couriers that a day's log has room for; as many per shift
NEVER = 1 << 60
ENDED = -2


class Stage(IntEnum):
    """How far an order has come."""

    WAITING = 1  # in nobody's queue
    ASSIGNED = 2  # in a queue, and the dispatcher may still change that
    ACCEPTED = 3  # by its courier, which binds both sides
    FETCHING = 4  # its courier has set off for it
    ON_BOARD = 5
    DELIVERED = 6
    LOST = 7  # refused, lapsed or declined by too many
    CANCELLED = 8


# How something travels. Couriers have these fields, and so do the rules, for a typical courier.
_TRAVELLER = record(
    speed=np.float64,  # metres per clock unit; on streets, a multiple of the map's speeds
    vehicle=np.int32,
    first_place=np.uint32,  # each vehicle has its own run of `places`, for its own streets
)
RULES = record(
    _TRAVELLER,
    tick=np.int64,
    ticks_per_unit=np.float64,
    units_per_minute=np.float64,
    pick_up_service=np.int64,
    longest_wait=np.int64,  # the maximum click-to-door time
    longest_on_board=np.int64,  # or NEVER
    lost_wait=np.int64,  # what an undelivered order costs in all
    pay_per_order=np.float64,
    pay_per_metre=np.float64,
    kind=np.int32,  # CityKind
    num_vehicles=np.int32,
    places_per_vehicle=np.int32,
    one_restaurant=np.bool_,  # no pick-up while anything is on board
    uncertain=np.bool_,  # what happens may differ from what was expected
    has_traffic=np.bool_,
    time_of_day=np.float64,  # at time 0
    traffic_period=np.float64,
    top_speeds=(np.float64, MAX_VEHICLES),  # of each vehicle's quickest courier on clear roads
    traffic=(np.float32, (MAX_VEHICLES, TRAFFIC_PERIODS)),  # multiples of the speed
)
CLOCK = record(
    now=np.int64,
    open_weight=np.float64,  # of orders placed and not yet ended
    moves_left=np.int64,
    num_orders=np.int32,  # slots in use
    first_live=np.int32,  # every earlier order has ended
    first_open=np.int32,  # orders not yet picked up, oldest first: a list linked by `next`
    last_open=np.int32,
    num_on_roster=np.int32,
    num_idle=np.int32,  # of those
    num_waiting=np.int32,
    finished=np.bool_,
    is_first_plan=np.bool_,  # of a live state: no waiting order has been tried yet
)
TALLY = record(  # the day so far
    reward=np.float64,  # paid out
    wait=np.float64,  # tip-weighted, as it accrues, with the cost of lost orders
    delay=np.float64,  # the same beyond each order's least wait, counted once it is expected
    num_open=np.int64,
    delivered=np.int64,
    lost=np.int64,
    cancelled=np.int64,
    on_time=np.int64,
    refusals=np.int64,
    offers=np.int64,
    declines=np.int64,
    forbidden=np.int64,
    delivery_time=np.int64,  # summed over delivered orders
    overrun=np.int64,  # the part of it past the maximum click-to-door
)
PLACE = record(
    x=np.float64,  # metres east
    y=np.float64,  # and north
    # On streets, the nearest junction and the way to it:
    site=np.int32,
    access_time=np.int32,
    access_metres=np.float32,
    column=np.int32,  # that site's, copied here to save a look-up
    row=np.int64,
)
# A stop is twice an order's slot for its pick-up, and one more for its drop-off.
COURIER = record(
    _TRAVELLER,
    on_at=np.int64,
    off_at=np.int64,
    expected_free_at=np.int64,  # from the stop that it set off for
    sets_off_at=np.int64,  # for the first stop in its queue, as late as causes no delay
    end_at=np.int64,  # when its queue is expected to end,
    end_place=np.uint32,  # and where
    place=np.uint32,  # where it stands, or has set off for
    status=np.int32,  # CourierStatus
    order=np.int32,  # the one whose customer it has set off for
    number=np.int32,  # among the day's shifts, by `on_at`
    shift=np.int32,  # its row in the day
    person=np.int32,  # the row of the same person's first shift
    position=np.int32,  # on the roster, or `ENDED`
    capacity=np.int32,
    load=np.int32,  # orders it has set off to fetch, and not yet set off to drop off
    num_stops=np.int32,
    stops=(np.int32, MAX_STOPS),  # its queue: the stops that it has not set off for
    num_offers=np.int32,  # that wait for its policy's answer
    cost=np.float64,  # of that queue
)
ORDER = record(
    placed_at=np.int64,
    expected_ready_at=np.int64,
    deadline=np.int64,  # `placed_at` is rounded up, so this may be short of `longest_wait` after it
    weight=np.float64,  # 1 + tip / tip_scale
    expected_hand_over=np.int32,  # the service at the customer
    trip=np.int32,  # from restaurant to customer, at the quickest
    restaurant=np.uint32,
    customer=np.uint32,
    kitchen=np.int32,  # its restaurant's slot in `kitchens`
    stage=np.int32,
    next=np.int32,
    previous_here=np.int32,  # the open order before it from that restaurant, or NONE
    courier=np.int32,
    number=np.int32,  # its row in the day
    num_declines=np.int32,
    is_offered=np.bool_,  # and not yet answered
    tip=np.float64,
    promised_at=np.int64,
    fresh_until=np.int64,  # when its time on board runs out, once its courier has set off
    expected_at=np.int64,  # its delivery
    assigned_at=np.int64,
    picked_up_at=np.int64,
    ended_at=np.int64,
    declined_by=(np.int32, MAX_DECLINES),  # persons
)
KITCHEN = record(place=np.uint32, last_open=np.int32, row=np.int32, is_known=np.bool_)
# A walk through a queue: the first visit is where the courier starts, and each stop adds one.
VISIT = record(
    leaves_at=np.int64,
    spare=np.int64,  # the longest delay that would not make it late
    weight=np.float64,  # of the order dropped off here, or 0
    waited=np.int32,  # for food, here and earlier
    place=np.uint32,
    kitchen=np.int32,  # NONE unless it is a pick-up
    load=np.int32,  # on leaving
)

HIDDEN = record(
    num_orders=np.int32,
    num_shifts=np.int32,
    next_shift=np.int32,
    num_legs=np.int32,
    seed=np.uint64,  # of the couriers' answers
    decline_rate=np.float64,
    decline_level=np.float64,  # the log odds that an offer of the usual effort is declined
    usual_effort=np.float64,
)
TRUE_ORDER = record(
    placed_at=np.int64,
    promised_at=np.int64,
    deadline=np.int64,
    expected_ready_at=np.int64,
    ready_at=np.int64,
    cancelled_at=np.int64,  # or NEVER
    arrived_at=np.int64,  # its courier, at the restaurant
    weight=np.float64,
    tip=np.float64,
    expected_hand_over=np.int32,
    hand_over=np.int32,
    slowness=(np.float32, 2),  # at least 1, on the legs to its two stops
    kitchen=np.int32,
    restaurant=np.uint32,
    customer=np.uint32,
)
SHIFT = record(
    _TRAVELLER,
    on_at=np.int64,
    off_at=np.int64,
    due_at=np.int64,  # the pick-up or drop-off that its courier has set off for
    leg=np.int32,  # its latest
    place=np.uint32,
    row=np.int32,
    person=np.int32,
    capacity=np.int32,
    earlier=np.int32,  # the same person's last shift, or NONE,
    later=np.int32,  # and next
    is_absent=np.bool_,
    has_policy=np.bool_,  # which answers its offers
)
LEG = record(
    departed_at=np.int64,
    arrived_at=np.int64,
    expected_time=np.int32,
    origin=np.uint32,
    destination=np.uint32,
    courier=np.int32,
    to_kitchen=np.int32,
    to_order=np.int32,
)
