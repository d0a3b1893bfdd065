"""The broker's seat as a simulator: one offer at a time, for one shipment after another."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from couriergym.envs.buffers import Buffers
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array, Record, bind, inlined, kernel, record
from couriergym.world.freight.arrivals import (
    MOST_DRAWN,
    OFFER,
    PROSPECT,
    as_records,
    draw_offers,
    share_to_come,
)
from couriergym.world.freight.market import Period, weekday
from couriergym.world.random_draws import stream, uniform

if TYPE_CHECKING:
    from couriergym.envs.freight.task import OffersTask

TAKE, DECLINE = 0, 1
_DEAREST, _MOST_COUNTED, _MAX_BYTES = 4.0, 30, 4 << 30
_OFFER_COLUMNS = {
    "rate": (0, _DEAREST),  # as a share of the fall-back rate
    "mean_rate_so_far": (0, _DEAREST),
    "offers_declined": (0, _MOST_COUNTED),
    "time_left": (0, 1),
}
_ORDER_COLUMNS = {
    "log_fallback": (0, 30),
    "log_km": (0, 10),
    "log_hours": (0, 12),
    "origin_lon": (-180, 180),
    "origin_lat": (-90, 90),
    "destination_lon": (-180, 180),
    "destination_lat": (-90, 90),
    "refrigerated": (0, 1),
    "hazardous": (0, 1),
} | dict.fromkeys(("mon", "tue", "wed", "thu", "fri", "sat", "sun"), (0, 1))
_FIRST_ORDER_COLUMN = len(_OFFER_COLUMNS)

_DESK = record(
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
)


class Book(NamedTuple):
    """A period's orders, as compiled code reads them."""

    fallback: Array
    described: Array  # float32[orders, order columns]
    prospects: Array  # empty in a replay
    starts: Array  # of each order's `recorded` offers, and then their end
    recorded: Array


def make_book(period: Period) -> Book:
    shipments, orders = period.shipments, period.shipments.orders
    sizes = np.log1p([orders.fallback, orders.km, orders.hours]).T
    handling, days = (orders.refrigerated, orders.hazardous), np.eye(7)[weekday(orders.placed_at)]
    described = np.column_stack([sizes, orders.origin, orders.destination, *handling, days])
    described = described.clip(*np.transpose(list(_ORDER_COLUMNS.values())))
    recorded = np.zeros(len(shipments.rate), OFFER)
    recorded["at"], recorded["rate"] = shipments.offered_at, shipments.rate
    prospects = np.zeros(0, PROSPECT) if period.truth is None else as_records(period.truth)
    starts = np.append(0, shipments.counts.cumsum())
    return Book(orders.fallback, described.astype(np.float32, "C"), prospects, starts, recorded)


@inlined
def _fall_back(book: Book, desk: Record) -> None:
    desk.paid += book.fallback[desk.order]
    desk.fallbacks += 1
    desk.last_fallback = desk.order
    desk.closed += 1


@inlined
def _open_next(book: Book, desk: Record, offers: Array, seen: Array) -> None:
    """Goes on to the next shipment that gets an offer, if the episode has one."""
    while desk.closed < desk.length:
        desk.declined, desk.declined_rates = 0, 0.0
        if len(book.prospects):
            desk.random = stream(desk.key, desk.closed)
            desk.order = int(uniform(desk) * len(book.fallback))
            desk.count = draw_offers(desk, book.prospects[desk.order], offers, 0, 1.0)
        else:
            desk.order = desk.first + desk.closed
            start = book.starts[desk.order]
            desk.count = book.starts[desk.order + 1] - start
            for number in range(desk.count):
                offers[number] = book.recorded[start + number]
        if desk.count:
            for column in range(book.described.shape[1]):
                seen[_FIRST_ORDER_COLUMN + column] = book.described[desk.order, column]
            return
        _fall_back(book, desk)


@inlined
def _observe(book: Book, desk: Record, offers: Array, seen: Array) -> None:
    if desk.closed == desk.length:
        for column in range(len(seen)):
            seen[column] = 0
        return
    offer, fallback = offers[desk.declined], book.fallback[desk.order]
    seen[0] = min(offer.rate / fallback, _DEAREST)
    seen[1] = min((desk.declined_rates + offer.rate) / (desk.declined + 1) / fallback, _DEAREST)
    seen[2] = min(desk.declined, _MOST_COUNTED)
    seen[3] = 1 - offer.at


