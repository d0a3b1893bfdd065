"""The courier's seat: what it may do, what that earns, and what it does when nobody plays it."""

from couriergym.world.actions import FIRST_MOVE, NUM_EXITS, Action, CourierStatus
from couriergym.world.city import NONE, CityKind, Network, travel_time
from couriergym.world.compiled import Record, inlined
from couriergym.world.stepwise.state import World
from couriergym.world.stepwise.transitions import accept, drop_off, pick_up, reject, travel

_STAY, _ACCEPT, _REJECT, _PICK_UP, _DROP_OFF = (1 << action for action in range(FIRST_MOVE))


@inlined
def list_choices(world: World, courier: Record) -> None:
    """Fill in the courier's exits and allowed actions. The mask and `act` both read these."""
    if courier.free_at > world.clock.now:
        courier.allowed = _STAY
        return
    here = world.network.places[courier.place]
    first_edge, open_exits = here.first_edge, here.open_exits
    if world.network.kind == CityKind.GRID:
        for move in range(NUM_EXITS):
            courier.exits[move] = first_edge + move
    else:
        _rank_exits(world.network, courier)
    # Arithmetic, not branches: what a courier is doing is hard for a processor to guess.
    status, arrived = courier.status, courier.place == courier.target
    offered = status == CourierStatus.OFFERED
    allowed = (
        _STAY * (status == CourierStatus.IDLE)
        + (_ACCEPT + _REJECT * world.rules.can_reject) * offered
    )
    allowed += _PICK_UP * (arrived & (offered | (status == CourierStatus.FETCHING)))
    allowed += _DROP_OFF * (arrived & (status == CourierStatus.CARRYING))
    allowed += open_exits << FIRST_MOVE
    grounded = not world.rules.can_roam and status == CourierStatus.IDLE
    courier.allowed = _STAY if grounded else allowed
    if world.rules.autopilot:
        courier.allowed = autopilot_choices(world.network, courier)


@inlined
def autopilot_choices(network: Network, courier: Record) -> int:
    """The allowed actions that remain when routes are left to the shortest path."""
    if courier.allowed & _STAY:
        return courier.allowed
    if courier.allowed & _ACCEPT:
        return courier.allowed & (_ACCEPT + _REJECT)
    return 1 << rule_action(network, courier)


@inlined
def is_allowed(courier: Record, action: int) -> bool:
    return (courier.allowed >> action) & 1 == 1


@inlined
def time_via(network: Network, edge: int, target: int) -> int:
    """The travel time to `target` that starts along `edge`."""
    return network.edges[edge].time + travel_time(network, network.edges[edge].head, target)


@inlined
def _rank_exits(network: Network, courier: Record) -> None:
    junction, exits = network.places[courier.place], courier.exits
    for move in range(NUM_EXITS):
        exits[move] = NONE
    for edge in range(junction.first_edge, junction.first_edge + junction.num_edges):
        time, rank = (
            time_via(network, edge, courier.target),
            min(edge - junction.first_edge, NUM_EXITS),
        )
        while rank > 0 and time < time_via(network, exits[rank - 1], courier.target):
            if rank < NUM_EXITS:
                exits[rank] = exits[rank - 1]
            rank -= 1
        if rank < NUM_EXITS:
            exits[rank] = edge


@inlined
def move_to_target(network: Network, courier: Record) -> int:
    """The lowest move that starts a shortest path. The courier is not at its target."""
    if network.kind != CityKind.GRID:
        return FIRST_MOVE
    here, there = network.places[courier.place], network.places[courier.target]
    if there.y != here.y:
        return Action.NORTH.value if there.y > here.y else Action.SOUTH.value
    return Action.WEST.value if there.x < here.x else Action.EAST.value


@inlined
def rule_action(network: Network, courier: Record) -> int:
    """Wait where you are, never reject, and take the shortest path."""
    if courier.allowed & _STAY:
        return Action.STAY.value
    if courier.status == CourierStatus.OFFERED:
        return Action.ACCEPT.value
    return _next_step(network, courier)


@inlined
def _next_step(network: Network, courier: Record) -> int:
    if courier.place != courier.target:
        return move_to_target(network, courier)
    carrying = courier.status == CourierStatus.CARRYING
    return Action.DROP_OFF.value if carrying else Action.PICK_UP.value


@inlined
def act(world: World, index: int, action: int) -> float:
    """Start a courier's action and return its reward. The clock charges for travel as it passes."""
    courier, rules, now = world.couriers[index], world.rules, world.clock.now
    is_free = courier.free_at <= now
    if is_free:
        courier.free_at, courier.reward_per_tick = now + rules.tick, 0.0
    if not is_allowed(courier, action):
        world.tally.forbidden += 1
        return rules.forbidden
    if not is_free:
        return 0.0
    if action == Action.STAY:
        courier.free_at, courier.reward_per_tick = world.clock.next_tick, rules.stay
        return 0.0
    if action == Action.REJECT:
        reject(world, index)
        return rules.reject
    if action == Action.ACCEPT:
        action = _next_step(world.network, courier)
    if courier.status == CourierStatus.OFFERED:
        accept(world, courier)
    if action == Action.PICK_UP:
        pick_up(world, courier)
        return rules.pick_up
    if action == Action.DROP_OFF:
        drop_off(world, courier)
        return rules.drop_off
    edge = world.network.edges[courier.exits[action - FIRST_MOVE]]
    travel(courier, edge.head, now + edge.time)
    courier.reward_per_tick = (
        rules.idle_move if courier.status == CourierStatus.IDLE else rules.move
    )
    return 0.0
