"""A dispatcher's plan, with ids, and its translation to and from the engine's arrays."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.envs.dispatch.snapshot import DROP_OFF, PICK_UP, Snapshot
from couriergym.errors import InputError
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.day import Day
from couriergym.world.days.plans import (
    Instruction,
    PlanBatch,
    insert_at,
    insert_cheapest,
    make_plans,
    open_route,
    plan_at,
    take_back,
)
from couriergym.world.days.records import MAX_STOPS, Stage
from couriergym.world.days.snapshots import room_of
from couriergym.world.days.state import Platforms, platform_at
from couriergym.world.days.validator import RULE_TEXTS, PlanRule, fail, is_feasible


class InfeasiblePlan(InputError):
    """A plan breaks a rule. `courier` and `order` are ids, or None, and `rule` is a short name."""

    courier: str | None = None
    order: str | None = None
    rule = ""


@dataclasses.dataclass(frozen=True)
class Plan:
    """What a dispatcher decides at one tick, by id. Whatever it leaves out stays as it is."""

    # An order goes where it adds the least wait to its courier's queue, in the sequence given.
    assignments: Mapping[Any, Any] = dataclasses.field(default_factory=dict)
    # A courier's whole queue. A stop is (order, "pick_up" or "drop_off"), or just the order.
    routes: Mapping[Any, Sequence[Any]] = dataclasses.field(default_factory=dict)
    take_back: Collection[Any] = ()  # orders that wait again
    refuse: Collection[Any] = ()
    offer: Collection[Any] = ()  # orders whose couriers answer now, not when they would set off
    moves: Mapping[Any, Any] = dataclasses.field(default_factory=dict)  # courier: restaurant

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_mapping = name in ("assignments", "routes", "moves")
            kind = Mapping if is_mapping else Collection
            if not isinstance(value, kind) or isinstance(value, str):
                wanted = "a dict" if is_mapping else "a list of orders"
                raise InputError(f"a Plan's {name} must be {wanted}, not {value!r:.80}")

    def is_feasible(self, snapshot: Snapshot) -> bool:
        """Whether the validator would pass it, as the plan for that snapshot."""
        try:
            plan_arrays(snapshot, self)
        except InfeasiblePlan:
            return False
        return True


def plan_arrays(snapshot: Snapshot, given: Any) -> PlanBatch:
    """What a dispatcher returned, as a feasible plan for the snapshot's own platform."""
    if not isinstance(given, Plan | Mapping | None):
        raise InputError(
            "plan() must return a dict from order ids to courier ids, or a couriergym.Plan, not "
            f"{given!r:.80}"
        )
    plan = given if isinstance(given, Plan) else Plan(given or {})
    platforms, plans = snapshot.platforms, make_plans(1, room_of(snapshot.platforms))
    slot_of, row_of = snapshot.order_slot, snapshot.courier_row
    try:
        pairs = {slot_of(order): row_of(courier) for order, courier in plan.assignments.items()}
    except InputError as error:
        hint = 'a plan maps snapshot.orders["id"] to snapshot.couriers["id"]'
        raise InputError(f"{error}; {hint}") from None
    routes = {row_of(courier): _stops(snapshot, stops) for courier, stops in plan.routes.items()}
    refused, holders = set(map(slot_of, plan.refuse)), platforms.orders["courier"][0]
    pairs = {slot: row for slot, row in pairs.items() if holders[slot] != row or row in routes}
    leaving = {*pairs, *refused, *(stop >> 1 for stops in routes.values() for stop in stops)}
    leaving = {slot for slot in leaving if holders[slot] not in routes}
    leaving |= set(map(slot_of, plan.take_back))
    instructions = [
        *((Instruction.REFUSE, slot, NONE) for slot in sorted(refused)),
        *((Instruction.OFFER, slot, NONE) for slot in sorted(set(map(slot_of, plan.offer)))),
        *(
            (Instruction.MOVE, row, kitchen)
            for row, kitchen in {
                row_of(courier): snapshot.restaurant_row(restaurant)
                for courier, restaurant in plan.moves.items()
            }.items()
        ),
    ]
    header = plans.headers[0]
    header["num_routes"], header["num_instructions"] = len(routes), len(instructions)
    plans.instructions[0, : len(instructions)] = instructions
    for number, (row, stops) in enumerate(routes.items()):
        route, plans.route_of_courier[0, row] = plans.routes[0, number], number
        if len(stops) > MAX_STOPS:
            order = snapshot.order_ids[stops[MAX_STOPS] >> 1]
            raise _error(snapshot.now, PlanRule.QUEUE_LENGTH, snapshot.courier_ids[row], order)
        route["courier"], route["num_stops"], route["stops"][: len(stops)] = row, len(stops), stops
    changes = [*((slot, NONE) for slot in sorted(leaving)), *pairs.items()]
    if not bind(_complete, platforms, plans, np.array(changes, np.int64).reshape(-1, 2))():
        courier = None if header["courier"] == NONE else snapshot.courier_ids[header["courier"]]
        order = None if header["order"] == NONE else snapshot.order_ids[header["order"]]
        raise _error(snapshot.now, PlanRule(header["broken_rule"]), courier, order)
    return plans


