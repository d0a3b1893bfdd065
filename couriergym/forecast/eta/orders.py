"""Orders as plain columns of numbers: what was known at placing, and what happened afterwards."""

import re
from collections.abc import Mapping

import numpy as np

from couriergym.errors import InputError
from couriergym.forecast.logs.columns import PLACES
from couriergym.forecast.logs.log import Log
from couriergym.world.day import DAY, MINUTE
from couriergym.world.streets import Floats

Orders = dict[str, np.ndarray]
Vocabulary = dict[str, dict[str, int]]  # column -> text -> its number

OWN = "feature "  # before the heading of a user's own column
TEXTS = ("restaurant_id", "item_type", "area")
POSITIONS = ("restaurant_x", "restaurant_y", "customer_x", "customer_y")
NUMBERS = ("hour", "weekday", "distance", "items", "order_value", *POSITIONS)
OUTCOMES = ("assigned_at", "arrived_at", "ready_at", "picked_up_at", "delivered_at")
NEW_ORDER_COLUMNS = ("order_id", "placed_at", *TEXTS, *NUMBERS, *PLACES)
LOG_COLUMNS = (*NEW_ORDER_COLUMNS, *OUTCOMES, "minutes", "prep_minutes", "courier_id")
ESTIMATES = ("estimated_minutes", "estimated_at")  # the log's own: a rival, and never an input

DURATIONS = {
    "whole": ("placed_at", "delivered_at"),
    "reach": ("placed_at", "arrived_at"),
    "wait": ("arrived_at", "picked_up_at"),
    "collect": ("placed_at", "picked_up_at"),
    "ride": ("picked_up_at", "delivered_at"),
    "prepare": ("placed_at", "ready_at"),
    "assign": ("placed_at", "assigned_at"),
}
LONGEST_SECONDS = DAY
_MANY_RESTAURANTS = 5


def encode(
    rows: Mapping[str, np.ndarray], features: Mapping[str, np.ndarray], vocabulary: Vocabulary
) -> Orders:
    """Texts become their numbers in `vocabulary`, and NaN where it lacks them."""
    return _numbered(_named(rows, features), vocabulary)


def encode_history(log: Log, vocabulary: Vocabulary) -> Orders:
    """As `encode`, with outcomes. New texts join `vocabulary`, in the order of first use."""
    orders = _named(*columns_of(log))
    by_time = np.arange(len(log)) if log.at is None else np.argsort(log.at, kind="stable")
    for name, values in orders.items():
        if values.dtype == object:
            known = vocabulary.setdefault(name, {})
            for text in filter(None, dict.fromkeys(values[by_time])):
                known.setdefault(text, len(known))
    orders = _numbered(orders, vocabulary)
    placed_at = orders.setdefault("placed_at", np.zeros(len(log)))
    for length, end in (("minutes", "delivered_at"), ("prep_minutes", "ready_at")):
        if length in orders:
            start = placed_at if log.at is not None else np.nan_to_num(placed_at, copy=False)
            logged = orders.get(end, np.nan)
            orders[end] = np.where(np.isnan(logged), start + orders.pop(length) * MINUTE, logged)
    return orders


def require_known_restaurants(log: Log, history: Orders, vocabulary: Vocabulary) -> None:
    """A few restaurants may be new. If many all are, they have other names or another city."""
    known = vocabulary.get("restaurant_id", {})
    if not 0 < 2 * len(known) <= len(history["placed_at"]):  # the log's own seldom came again
        return
    names = set(_respelled("restaurant_id", log["restaurant_id"])) - {""}
    if len(names) >= _MANY_RESTAURANTS and names.isdisjoint(known):
        raise InputError(
            f"The model knows none of the {len(names):,} restaurants in {log.name}: it was fitted "
            f"on ones like {next(iter(known))!r}, and these are like {min(names)!r}. Give the same "
            "ids, or give earlier orders of theirs as --history."
        )


def columns_of(log: Log) -> tuple[Orders, Orders]:
    features = {
        str(name): column.to_numpy(float if column.dtype.kind == "f" else object)
        for name, column in log.features.items()
    }
    return {str(name): log[str(name)] for name in log.rows}, features


def seconds_taken(orders: Orders, duration: str) -> Floats:
    """NaN where it is not logged, runs backwards, or lasts over a day."""
    start, end = (column(orders, name) for name in DURATIONS[duration])
    seconds = end - start
    possible = (seconds > 0 if duration == "whole" else seconds >= 0) & (seconds <= LONGEST_SECONDS)
    return np.where(possible, seconds, np.nan)


def column(orders: Orders, name: str) -> Floats:
    return orders[name] if name in orders else np.full(len(orders["placed_at"]), np.nan)


def take(orders: Orders, rows: np.ndarray | slice) -> Orders:
    return {name: values[rows] for name, values in orders.items()}


def _named(rows: Mapping[str, np.ndarray], features: Mapping[str, np.ndarray]) -> Orders:
    orders = {name: values for name, values in rows.items() if name not in ("order_id", *ESTIMATES)}
    orders |= {OWN + heading: values for heading, values in features.items()}
    return {n: _respelled(n, v) if v.dtype == object else v for n, v in orders.items()}


def _respelled(name: str, texts: np.ndarray) -> np.ndarray:
    """One spelling for 7 and 7.0 and, outside ids, for Rain and rain."""
    plain = {text: re.sub(r"^(\d+)\.0$", r"\1", text) for text in set(texts)}
    if not name.endswith("_id"):
        plain = {text: spelling.casefold() for text, spelling in plain.items()}
    return np.array([plain[text] for text in texts], object)


def _numbered(orders: Orders, vocabulary: Vocabulary) -> Orders:
    def numbers(name: str, values: np.ndarray) -> Floats:
        if values.dtype != object:
            return values.astype(float)
        known = vocabulary.get(name, {})
        return np.array([known.get(text, np.nan) for text in values], float)

    return {name: numbers(name, values) for name, values in orders.items()}
