"""Everything that stays fixed through a courier episode, checked, and the worlds made from it."""

import dataclasses
import functools
import hashlib

import numpy as np

from couriergym.errors import InputError, check_choice, check_flag, check_number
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

MAX_COURIERS = 100_000
MAX_HORIZON = 1_000_000_000
MAX_STATE_BYTES = 4 << 30
OFFER_RULES = ("nearest", "min_total")


@dataclasses.dataclass(frozen=True, eq=False)
class Setting:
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

    def __post_init__(self) -> None:
        checked = {
            "num_couriers": check_number("num_couriers", self.num_couriers, 1, MAX_COURIERS, True),
            "horizon": check_number("horizon", self.horizon, 1, MAX_HORIZON, whole=True),
            "patience": check_number("patience", self.patience, 0, MAX_HORIZON, whole=True),
            "lost_penalty": check_number("lost_penalty", self.lost_penalty, 0, 1e12),
            "offer_rule": check_choice("offer_rule", self.offer_rule, OFFER_RULES),
        }
        for name in "autopilot", "can_reject", "can_roam":
            checked[name] = check_flag(name, getattr(self, name))
        vars(self).update(checked)  # as plain numbers: NumPy's narrow ones would overflow

    @property
    def on_grid(self) -> bool:
        return self.city.network.kind == CityKind.GRID

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for two settings exactly when they play the same episodes."""
        numbers = self._rules(scripted=False).tolist(), self.num_couriers, self.demand.order_rate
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
        return digest.hexdigest()

    def with_order_rate(self, order_rate: float) -> "Setting":
        demand = Demand(self.city, order_rate, self.demand.restaurants, self.demand.customers)
        return dataclasses.replace(self, demand=demand)

    def make_worlds(self, count: int, script: Array | None = None) -> Worlds:
        """`count` worlds, not yet started, with room for drawn orders and those of `script`."""
        arrivals, network = self.demand.arrivals, self.city.network
        ticks_open = min(self.patience, self.horizon) + 1
        most_open = poisson_bound(self.demand.order_rate * ticks_open)
        if script is not None:
            arrivals = arrivals._replace(script=script)
            network = self.city.reaching([*script["restaurant"], *script["customer"]]).network
            times = script["placed_at"]
            open_at_once = np.searchsorted(times, times + ticks_open * self.tick)
            most_open = (open_at_once - np.arange(len(times))).max(initial=most_open)
        couriers = self.num_couriers
        slots, marks = int(most_open) + couriers, (couriers + 7) // 8
        size = count * (slots * (ORDER.itemsize + marks) + couriers * COURIER.itemsize)
        if size > MAX_STATE_BYTES:
            raise InputError(
                f"{count:,} world(s) of {couriers:,} couriers and up to {slots:,} orders at once "
                f"need {size / 2**30:,.0f} GB, and the limit is {MAX_STATE_BYTES >> 30} GB; lower "
                "num_envs, num_couriers, order_rate or patience"
            )
        clocks = np.zeros(count, CLOCK)
        clocks["finished"] = True
        return Worlds(
            network,
            arrivals,
            self._rules(scripted=script is not None),
            clocks,
            np.zeros(count, TALLY),
            np.zeros((count, couriers), COURIER),
            np.zeros((count, slots), ORDER),
            np.zeros((count, slots, marks), np.uint8),
            np.zeros(slots + 1, SCRATCH),
        )

    def _rules(self, scripted: bool) -> Array:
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
            "keeps_orders": False,
            "skip_forced": self.autopilot or (self.num_couriers == 1 and not self.on_grid),
            "autopilot": self.autopilot,
            "can_reject": self.can_reject,
            "can_roam": self.can_roam,
            **vars(self.rewards),
        }
        return np.array([tuple(values[name] for name in RULES.names or ())], RULES)
