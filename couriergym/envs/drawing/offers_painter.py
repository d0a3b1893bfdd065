"""Describes `Offers-v0`: the lane in hand, with its offer in the heading."""

import dataclasses

import numpy as np

from couriergym.data.coordinates import middle
from couriergym.envs.drawing import style
from couriergym.envs.drawing.scene import Ground, Painter, Scene, Spots
from couriergym.envs.freight.simulator import OffersSimulator
from couriergym.world.actions import CourierStatus
from couriergym.world.compiled import Array
from couriergym.world.freight.market import Orders
from couriergym.world.streets import LatLon, project

_ZONES = 30  # across; origins are drawn as one disc for each


def _lanes(orders: Orders, centre: LatLon) -> Array:
    """Each order's two ends [orders, 2, 2], in metres from `centre`."""
    ends = np.stack([orders.origin, orders.destination], axis=1)
    return project(ends[..., 1], ends[..., 0], centre)


class OffersPainter(Painter):
    simulator: OffersSimulator
    ticks_per_frame = 0.5
    legend = (
        style.COURIERS[CourierStatus.OFFERED]._replace(label="origin of the order in hand"),
        style.CUSTOMER._replace(label="its destination"),
        style.REFUSED._replace(label="the last order fell back"),
        style.RESTAURANT._replace(label="earlier origins"),
        style.DEMAND._replace(label="earlier destinations"),
    )

    def __init__(self, simulator: OffersSimulator) -> None:
        super().__init__(simulator)
        # The map is of earlier shipments: it must not give away those still to come.
        played, past = simulator.played.shipments.orders, simulator.played.history.orders
        self._lanes, known = (_lanes(orders, middle(past.origin)) for orders in (played, past))
        extent, starts = known.reshape(-1, 2), known[:, 0]
        zones = (starts * _ZONES // (np.ptp(extent, axis=0).max() or 1)) @ (1, 1j)
        _, examples, counts = np.unique(zones, return_index=True, return_counts=True)
        destinations = Spots(known[:, 1], np.ones(len(known)))
        self._ground = Ground(extent, Spots(starts[examples], counts), destinations)
        self._corners = extent.min(axis=0), extent.max(axis=0)

    def now(self, world: int) -> float:
        broker = self.simulator.brokers[world]
        is_open = broker["closed"] < broker["length"]
        return float(
            broker["closed"] + is_open * self.simulator.offers[world, broker["declined"]]["at"]
        )

    def ground(self, world: int) -> Ground:
        lane = self._lanes[self.simulator.brokers[world]["order"]]
        if (lane.clip(*self._corners) == lane).all():
            return self._ground
        return dataclasses.replace(self._ground, extent=np.vstack([*self._corners, lane]))

    def scene(self, world: int, at: float) -> Scene:
        broker, played = self.simulator.brokers[world], self.simulator.played
        is_open, score = bool(broker["closed"] < broker["length"]), f"saved {broker['saved']:,.0f}"
        if is_open:
            offer = self.simulator.offers[world, broker["declined"]]
            fallback = played.arrays.fallback[broker["order"]]
            score += (
                f"  ·  offer {offer['rate']:,.0f}, fall-back {fallback:,.0f}"
                f", {1 - offer['at']:.0%} of time left"
            )
        kind = "shipment" if played.truth is None else "synthetic shipment"
        lanes, none = self._lanes[[broker["order"]] * is_open], np.zeros((0, 2))
        return Scene(
            clock=f"{kind} {broker['closed'] + is_open}",
            score=score,
            couriers=lanes[:, 0],
            statuses=np.full(len(lanes), CourierStatus.OFFERED),
            routes=list(lanes),
            waiting=none,
            pick_ups=none,
            doors=lanes[:, 1],
            refused=[self._lanes[broker["last_fallback"]]] if broker["last_fallback"] >= 0 else [],
        )
