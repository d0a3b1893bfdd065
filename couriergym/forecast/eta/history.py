"""The features of an order: its own facts, and what earlier orders had shown when it was placed."""

from collections.abc import Iterator

import numpy as np

from couriergym.forecast.eta.groups import band_of, groups_of
from couriergym.forecast.eta.orders import (
    DURATIONS,
    NUMBERS,
    OWN,
    Orders,
    Vocabulary,
    column,
    seconds_taken,
    take,
)
from couriergym.forecast.rolling import NO_GROUP, Events
from couriergym.world.day import DAY, HOUR, MINUTE, Indices
from couriergym.world.streets import Floats

# Each view knows what the one before it knows, and more.
VIEWS = ("discovery", "checkout", "live")
USUAL_DAYS, RECENT_WINDOW, RECENT_ORDERS = 60, HOUR, 5
LONGEST_OPEN = 2 * HOUR  # an order that is never delivered must stop counting as load
MOST_CATEGORIES = 64

_BEFORE_PICKUP = ("restaurant", "restaurant_hour", "hour", "restaurant_cell")
_USUAL = {
    "whole": ("all", "restaurant", "restaurant_hour", "hour", "band", "item_type", "area"),
    "reach": _BEFORE_PICKUP,
    "collect": _BEFORE_PICKUP,
    "wait": ("restaurant", "restaurant_hour", "item_type"),
    "ride": ("restaurant", "band", "restaurant_band", "customer_cell"),
    "prepare": ("restaurant", "item_type"),
}
_DISCOVERY_GROUPS = ("all", "restaurant", "restaurant_hour", "restaurant_band", "hour", "band")
_AROUND = ("all", "area", "restaurant_cell")
_RECENT = {
    "whole": (*_AROUND, "restaurant"),
    "assign": _AROUND,
    "reach": _AROUND,
    "collect": (*_AROUND, "restaurant"),
    "wait": ("restaurant",),
    "ride": ("all", "area"),
    "prepare": ("restaurant",),
}
_USUAL_FIGURES, _RECENT_FIGURES = ("mean", "p50", "p75", "count"), ("last_hour", "last_5")
_ENOUGH_TO_TRUST = 50  # counts stop here, or they would only tell the date
_CHUNK = 4_096


