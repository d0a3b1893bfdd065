"""Describes the day environments. They log every leg and order, so any past moment can be drawn."""

import numpy as np

from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.drawing.scene import Ground, Painter, Scene, Spots
from couriergym.envs.drawing.ways import rest_of
from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.day import DAY, HOUR, MINUTE, Day, Restaurants, seconds_past_midnight
from couriergym.world.days.placing import Grid, PlacedDay, Streets
from couriergym.world.days.records import Stage
from couriergym.world.street_times.paths import street_paths

_MARGIN_METRES = 1200


class DispatchPainter(Painter):
    simulator: DaySimulator

    def __init__(self, simulator: DaySimulator) -> None:
        super().__init__(simulator)
        self.ticks_per_frame = 2 * MINUTE / simulator.conditions.tick_seconds
        self._grounds: dict[int, tuple[Restaurants, Ground]] = {}

    def now(self, world: int) -> float:
        platforms = self.simulator.platforms
        return (platforms.clocks["now"][world] / platforms.rules["tick"][world]).item()

    def ground(self, world: int) -> Ground:
        """It rests on the restaurants alone, so that it shows nothing of the orders to come."""
        placed = self.simulator.placed[world]
        restaurants, ground = placed.day.restaurants, placed.ground
        if world not in self._grounds or self._grounds[world][0] is not restaurants:
            xy = placed.xy[: placed.first_start]
            extent = _around(xy)
            if ground.map_xy is not None:
                extent = ground.map_xy if ground.cells else _within(extent, ground.map_xy)
            spots = Spots(xy, np.ones(len(xy))), Spots(xy[:0], np.zeros(0))
            drawn = Ground(extent, *spots, ground.streets, ground.cells)
            self._grounds[world] = restaurants, drawn
        return self._grounds[world][1]

    def scene(self, world: int, at: float) -> Scene:
        platforms, placed = self.simulator.platforms, self.simulator.placed[world]
        time, xy = round(at * platforms.rules["tick"][world]), placed.xy
        orders = platforms.orders[world, : platforms.clocks["num_orders"][world]]
        orders = orders[orders["placed_at"] <= time]
        stage = orders["stage"]
        ended = (stage >= Stage.DELIVERED) & (orders["ended_at"] <= time)
        delivered, lost = ended & (stage == Stage.DELIVERED), ended & (stage == Stage.LOST)
        taken = (stage > Stage.WAITING) & (stage < Stage.LOST) & (orders["assigned_at"] <= time)
        loaded = taken & (stage >= Stage.ON_BOARD) & (orders["picked_up_at"] <= time)

        truths = self.simulator.truths
        shifts = truths.shifts[world, : truths.hidden["num_shifts"][world]]
        statuses = np.full(len(shifts), CourierStatus.IDLE.value)
        statuses[orders["courier"][taken & ~loaded]] = CourierStatus.FETCHING
        statuses[orders["courier"][loaded & ~delivered]] = CourierStatus.CARRYING
        working = (time <= shifts["off_at"]) | (statuses != CourierStatus.IDLE)
        shown = np.flatnonzero((shifts["on_at"] <= time) & working & ~shifts["is_absent"])
        routes, played = self._routes(world, shown, time), shifts["has_policy"]

        waits = (orders["ended_at"] - orders["placed_at"])[delivered] * placed.unit / MINUTE
        mean = [f"{waits.mean():.1f} min to the door"] if len(waits) else []
        return Scene(
            clock=_clock(placed.day, time * placed.unit),
            score="  ·  ".join([f"{len(waits):,} delivered", *mean, f"{lost.sum():,} lost"]),
            couriers=np.array([route[0] for route in routes]).reshape(-1, 2),
            statuses=statuses[shown],
            routes=routes,
            agents=np.flatnonzero(played[shown] & ~played.all()).tolist(),
            waiting=xy[orders["restaurant"][~taken & ~ended]],
            pick_ups=xy[orders["restaurant"][taken & ~loaded]],
            doors=xy[orders["customer"][loaded & ~delivered]],
        )

    def ended_at(self, world: int) -> Array:
        """The second at which each order of a finished day was delivered, lost or cancelled."""
        placed = self.simulator.placed[world]
        ended_at = self.simulator.platforms.orders["ended_at"][world, : len(placed.day.orders)]
        return ended_at * placed.unit

    def _routes(self, world: int, shown: Array, time: int) -> list[Array]:
        truths, placed = self.simulator.truths, self.simulator.placed[world]
        logged = truths.legs[world, : truths.hidden["num_legs"][world]]
        begun = np.flatnonzero(logged["departed_at"] <= time)
        latest = np.full(truths.shifts.shape[1], NONE)
        np.maximum.at(latest, logged["courier"][begun], begun)
        legs, has_leg = truths.legs[world, latest[shown]], latest[shown] != NONE
        shifts = truths.shifts[world, shown]
        targets = np.where(has_leg, legs["destination"], shifts["place"])
        origins = np.where(has_leg & (legs["arrived_at"] > time), legs["origin"], targets)
        durations = np.maximum(legs["arrived_at"] - legs["departed_at"], 1)
        shares = (time - legs["departed_at"]) / durations
        return list(map(rest_of, _ways(placed, shifts["vehicle"], origins, targets), shares))


def _ways(placed: PlacedDay, vehicles: Array, origins: Array, targets: Array) -> list[Array]:
    ground, starts, ends = placed.ground, placed.xy[origins], placed.xy[targets]
    corners = [np.stack([starts[:, 0], ends[:, 1]], axis=1)] if isinstance(ground, Grid) else []
    ways = list(np.stack([starts, *corners, ends], axis=1))
    if isinstance(ground, Streets):
        for vehicle, streets in enumerate(ground.maps):
            rows = np.flatnonzero((vehicles == vehicle) & (origins != targets))
            junctions = (ground.nearest_junctions(vehicle, xy[rows]) for xy in (starts, ends))
            for row, path in zip(rows, street_paths(streets, *junctions), strict=True):
                ways[row] = np.vstack([starts[row], path, ends[row]])
    return ways


def _around(restaurants: Array) -> Array:
    """With room for their customers. One far-off restaurant must not shrink the town to a speck."""
    low, high = np.quantile(restaurants, [0.01, 0.99], axis=0)
    return np.array([low - _MARGIN_METRES, high + _MARGIN_METRES])


def _within(corners: Array, points: Array) -> Array:
    """The part of a box that a map covers."""
    return corners.clip(points.min(axis=0), points.max(axis=0))


def _clock(day: Day, seconds: float) -> str:
    if day.is_grubhub and day.start is None:  # it has no time of day
        return f"minute {seconds // MINUTE:.0f}"
    days, seconds = divmod(seconds + seconds_past_midnight(day), DAY)
    time = f"{seconds // HOUR:02.0f}:{seconds % HOUR // MINUTE:02.0f}"
    return f"day {days + 1:.0f}, {time}" if days else time