@kernel
def _step(book: Book, desks: Array, offers: Array, buffers: Buffers) -> int:
    finished = 0
    for index in range(len(desks)):
        desk, seen, saving = desks[index], buffers.observations[index, 0], 0.0
        began = desk.closed
        if began < desk.length:
            rate = offers[index, desk.declined].rate
            if buffers.actions[index, 0] == TAKE:
                saving = book.fallback[desk.order] - rate
                desk.saved += saving
                desk.paid += rate
                desk.last_fallback = -1
                desk.closed += 1
            elif desk.declined + 1 == desk.count:
                _fall_back(book, desk)
            else:
                desk.declined += 1
                desk.declined_rates += rate
            if desk.closed > began:
                _open_next(book, desk, offers[index], seen)
            _observe(book, desk, offers[index], seen)
        buffers.rewards[index, 0], buffers.elapsed[index] = saving, desk.closed - began
        buffers.terminated[index] = desk.closed == desk.length
        finished += desk.closed == desk.length
    return finished


@kernel
def _restart(
    book: Book, desks: Array, offers: Array, buffers: Buffers, which: Array, length: int
) -> None:
    orders = len(book.fallback)
    for index in range(len(desks)):
        if not which[index]:
            continue
        desk, seen = desks[index], buffers.observations[index, 0]
        desk.key, desk.length = stream(desk.seed, desk.episodes), length
        if not len(book.prospects):  # seeds in a row replay the log; later episodes jump about
            blocks = np.uint64((orders + length - 1) // length)
            desk.first = np.int64((desk.key if desk.episodes else desk.seed) % blocks) * length
            desk.length = min(length, orders - desk.first)
        desk.episodes += 1
        desk.closed, desk.fallbacks, desk.last_fallback, desk.paid, desk.saved = 0, 0, -1, 0.0, 0.0
        _open_next(book, desk, offers[index], seen)
        _observe(book, desk, offers[index], seen)
        buffers.terminated[index] = False  # even an episode with no offer takes one step


@kernel
def _redraw(book: Book, desks: Array, offers: Array, to_come: Array) -> None:
    for index in range(len(desks)):
        desk = desks[index]
        desk.key = stream(desk.seed, desk.episodes)
        desk.episodes += 1
        if desk.closed < desk.length:
            desk.random, prospect = stream(desk.key, -1), book.prospects[desk.order]
            kept = desk.declined + 1
            desk.count = draw_offers(desk, prospect, offers[index], kept, to_come[index])


class OffersSimulator(Simulator):
    """Actions: take the offer, or decline it for good. A tick is a shipment."""

    task: "OffersTask"
    seat = "broker"

    def __init__(self, task: "OffersTask", num_worlds: int) -> None:
        super().__init__(task, num_worlds, 1, 2, _OFFER_COLUMNS | _ORDER_COLUMNS)
        room = MOST_DRAWN if task.market.is_generated else int(np.diff(task.book.starts).max()) + 1
        check_number("num_envs", num_worlds, 1, _MAX_BYTES // (room * OFFER.itemsize), whole=True)
        self.desks = np.zeros(num_worlds, _DESK)
        self.offers = np.zeros((num_worlds, room), OFFER)  # of the order in hand, future ones too
        self._which = np.zeros(num_worlds, bool)
        self.buffers.masks[:] = 1
        self._bind()

    def _bind(self) -> None:
        super()._bind()
        arrays = self.task.book, self.desks, self.offers, self.buffers
        self._start = bind(_restart, *arrays, self._which, self.task.num_shipments)

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        rows = self.desks[worlds], self.offers[worlds], self.buffers.of(worlds)
        return bind(_step, self.task.book, *rows)

    def on_the_table(self) -> tuple[Array, Array, Array]:
        """Each world's order, and its present offer's time and rate."""
        offer = self.offers[np.arange(self.num_worlds), self.desks["declined"]]
        return self.desks["order"], offer["at"], offer["rate"]

    def episodes(self) -> tuple[Array, Array]:
        return self.desks["seed"], self.desks["episodes"]

    def _use_options(self, options: Mapping[str, Any]) -> None:
        if "orders" in options or "couriers" in options:
            raise InputError("Offers-v0 takes scripted orders as its market: a folder")

    def restart(self, which: Array) -> None:
        self._which[:] = which
        self._start()

    def _reseed(self, seeds: Array) -> None:
        self.desks["seed"] = seeds
        if self.task.market.is_generated:
            _redraw(self.task.book, self.desks, self.offers, share_to_come(self.on_the_table()[1]))

    def scores(self) -> dict[str, Array]:
        desks = self.desks
        with np.errstate(invalid="ignore"):
            return {
                "return": desks["saved"].copy(),
                "cost_per_shipment": desks["paid"] / desks["closed"],
                "served_by_an_offer": 1 - desks["fallbacks"] / desks["closed"],
            }

    def _changing(self) -> list[Array]:
        return [self.desks, self.offers, *self.buffers]

    def _context(self) -> None:
        return None

    def _use_context(self, context: None) -> None:
        pass
