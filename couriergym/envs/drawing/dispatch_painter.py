"""Describes `Dispatch-v0`. Its worlds log every leg and order, so any past moment can be drawn."""

import numpy as np

from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.drawing.scene import Ground, Painter, Scene, Spots
from couriergym.envs.drawing.ways import Ways, rest_of
from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.day import DAY, HOUR, MINUTE, Day
from couriergym.world.days.placing import PlacedDay


class DispatchPainter(Painter):
    simulator: DispatchSimulator

    def __init__(self, simulator: DispatchSimulator) -> None:
        super().__init__(simulator)
        self.ticks_per_frame = 2 * MINUTE / simulator.task.conditions.tick_seconds
        self._grounds: dict[int, tuple[PlacedDay, Ground]] = {}

    def now(self, world: int) -> float:
        days = self.simulator.days
        return (days.clocks["now"][world] / days.rules["tick"][world]).item()

    def ground(self, world: int) -> Ground:
        placed, scenario = self.simulator.placed[world], self.simulator.task.scenario
        if world not in self._grounds or self._grounds[world][0] is not placed:
            kitchens, homes = placed.xy[placed.restaurants], placed.xy[placed.customers]
            trade = np.bincount(placed.day.orders.restaurant, minlength=len(kitchens))
            cells = getattr(scenario.ground.city, "size", None)
            points = np.concatenate([kitchens, homes, placed.xy[placed.starts]])
            spots = Spots(kitchens, trade), Spots(homes, np.ones(len(homes)))
            ground = Ground(
                placed.xy if cells else _without_strays(points), *spots, scenario.streets, cells
            )
            self._grounds[world] = placed, ground
        return self._grounds[world][1]

    def scene(self, world: int, at: float) -> Scene:
        days, placed = self.simulator.days, self.simulator.placed[world]
        rules, time = days.rules[world], round(at * days.rules["tick"][world])
        orders = days.orders[world, : days.tallies["placed"][world]]
        orders = orders[orders["placed_at"] <= time]
        status, is_delivered = orders["status"], orders["delivered_at"] != NONE
        is_lost = (status == OrderStatus.GONE) & ~is_delivered
        delivered = is_delivered & (orders["delivered_at"] <= time)
        lost = is_lost & (_lost_at(orders, rules) <= time)
        taken = ~is_lost & (status != OrderStatus.WAITING) & (orders["assigned_at"] <= time)
        loaded = (is_delivered | (status == OrderStatus.ON_BOARD)) & (
            orders["picked_up_at"] <= time
        )

        couriers = days.couriers[world, : rules["num_shifts"]]
        statuses = np.full(len(couriers), CourierStatus.IDLE.value)
        statuses[orders["courier"][taken & ~loaded]] = CourierStatus.FETCHING
        statuses[orders["courier"][loaded & ~delivered]] = CourierStatus.CARRYING
        working = (time <= couriers["off_at"]) | (statuses != CourierStatus.IDLE)
        shown = np.flatnonzero((couriers["on_at"] <= time) & working)
        routes = self._routes(world, shown, time)

        waits = (orders["delivered_at"] - orders["placed_at"])[delivered] * placed.unit / MINUTE
        mean = [f"{waits.mean():.1f} min to the door"] if len(waits) else []
        return Scene(
            clock=_clock(placed.day, time * placed.unit),
            score="  ·  ".join([f"{len(waits):,} delivered", *mean, f"{lost.sum():,} lost"]),
            couriers=np.array([route[0] for route in routes]).reshape(-1, 2),
            statuses=statuses[shown],
            routes=routes,
            waiting=placed.xy[orders["restaurant"][~taken & ~lost]],
            pick_ups=placed.xy[orders["restaurant"][taken & ~loaded]],
            doors=placed.xy[orders["customer"][loaded & ~delivered]],
        )

    def ended_at(self, world: int) -> Array:
        """The second at which each order of a finished day was delivered or lost."""
        days, placed = self.simulator.days, self.simulator.placed[world]
        orders = days.orders[world, : len(placed.customers)]
        lost_at = _lost_at(orders, days.rules[world])
        return (
            np.where(orders["delivered_at"] == NONE, lost_at, orders["delivered_at"]) * placed.unit
        )

    def _routes(self, world: int, shown: Array, time: int) -> list[Array]:
        days, placed = self.simulator.days, self.simulator.placed[world]
        logged = days.legs[world, : days.clocks["num_legs"][world]]
        begun = np.flatnonzero(logged["departed_at"] <= time)
        latest = np.full(days.couriers.shape[1], NONE)
        np.maximum.at(latest, logged["courier"][begun], begun)
        legs, has_leg = days.legs[world, latest[shown]], latest[shown] != NONE
        starts = placed.starts[days.couriers["shift"][world, shown]]
        targets = np.where(has_leg, legs["destination"], starts)
        origins = np.where(has_leg & (legs["arrived_at"] > time), legs["origin"], targets)
        durations = np.maximum(legs["arrived_at"] - legs["departed_at"], 1)
        ways = Ways(days.network, placed.xy, self.simulator.task.scenario.streets)
        shares = (time - legs["departed_at"]) / durations
        return list(map(rest_of, ways.between(origins, targets), shares))


def _without_strays(points: Array) -> Array:
    """One far-off address must not shrink the town to a speck."""
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    margin = 0.2 * (high - low).max()
    return points.clip(low - margin, high + margin)


def _lost_at(orders: Array, rules: np.void) -> Array:
    """Losing an order charges it as if it came `lost_wait` later, which dates the loss."""
    return orders["expected_at"] - rules["lost_wait"]


def seconds_past_midnight(day: Day) -> float:
    """At the day's second 0; none, if its time of day is not known."""
    start = day.start
    return 0.0 if start is None else start.hour * HOUR + start.minute * MINUTE + start.second


def _clock(day: Day, seconds: float) -> str:
    days, seconds = divmod(seconds + seconds_past_midnight(day), DAY)
    time = f"{seconds // HOUR:02.0f}:{seconds % HOUR // MINUTE:02.0f}"
    return f"day {days + 1:.0f}, {time}" if days else time