def plan_with_ids(snapshot: Snapshot, plans: PlanBatch) -> Plan:
    """The inverse of `plan_arrays`, with a whole route for every queue that changes."""
    header, queues = plans.headers[0], snapshot.platforms.couriers[0]
    routes = {
        snapshot.courier_ids[route["courier"]]: stops
        for route in plans.routes[0, : header["num_routes"]]
        if (stops := snapshot.stops_of(route)) != snapshot.stops_of(queues[route["courier"]])
    }
    listed = plans.instructions[0, : header["num_instructions"]]
    refused, offered, moved = (listed[listed["kind"] == kind] for kind in Instruction)
    return Plan(
        routes=routes,
        refuse=tuple(snapshot.order_ids[refused["subject"]]),
        offer=tuple(snapshot.order_ids[offered["subject"]]),
        moves={
            snapshot.courier_ids[move["subject"]]: snapshot.restaurant_ids[move["kitchen"]]
            for move in moved
        },
    )


def plan_error(platforms: Platforms, index: int, header: np.void, day: Day) -> InfeasiblePlan:
    """For a plan of a world's own platform, which the validator has failed."""
    now = platforms.clocks["now"][index] / platforms.rules["units_per_minute"][index]
    shift = platforms.couriers["shift"][index, header["courier"]]
    courier = None if header["courier"] == NONE else day.couriers.ids[shift]
    order = None if header["order"] == NONE else day.orders.ids[header["order"]]
    return _error(now, PlanRule(header["broken_rule"]), courier, order)


def _error(now: float, rule: PlanRule, courier: str | None, order: str | None) -> InfeasiblePlan:
    names = {"courier": courier, "order": order}
    named = " and ".join(f"{kind} {name!r}" for kind, name in names.items() if name is not None)
    error = InfeasiblePlan(
        f"the plan at minute {now:g} is infeasible for {named}: {RULE_TEXTS[rule]}"
    )
    error.courier, error.order, error.rule = courier, order, rule.name.lower()
    return error


def _stops(snapshot: Snapshot, given: Any) -> list[int]:
    """An order named alone is picked up if it still has to be, and otherwise dropped off."""
    if not isinstance(given, Collection) or isinstance(given, str):
        raise InputError(f"a route must be a list of stops, not {given!r:.80}")
    stops, stages = list[int](), snapshot.platforms.orders["stage"][0]
    for stop in given:
        is_pair = isinstance(stop, tuple | list)
        if is_pair and (len(stop) != 2 or stop[1] not in (PICK_UP, DROP_OFF)):
            raise InputError(
                f"a stop is an order, or (order, {PICK_UP!r} or {DROP_OFF!r}): {stop!r}"
            )
        slot = snapshot.order_slot(stop[0] if is_pair else stop)
        is_fetched = stages[slot] > Stage.ACCEPTED.value or 2 * slot in stops
        stops.append(2 * slot + bool(stop[1] == DROP_OFF if is_pair else is_fetched))
    return stops


@kernel
def _complete(platforms: Platforms, plans: PlanBatch, changes: Array) -> bool:
    """Give each order to its courier, or with NONE take it from its own; then validate."""
    platform, plan = platform_at(platforms, 0), plan_at(plans, 0)
    for number in range(len(changes)):
        slot, index = changes[number, 0], changes[number, 1]
        order = platform.orders[slot]
        if order.stage >= Stage.ACCEPTED and index != order.courier:
            return fail(plan, PlanRule.BOUND, order.courier, slot)
        if index == NONE:
            if order.stage == Stage.ASSIGNED:
                take_back(platform, plan, slot)
        elif not insert_cheapest(platform, plan, index, slot):
            last = plan.routes[open_route(platform, plan, index)].num_stops
            if last + 2 > MAX_STOPS:
                return fail(plan, PlanRule.QUEUE_LENGTH, index, slot)
            insert_at(platform, plan, index, slot, last, last)  # the validator then says why
    return is_feasible(platform, plan)
