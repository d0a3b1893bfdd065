"""What stays fixed through a courier episode, and the worlds made from it."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence

import numpy as np

from couriergym.errors import InputError
from couriergym.world.city import City, CityKind
from couriergym.world.compiled import Array
from couriergym.world.random_draws import poisson_bound
from couriergym.world.stepwise.demand import Demand
from couriergym.world.stepwise.rewards import Rewards
from couriergym.world.stepwise.state import (
    CLOCK,
    COURIER,
    ORDER,
    RULES,
    SCRATCH,
    TALLY,
    TRIP_BANDS,
    Worlds,
)

MAX_STATE_BYTES = 4 << 30


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """A city, its demand and the rules: all that stays fixed through an episode."""

    city: City
    demand: Demand
    rewards: Rewards
    scale: float  # the paper's m, in ticks
    tick: int  # clock units
    num_couriers: int
    horizon: int  # ticks
    patience: int  # ticks
    lost_penalty: float
    offer_rule: str
    autopilot: bool
    can_reject: bool
    can_roam: bool

    @property
    def on_grid(self) -> bool:
        return self.city.network.kind == CityKind.GRID

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for two problems exactly when they play the same episodes."""
        numbers = self.rules(scripted=False).tolist(), self.num_couriers, self.demand.order_rate
        digest = hashlib.sha256(repr(numbers).encode())
        edges, demand = self.city.network.edges, self.demand
        for array in (
            self.city.xy,
            edges["head"],
            edges["time"],
            demand.restaurants,
            demand.customers,
        ):
            digest.update(array.tobytes())
        digest.update(self.city.network.places["num_edges"].tobytes())
        if len(demand.rates) > 1:
            digest.update(demand.rates.tobytes())
        return digest.hexdigest()

    def with_order_rate(self, order_rate: float) -> "Problem":
        old = self.demand
        demand = Demand(self.city, old.restaurants, old.customers, order_rate, old.profile)
        return dataclasses.replace(self, demand=demand)

    def most_open_orders(self, script: Array | None) -> int:
        """A bound on those not yet accepted at one time, whether drawn or from `script`."""
        ticks_open = min(self.patience, self.horizon) + 1
        drawn = poisson_bound(self.demand.rates.max() * ticks_open)
        if script is None:
            return drawn
        times = script["placed_at"]
        open_at_once = np.searchsorted(times, times + ticks_open * self.tick)
        return int((open_at_once - np.arange(len(times))).max(initial=drawn))

    def rules(self, scripted: bool) -> Array:
        values = {
            "tick": self.tick,
            "ticks_per_unit": 1 / self.tick,
            "horizon": self.horizon * self.tick,
            "patience": self.patience * self.tick,
            "lost_penalty": self.lost_penalty,
            "medium_trip": TRIP_BANDS["medium"] * self.demand.mean_trip,
            "long_trip": TRIP_BANDS["long"] * self.demand.mean_trip,
            "hub": self.demand.hub,
            "match_offers": self.offer_rule == "min_total",
            "scripted": scripted,
            "unused": False,
            "skip_forced": self.autopilot or (self.num_couriers == 1 and not self.on_grid),
            "autopilot": self.autopilot,
            "can_reject": self.can_reject,
            "can_roam": self.can_roam,
            **vars(self.rewards),
        }
        return np.array([tuple(values[name] for name in RULES.names or ())], RULES)


def make_worlds(
    problems: Sequence[Problem], count: int, script: Array | None = None
) -> list[Worlds]:
    """The same `count` worlds, not yet started, under each problem. A `script` replaces demand."""
    couriers = problems[0].num_couriers
    slots = couriers + max(problem.most_open_orders(script) for problem in problems)
    marks = (couriers + 7) // 8
    size = count * (slots * (ORDER.itemsize + marks) + couriers * COURIER.itemsize)
    if size > MAX_STATE_BYTES:
        raise InputError(
            f"{count:,} world(s) of {couriers:,} couriers and up to {slots:,} orders at once "
            f"need {size / 2**30:,.0f} GB, and the limit is {MAX_STATE_BYTES >> 30} GB; lower "
            "num_envs, num_couriers, order_rate or patience"
        )
    clocks = np.zeros(count, CLOCK)
    clocks["finished"] = True
    shared = (
        clocks,
        np.zeros(count, TALLY),
        np.zeros((count, couriers), COURIER),
        np.zeros((count, slots), ORDER),
        np.zeros((count, slots, marks), np.uint8),
        np.zeros(slots + 1, SCRATCH),
    )

    def under(variant: int, problem: Problem) -> Worlds:
        city, arrivals = problem.city, problem.demand.arrivals
        if script is not None:
            city = city.reaching([*script["restaurant"], *script["customer"]])
            arrivals = arrivals._replace(script=script)
        return Worlds(variant, city.network, arrivals, problem.rules(script is not None), *shared)

    return [under(variant, problem) for variant, problem in enumerate(problems)]
