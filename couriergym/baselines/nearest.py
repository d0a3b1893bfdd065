"""`nearest`: each order goes at once to the nearest idle courier who can deliver it in time."""

from couriergym.baselines.planner import Planner
from couriergym.envs.simulator import Simulator
from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, bind, inlined, kernel
from couriergym.world.dispatch.routes import delivery_time, insert, is_idle, pick_up_time
from couriergym.world.dispatch.state import Days, DayWorld, day_at
from couriergym.world.dispatch.ticks import next_tick


class Nearest(Planner):
    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        days = self.simulator.days
        self._to_the_end = days.clocks["finished"][:1].copy()
        self._run = bind(_run, days, days.rosters[0].copy(), self._to_the_end)

    def plan(self) -> None:
        self._to_the_end[0] = False
        self._run()

    def skip_to_end(self) -> bool:
        self._to_the_end[0] = True
        self._run()
        self.simulator.step(self._postpone)  # pays out
        return True


@kernel
def _run(days: Days, idle: Array, to_the_end: Array) -> None:
    for index in range(len(days.clocks)):
        world = day_at(days, index)
        while not world.clock.finished:
            _assign(world, idle)
            if not to_the_end[0]:
                break
            next_tick(world)
            world.clock.in_hand = NONE


@inlined
def _assign(world: DayWorld, idle: Array) -> None:
    slot, count = world.clock.first_open, NONE
    while slot != NONE and count != 0:
        if world.orders[slot].status == OrderStatus.WAITING:
            count = _list_idle(world, idle) if count == NONE else count
            nearest = _nearest(world, slot, idle, count)
            if nearest != NONE:
                insert(world, idle[nearest], slot, 0, 0)
                count -= 1
                for position in range(nearest, count):
                    idle[position] = idle[position + 1]
        slot = world.orders[slot].next


@inlined
def _list_idle(world: DayWorld, idle: Array) -> int:
    count = 0
    for position in range(world.clock.num_on_roster):
        idle[count] = world.roster[position]
        count += is_idle(world.couriers[idle[count]])
    return count


@inlined
def _nearest(world: DayWorld, slot: int, idle: Array, count: int) -> int:
    order, rules = world.orders[slot], world.rules
    nearest, soonest = NONE, order.placed_at + rules.longest_wait + 1
    for position in range(count):
        courier = world.couriers[idle[position]]
        ride = travel_time(world.network, courier.place, order.restaurant)
        arrival = max(courier.expected_free_at, world.clock.now) + ride
        if (
            arrival < soonest
            and pick_up_time(rules, arrival, order.expected_ready_at) <= courier.off_at
        ):
            nearest, soonest = position, arrival
    in_time = delivery_time(rules, order, soonest) - order.placed_at <= rules.longest_wait
    return nearest if in_time else NONE
