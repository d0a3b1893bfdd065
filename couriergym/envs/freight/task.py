"""`Offers-v0`: its settings and defaults."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from typing import Any

from couriergym.data.markets import SYNTHETIC, Reading, open_market
from couriergym.envs.freight.arrays import PlayedMarket
from couriergym.envs.freight.simulator import OffersSimulator
from couriergym.envs.settings import read_settings
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice, check_flag, check_number
from couriergym.world.freight.market import Market, Shipments

_SHIPMENTS, _FEWEST_EPISODES = 100, 20


@dataclasses.dataclass(frozen=True, kw_only=True)
class OffersSettings(Reading):
    market: str | os.PathLike[str] = SYNTHETIC
    period: str = "later"
    skip_closed_early: bool = True
    num_shipments: int | None = None  # None sizes it to the market
    offer_forecast: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("period", self.period, ("later", "earlier"))
        check_flag("skip_closed_early", self.skip_closed_early)
        if self.num_shipments is not None:
            check_number("num_shipments", self.num_shipments, 1, 1_000_000, whole=True)
        if not isinstance(self.offer_forecast, str | os.PathLike | None):
            raise InputError("offer_forecast must be a folder that `couriergym offers fit` wrote")


@dataclasses.dataclass(eq=False)
class OffersTask(Task):
    env_id: str
    settings: dict[str, Any]
    market: Market
    period: str
    skip_closed_early: bool
    num_shipments: int
    notes: tuple[str, ...] = ()
    seat = "broker"
    painter = "couriergym.envs.drawing.offers_painter:OffersPainter"
    plain_policy = "first"

    @functools.cached_property
    def played(self) -> PlayedMarket:
        shipments, truth = self.market.later if self.period == "later" else self.market.earlier
        earlier = self.market.earlier.shipments
        if self.market.is_generated or not self.skip_closed_early:
            return PlayedMarket(shipments, truth, earlier)
        if not (whole := _stayed_open(shipments)):
            raise InputError(
                f"all the {self.period} shipments were closed early; to replay them with only the "
                "offers that they got, set skip_closed_early=False"
            )
        return PlayedMarket(whole, None, _stayed_open(earlier) or earlier)

    def for_training(self) -> "OffersTask":
        return dataclasses.replace(self, period="earlier")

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
        return OffersSimulator(self, self.played, self.num_shipments, num_worlds)


def _stayed_open(shipments: Shipments) -> Shipments:
    """The offers that the others never got would count against any policy that waits."""
    return shipments.only(shipments.closed_at == 1)


def make_offers_task(env_id: str, given: Mapping[str, Any]) -> OffersTask:
    settings = read_settings(OffersSettings, env_id, given)
    market, count = open_market(settings.market, settings), settings.num_shipments
    period, skip = settings.period, bool(settings.skip_closed_early)
    task = OffersTask(env_id, dict(vars(settings)), market, period, skip, _SHIPMENTS, market.notes)
    played = task.played.shipments
    if count is None:  # a short log still makes enough episodes for an interval
        count = max(1, min(_SHIPMENTS, len(played) // _FEWEST_EPISODES))
    task.num_shipments = int(count)
    if not market.is_generated:
        early = (played.closed_at < 1).sum()
        task.notes += (f"{len(played):,} shipments are replayed, {early:,} of them closed early.",)
    return task
