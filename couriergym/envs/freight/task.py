"""`Offers-v0`: its settings and defaults."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from typing import Any

from couriergym.envs.dispatch.scenarios import READING
from couriergym.envs.freight.simulator import Book, OffersSimulator, make_book
from couriergym.envs.settings import with_defaults
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice, check_flag, check_number
from couriergym.paths import user_path
from couriergym.world.freight.market import Market, Period
from couriergym.world.freight.synthetic import synthetic_market

SYNTHETIC = "synthetic"
_DEFAULTS: dict[str, Any] = {"market": SYNTHETIC, "period": "later", "skip_closed_early": True}
_DEFAULTS |= dict.fromkeys(("num_shipments", "offer_forecast", *READING))
_SHIPMENTS, _FEWEST_EPISODES = 100, 20


@dataclasses.dataclass(eq=False)
class OffersTask(Task):
    env_id: str
    settings: dict[str, Any]
    market: Market
    period: str
    skip_closed_early: bool
    num_shipments: int
    notes: tuple[str, ...] = ()
    painter = "couriergym.envs.drawing.offers_painter:OffersPainter"
    plain_policy = "first"

    @functools.cached_property
    def played(self) -> Period:
        whole = self.market.later if self.period == "later" else self.market.earlier
        if self.market.is_generated or not self.skip_closed_early:
            return whole
        # The offers that such an order never got would count against any policy that waits.
        stayed_open = whole.shipments.closed_at == 1
        if not stayed_open.any():
            raise InputError(
                f"all the {self.period} shipments were closed early; to replay them with only the "
                "offers that they got, set skip_closed_early=False"
            )
        return Period(whole.shipments.only(stayed_open))

    @functools.cached_property
    def book(self) -> Book:
        return make_book(self.played)

    @property
    def reward_scale(self) -> float:
        return float(self.market.earlier.shipments.orders.fallback.mean()) / 4

    @property
    def fingerprint(self) -> str:
        return f"{self.market.digest} {self.period} {self.skip_closed_early} {self.num_shipments}"

    @property
    def distinct_episodes(self) -> int | None:
        """A replayed market's shipments are played once each."""
        recorded = -(-len(self.played.shipments) // self.num_shipments)
        return None if self.market.is_generated else recorded

    @property
    def default_episodes(self) -> int:
        return self.distinct_episodes or 1000

    @property
    def validation_episodes(self) -> int:
        return min(self.default_episodes, 100)

    @property
    def worlds_at_once(self) -> int:
        return 1000

    def simulator(self, num_worlds: int = 1) -> OffersSimulator:
        return OffersSimulator(self, num_worlds)


def open_market(market: Any, reading: Mapping[str, Any]) -> Market:
    """The built-in market, or a folder's. `reading` holds each of `READING`."""
    if isinstance(market, str) and market == SYNTHETIC:
        if given := [name for name in READING if reading[name] not in (None, {})]:
            raise InputError(f"{given[0]} is for a market's folder, not the synthetic market")
        return synthetic_market()
    if not (isinstance(market, str | os.PathLike) and user_path(market).is_dir()):
        raise InputError(
            f"market must be {SYNTHETIC!r} or a folder with orders.csv and offers.csv, "
            f"not {market!r}"
        )
    from couriergym.data.freight_logs import read_market
    from couriergym.data.tables.timeline import TimeOptions

    columns, *times = (reading[name] for name in READING)
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns must map our names to your headings, not {columns!r}")
    return read_market(market, columns or {}, TimeOptions(*times))


def offers(env_id: str, given: Mapping[str, Any]) -> OffersTask:
    settings = with_defaults(env_id, given, _DEFAULTS)
    period = check_choice("period", settings["period"], ("later", "earlier"))
    if not isinstance(settings["offer_forecast"], str | os.PathLike | None):
        raise InputError("offer_forecast must be a folder that `couriergym offers fit` wrote")
    market, count = open_market(settings["market"], settings), settings["num_shipments"]
    skip = check_flag("skip_closed_early", settings["skip_closed_early"])
    task = OffersTask(env_id, settings, market, period, skip, _SHIPMENTS, market.notes)
    played = task.played.shipments
    if count is None:  # a short log still makes enough episodes for an interval
        count = max(1, min(_SHIPMENTS, len(played) // _FEWEST_EPISODES))
    task.num_shipments = check_number("num_shipments", count, 1, 1_000_000, whole=True)
    if not market.is_generated:
        early = (played.closed_at < 1).sum()
        task.notes += (f"{len(played):,} shipments are replayed, {early:,} of them closed early.",)
    return task