class History:
    """Past orders, indexed to give any order's features. Durations are in minutes.

    `names` fixes the features, so that a model's inputs stay the same as its history grows.
    """

    def __init__(
        self, orders: Orders, vocabulary: Vocabulary, live: bool, names: list[str] | None = None
    ) -> None:
        self.orders, self.vocabulary = orders, vocabulary
        self._own_texts = [name.removeprefix(OWN) for name in vocabulary if name.startswith(OWN)]
        days = np.unique(orders["placed_at"] // DAY * DAY)
        self._days = days[~np.isnan(days)]
        groups = groups_of(orders, self._own_texts)
        seconds = {name: seconds_taken(orders, name) for name in DURATIONS}
        if not np.isnan(seconds["reach"] + seconds["wait"]).all():
            del seconds["collect"]  # the two say more
        present = [name for name, values in seconds.items() if not np.isnan(values).all()]
        present += [name for name, values in groups.items() if (values != NO_GROUP).any()]

        def pairs(table: dict[str, tuple[str, ...]]) -> list[tuple[str, str]]:
            return [(d, g) for d in table for g in table[d] if d in present and g in present]

        self._usual = pairs(_USUAL) + [("whole", OWN + name) for name in self._own_texts]
        self._recent = pairs(_RECENT) if live else []
        self._series = list(dict.fromkeys(self._usual + self._recent))
        self._times = Events(
            (groups[g], orders[DURATIONS[d][1]], seconds[d]) for d, g in self._series
        )
        spans = _load_spans(orders) if live else {}
        places = [group for group in (*_AROUND, "restaurant") if group in present]
        self._loads = [(span, group) for span in spans for group in places]
        self._begun, self._ended = (
            Events((groups[group], spans[span][edge], None) for span, group in self._loads)
            for edge in (0, 1)
        )
        self._facts = [n for n in orders if n in (*NUMBERS, "item_type", "area") or OWN in n]
        views = dict(self._views())
        self.names = names or sorted(views, key=lambda name: VIEWS.index(views[name]))
        self.views = [views.get(name, "live") for name in self.names]
        places_of = {name: place for place, name in enumerate(views)}
        self._order = np.array([places_of.get(name, len(views)) for name in self.names])

    def width(self, view: str) -> int:
        """How many of `names`, from the first, this view may use."""
        return sum(VIEWS.index(other) <= VIEWS.index(view) for other in self.views)

    def features(self, orders: Orders, live: bool = True) -> np.ndarray:
        """A row for each order, and a column for each of `names`: blank if live and not wanted."""
        result = np.empty((len(orders["placed_at"]), len(self.names)), np.float32)
        for first in range(0, len(result), _CHUNK):
            rows = slice(first, first + _CHUNK)
            figures = self._figures(take(orders, rows), live)
            result[rows] = figures.take(self._order, axis=0, mode="clip").T
        return result

    def _views(self) -> Iterator[tuple[str, str]]:
        """Every feature and the first view to know it, in the order of `_figures`."""
        yield from (("whole_hour", "discovery"), ("band", "discovery"))
        yield from ((n, "discovery" if n == "weekday" else "checkout") for n in self._facts)
        for figure in _USUAL_FIGURES:
            for duration, group in self._usual:
                view = "discovery" if group in _DISCOVERY_GROUPS else "checkout"
                yield f"{duration}_{figure}_by_{group}", view
        for figure in _RECENT_FIGURES:
            yield from ((f"{d}_{figure}_by_{group}", "live") for d, group in self._recent)
        yield from ((f"{span}_by_{group}", "live") for span, group in self._loads)

    def _figures(self, orders: Orders, live: bool) -> Floats:
        """A row for each feature, and a last, blank one."""
        groups, at = groups_of(orders, self._own_texts), orders["placed_at"]
        facts = [np.floor(column(orders, "hour")), band_of(column(orders, "distance"))]
        for name in self._facts:
            values = column(orders, name)
            is_rare = name in self.vocabulary and values >= MOST_CATEGORIES
            facts.append(np.where(is_rare, np.nan, values))
        parts = [np.array(facts), *self._usual_figures(groups, at)]
        if live and self._recent:
            parts += [*self._recent_figures(groups, at), self._load(groups, at)]
        return np.concatenate([*parts, np.full((1, len(at)), np.nan)])

    def _window(
        self, pairs: list[tuple[str, str]], groups: dict[str, Indices], since: Floats, at: Floats
    ) -> tuple[Indices, Indices]:
        series = np.array([self._series.index(pair) for pair in pairs])
        members = np.array([groups[group] for _, group in pairs])
        before = self._times.before
        return before(series, members, since), before(series, members, at)

    def _usual_figures(self, groups: dict[str, Indices], at: Floats) -> list[Floats]:
        # As of the full hour, so that an hourly table holds exactly what the model would say.
        as_of = at // HOUR * HOUR
        # Only days with orders count, or a month's gap would make every restaurant look new.
        earlier_days = self._days.searchsorted(as_of // DAY * DAY)
        since = self._days.take(earlier_days - USUAL_DAYS, mode="clip")
        start, end = self._window(self._usual, groups, np.minimum(since, as_of), as_of)
        seconds = self._times.means(start, end), *self._times.percentiles(start, end, (0.5, 0.75))
        return [*(s / MINUTE for s in seconds), np.minimum(end - start, _ENOUGH_TO_TRUST)]

    def _recent_figures(self, groups: dict[str, Indices], at: Floats) -> list[Floats]:
        start, end = self._window(self._recent, groups, at - RECENT_WINDOW, at)
        last_few = np.maximum(start, end - RECENT_ORDERS)
        return [self._times.means(first, end) / MINUTE for first in (start, last_few)]

    def _load(self, groups: dict[str, Indices], at: Floats) -> Floats:
        """Spans begun less spans ended. Each group lies at the same places in both."""
        members = np.array([groups[group] for _, group in self._loads])
        asked = np.arange(len(members)), members, at
        counts = self._begun.before(*asked) - self._ended.before(*asked)
        return np.where(members == NO_GROUP, np.nan, counts)


def _load_spans(orders: Orders) -> dict[str, tuple[Floats, Floats]]:
    """When each order counts towards each measure of load."""
    placed_at, delivered_at = orders["placed_at"], column(orders, "delivered_at")
    spans = {f"placed_in_{m}_minutes": (placed_at, placed_at + m * MINUTE) for m in (15, 60)}
    done = placed_at + LONGEST_OPEN
    waiting = {"undelivered": "delivered_at", "uncollected": "picked_up_at"}
    for span, name in (waiting | {"unassigned": "assigned_at"}).items():
        if name in orders:  # a later stage also ends the earlier ones
            done = np.fmin(done, np.maximum(orders[name], placed_at))
            spans[span] = placed_at, done
    if "courier_id" in orders:  # a courier counts from one delivery to the next, an hour at most
        couriers = orders["courier_id"]
        seen = np.where(np.isnan(couriers), np.nan, delivered_at)
        by_courier = np.lexsort((seen, couriers))
        same = couriers[by_courier[1:]] == couriers[by_courier[:-1]]
        next_seen = np.full(len(seen), np.nan)
        next_seen[by_courier[:-1][same]] = seen[by_courier[1:][same]]
        spans["couriers_seen"] = seen, np.fmin(next_seen, seen + RECENT_WINDOW)
    return spans
