"""Brokers that need no forecast: `first`, `optimal` and `hindsight`."""

from abc import abstractmethod

import numpy as np

from couriergym.envs.freight.kernels import DECLINE, TAKE
from couriergym.envs.freight.simulator import OffersSimulator
from couriergym.envs.freight.task import OffersTask
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array
from couriergym.world.freight.arrivals import DEVIATIONS, share_to_come
from couriergym.world.freight.market import OfferDistributions
from couriergym.world.freight.waiting import WaitingCost


class Broker(Policy):
    """Takes an offer that is within its limit."""

    seat = "broker"

    def start(self, simulator: Simulator, seed: int) -> None:
        if not (isinstance(simulator, OffersSimulator) and isinstance(simulator.task, OffersTask)):
            raise InputError("it holds the broker's seat: use Offers-v0")
        self._simulator, self._fallback = simulator, simulator.played.arrays.fallback
        self._prepare(simulator.task)

    def _prepare(self, task: OffersTask) -> None:
        pass

    @abstractmethod
    def _limit(self, order: Array, at: Array) -> Array:
        """The highest rate to take in each world, for its order at this share of the window."""

    def act(self, observations: Array, masks: Array) -> Array:
        order, at, rate = self._simulator.present_offers()
        return np.where(rate <= self._limit(order, at), TAKE, DECLINE)[:, None]


class First(Broker):
    """Takes the first offer, whatever its rate."""

    def _limit(self, order: Array, at: Array) -> Array:
        return np.full(len(order), np.inf)


class OptimalBroker(Broker):
    """Knows a generated market's parameters, but not which offers will come."""

    def _prepare(self, task: OffersTask) -> None:
        if task.played.truth is None:
            raise InputError("optimal is exact only for a generated market; hindsight bounds a log")
        self._truth, self._waiting_cost = task.played.truth, WaitingCost(DEVIATIONS)

    def _limit(self, order: Array, at: Array) -> Array:
        count, mean, spread = (values[order] for values in self._truth)
        to_come = OfferDistributions(count * share_to_come(at), mean, spread)
        return self._waiting_cost(to_come, self._fallback[order])


class Hindsight(Broker):
    """Sees the offers to come, and takes the cheapest: a bound that no real broker reaches."""

    def _limit(self, order: Array, at: Array) -> Array:
        rates = self._simulator.offers["rate"]
        made = np.arange(rates.shape[1]) < self._simulator.brokers["count"][:, None]
        return np.minimum(rates.min(axis=1, initial=np.inf, where=made), self._fallback[order])
