"""The broker's seat as a simulator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from couriergym.envs.freight.arrays import OFFER_COLUMNS, ORDER_COLUMNS, PlayedMarket
from couriergym.envs.freight.kernels import BROKER, redraw_futures, start_worlds, step_worlds
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array, bind
from couriergym.world.freight.arrivals import OFFER

_MAX_BYTES = 4 << 30


class OffersSimulator(Simulator):
    """Actions: take the offer, or decline it for good. A tick is a shipment."""

    seat = "broker"

    def __init__(
        self, task: Task, played: PlayedMarket, num_shipments: int, num_worlds: int
    ) -> None:
        super().__init__(task, num_worlds, 1, 2, OFFER_COLUMNS | ORDER_COLUMNS)
        self.played, self._num_shipments, room = played, num_shipments, played.most_offers
        check_number("num_envs", num_worlds, 1, _MAX_BYTES // (room * OFFER.itemsize), whole=True)
        self.brokers = np.zeros(num_worlds, BROKER)
        self.offers = np.zeros((num_worlds, room), OFFER)  # of the order in hand, future ones too
        self._which = np.zeros(num_worlds, bool)
        self.buffers.masks[:] = 1
        self._bind()

    def _bind(self) -> None:
        super()._bind()
        arrays = self.played.arrays, self.brokers, self.offers, self.buffers
        self._start = bind(start_worlds, *arrays, self._which, self._num_shipments)

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        rows = self.brokers[worlds], self.offers[worlds], self.buffers.of(worlds)
        return bind(step_worlds, self.played.arrays, *rows)

    def present_offers(self) -> tuple[Array, Array, Array]:
        """Each world's order, and its present offer's time and rate."""
        offer = self.offers[np.arange(self.num_worlds), self.brokers["declined"]]
        return self.brokers["order"], offer["at"], offer["rate"]

    def episodes(self) -> tuple[Array, Array]:
        return self.brokers["seed"], self.brokers["episodes"]

    def _use_options(self, options: Mapping[str, Any]) -> None:
        if "orders" in options or "couriers" in options:
            raise InputError("Offers-v0 takes scripted orders as its market: a folder")

    def restart(self, which: Array) -> None:
        self._which[:] = which
        self._start()

    def _reseed(self, seeds: Array) -> None:
        self.brokers["seed"] = seeds
        redraw_futures(self.played.arrays, self.brokers, self.offers)

    def scores(self) -> dict[str, Array]:
        brokers = self.brokers
        with np.errstate(invalid="ignore"):
            return {
                "return": brokers["saved"].copy(),
                "cost_per_shipment": brokers["paid"] / brokers["closed"],
                "served_by_an_offer": 1 - brokers["fallbacks"] / brokers["closed"],
            }

    def _changing(self) -> list[Array]:
        return [self.brokers, self.offers, *self.buffers]

    def _context(self) -> None:
        return None

    def _use_context(self, context: None) -> None:
        pass
