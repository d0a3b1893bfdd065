"""The broker's rules: one offer at a time, for one shipment after another."""

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.column_positions import column_positions
from couriergym.envs.freight.arrays import (
    DEAREST,
    MOST_COUNTED,
    OFFER_COLUMNS,
    ORDER_COLUMNS,
    ShipmentArrays,
)
from couriergym.world.compiled import Array, Record, inlined, kernel, record
from couriergym.world.freight.arrivals import draw_offers, share_to_come
from couriergym.world.random_draws import stream, uniform

TAKE, DECLINE = 0, 1
_AT = column_positions(OFFER_COLUMNS | ORDER_COLUMNS)

BROKER = record(
    seed=np.uint64,
    episodes=np.int64,  # begun with this seed
    key=np.uint64,  # of this episode's draws
    random=np.uint64,
    first=np.int64,  # in a replay, the episode's first order
    length=np.int64,
    closed=np.int64,  # shipments
    order=np.int64,
    count=np.int64,  # of the order's offers
    declined=np.int64,
    declined_rates=np.float64,
    fallbacks=np.int64,
    last_fallback=np.int64,  # the order before this one if it fell back, or else −1
    paid=np.float64,
    saved=np.float64,
    draws_offers=np.bool_,  # in a generated market, and in a recorded one after `reseed`
)


@inlined
def _fall_back(market: ShipmentArrays, broker: Record) -> None:
    broker.paid += market.fallback[broker.order]
    broker.fallbacks += 1
    broker.last_fallback = broker.order
    broker.closed += 1


@inlined
def _draw_offers(market: ShipmentArrays, broker: Record, offers: Array, kept: int) -> None:
    """Those that follow the first `kept` offers for the order in hand."""
    after = offers[kept - 1].at if kept else 0.0
    if len(market.distributions):
        distribution = market.distributions[broker.order]
        broker.count = draw_offers(broker, distribution, offers, kept, share_to_come(after))
        return
    # A log has no distribution to draw from, so an earlier shipment lends its offers.
    history, broker.count = market.history, kept
    lender = int(uniform(broker) * len(history.fallback))
    scale = market.fallback[broker.order] / history.fallback[lender]
    for index in range(history.starts[lender], history.starts[lender + 1]):
        lent = history.offers[index]
        if (lent.at > after or not kept) and broker.count < len(offers):
            offers[broker.count].at, offers[broker.count].rate = lent.at, lent.rate * scale
            broker.count += 1


@inlined
def _open_next(market: ShipmentArrays, broker: Record, offers: Array, row: Array) -> None:
    """Goes on to the next shipment that gets an offer, if the episode has one."""
    while broker.closed < broker.length:
        broker.declined, broker.declined_rates = 0, 0.0
        broker.random, broker.order = (
            stream(broker.key, broker.closed),
            broker.first + broker.closed,
        )
        if len(market.distributions):
            broker.order = int(uniform(broker) * len(market.fallback))
        if broker.draws_offers:
            _draw_offers(market, broker, offers, 0)
        else:
            start = market.recorded.starts[broker.order]
            broker.count = market.recorded.starts[broker.order + 1] - start
            for number in range(broker.count):
                offers[number] = market.recorded.offers[start + number]
        if broker.count:
            for column in range(market.features.shape[1]):
                row[_AT.log_fallback + column] = market.features[broker.order, column]
            return
        _fall_back(market, broker)


@inlined
def _observe(market: ShipmentArrays, broker: Record, offers: Array, row: Array) -> None:
    if broker.closed == broker.length:
        for column in range(len(row)):
            row[column] = 0
        return
    offer, fallback = offers[broker.declined], market.fallback[broker.order]
    row[_AT.rate] = min(offer.rate / fallback, DEAREST)
    mean_rate = (broker.declined_rates + offer.rate) / (broker.declined + 1)
    row[_AT.mean_rate_so_far] = min(mean_rate / fallback, DEAREST)
    row[_AT.offers_declined] = min(broker.declined, MOST_COUNTED)
    row[_AT.time_left] = 1 - offer.at


@kernel
def step_worlds(market: ShipmentArrays, brokers: Array, offers: Array, buffers: Buffers) -> int:
    finished = 0
    for index in range(len(brokers)):
        broker, row, saving = brokers[index], buffers.observations[index, 0], 0.0
        began = broker.closed
        if began < broker.length:
            rate = offers[index, broker.declined].rate
            if buffers.actions[index, 0] == TAKE:
                saving = market.fallback[broker.order] - rate
                broker.saved += saving
                broker.paid += rate
                broker.last_fallback = -1
                broker.closed += 1
            elif broker.declined + 1 == broker.count:
                _fall_back(market, broker)
            else:
                broker.declined += 1
                broker.declined_rates += rate
            if broker.closed > began:
                _open_next(market, broker, offers[index], row)
            _observe(market, broker, offers[index], row)
        buffers.rewards[index, 0], buffers.elapsed[index] = saving, broker.closed - began
        buffers.terminated[index] = broker.closed == broker.length
        finished += broker.closed == broker.length
    return finished


@kernel
def start_worlds(
    market: ShipmentArrays,
    brokers: Array,
    offers: Array,
    buffers: Buffers,
    which: Array,
    length: int,
) -> None:
    orders = len(market.fallback)
    for index in range(len(brokers)):
        if not which[index]:
            continue
        broker, row = brokers[index], buffers.observations[index, 0]
        broker.key, broker.length = stream(broker.seed, broker.episodes), length
        if not len(
            market.distributions
        ):  # seeds in a row replay the log; later episodes jump about
            blocks = np.uint64((orders + length - 1) // length)
            broker.first = (
                np.int64((broker.key if broker.episodes else broker.seed) % blocks) * length
            )
            broker.length = min(length, orders - broker.first)
        broker.episodes += 1
        broker.draws_offers = len(market.distributions) > 0
        broker.closed, broker.fallbacks, broker.last_fallback = 0, 0, -1
        broker.paid = broker.saved = 0.0
        _open_next(market, broker, offers[index], row)
        _observe(market, broker, offers[index], row)
        buffers.terminated[index] = False  # even an episode with no offer takes one step


@kernel
def redraw_futures(market: ShipmentArrays, brokers: Array, offers: Array) -> None:
    """Forgets every offer that the broker has not yet row, and draws others."""
    for index in range(len(brokers)):
        broker = brokers[index]
        broker.key, broker.draws_offers = stream(broker.seed, broker.episodes), True
        broker.episodes += 1
        if broker.closed < broker.length:
            broker.random = stream(broker.key, -1)
            _draw_offers(market, broker, offers[index], broker.declined + 1)
