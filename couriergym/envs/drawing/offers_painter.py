"""Describes `Offers-v0`: the lane in hand, with its offer in the heading."""

import numpy as np

from couriergym.data.coordinates import middle
from couriergym.envs.drawing import style
from couriergym.envs.drawing.scene import Ground, Painter, Scene, Spots
from couriergym.envs.freight.simulator import OffersSimulator
from couriergym.world.actions import CourierStatus
from couriergym.world.streets import project

_ZONES = 30  # across; origins are drawn as one disc for each


class OffersPainter(Painter):
    simulator: OffersSimulator
    ticks_per_frame = 0.5
    legend = (
        style.COURIERS[CourierStatus.OFFERED]._replace(label="origin of the order in hand"),
        style.DOOR._replace(label="its destination"),
        style.REFUSED._replace(label="the last order fell back"),
        style.RESTAURANT._replace(label="all origins"),
        style.DEMAND._replace(label="all destinations"),
    )

    def __init__(self, simulator: OffersSimulator) -> None:
        super().__init__(simulator)
        orders = simulator.task.played.shipments.orders
        ends = np.stack([orders.origin, orders.destination], axis=1)
        self._lanes = project(ends[..., 1], ends[..., 0], middle(orders.origin))
        extent, starts = self._lanes.reshape(-1, 2), self._lanes[:, 0]
        zones = (starts * _ZONES // (np.ptp(extent, axis=0).max() or 1)) @ (1, 1j)
        _, examples, counts = np.unique(zones, return_index=True, return_counts=True)
        destinations = Spots(self._lanes[:, 1], np.ones(len(orders)))
        self._ground = Ground(extent, Spots(starts[examples], counts), destinations)

    def now(self, world: int) -> float:
        desk = self.simulator.desks[world]
        is_open = desk["closed"] < desk["length"]
        return float(
            desk["closed"] + is_open * self.simulator.offers[world, desk["declined"]]["at"]
        )

    def ground(self, world: int) -> Ground:
        return self._ground

    def scene(self, world: int, at: float) -> Scene:
        desk, task = self.simulator.desks[world], self.simulator.task
        is_open, score = bool(desk["closed"] < desk["length"]), f"saved {desk['saved']:,.0f}"
        if is_open:
            offer = self.simulator.offers[world, desk["declined"]]
            fallback = task.book.fallback[desk["order"]]
            score += (
                f"  ·  offer {offer['rate']:,.0f}, fall-back {fallback:,.0f}"
                f", {1 - offer['at']:.0%} of time left"
            )
        kind = "synthetic shipment" if task.market.is_generated else "shipment"
        lanes, none = self._lanes[[desk["order"]] * is_open], np.zeros((0, 2))
        return Scene(
            clock=f"{kind} {desk['closed'] + is_open}",
            score=score,
            couriers=lanes[:, 0],
            statuses=np.full(len(lanes), CourierStatus.OFFERED),
            routes=list(lanes),
            waiting=none,
            pick_ups=none,
            doors=lanes[:, 1],
            refused=[self._lanes[desk["last_fallback"]]] if desk["last_fallback"] >= 0 else [],
        )
