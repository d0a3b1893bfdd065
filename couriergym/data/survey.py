"""Customers' answers on how long they wait and what they tip, expanded to any number of orders."""

from dataclasses import dataclass

import numpy as np

from couriergym.data.district import District
from couriergym.data.files import PathLike
from couriergym.data.tables.table import read_table
from couriergym.errors import check_number
from couriergym.world.day import MAX_ORDERS, Indices
from couriergym.world.streets import Floats

SURVEY_COLUMNS = {
    "minutes": ["waiting_time", "wait", "wait_minutes", "waiting_minutes"],
    "tip": ["tip_amount", "tip_price"],
    "count": ["responses", "respondents"],
}
# The synthetic stand-in: each answer, with its percentage.
_MINUTES = {10: 10, 15: 20, 20: 25, 30: 30, 45: 15}
_TIPS = {0: 60, 2: 12, 5: 12, 10: 8, 20: 5, 30: 3}


@dataclass(frozen=True, eq=False)
class Survey:
    """A row for each answer, which `count` people gave."""

    minutes: Floats
    tip: Floats
    count: Floats
    is_synthetic: bool = False
    notes: tuple[str, ...] = ()  # how its file was read


@dataclass(frozen=True, eq=False)
class SurveyedOrders:
    minutes: Floats
    tip: Floats
    restaurant: Indices  # of the district's, as is the destination
    destination: Indices


def open_survey(path: PathLike | None = None) -> Survey:
    """A table of `minutes`, `tip` and perhaps `count`, or with no path a synthetic stand-in."""
    if path is None:
        rows = [(m, t, a * b) for m, a in _MINUTES.items() for t, b in _TIPS.items()]
        minutes, tip, count = np.array(rows, float).T
        return Survey(minutes, tip, count, is_synthetic=True)
    table = read_table(path, SURVEY_COLUMNS)
    table.require("minutes", "tip")
    table.refuse_lookalikes({"count": r"count|people|answers|respon|freq|^n$"})
    minutes, tip = table.numbers("minutes", 0, unit="min"), np.nan_to_num(table.money("tip"))
    count = table.numbers("count", 0) if "count" in table else np.ones(len(table))
    table.refuse("count", np.full(len(table), not count.any()), "leaves no answers")
    table.note(np.isnan(table.money("tip")), "have no tip, and count as tipping nothing")
    kept = count > 0
    return Survey(minutes[kept], tip[kept], count[kept], notes=tuple(table.report()))


def expand(survey: Survey, district: District, orders: int, seed: int = 0) -> SurveyedOrders:
    """Orders with each answer in the survey's proportion, to within one order.

    As in the source, the two questions are dealt out independently. Restaurants are drawn by sales
    among those within the order's stated minutes of riding, or else the nearest.
    """
    check_number("orders", orders, 1, MAX_ORDERS, whole=True)
    rng = np.random.default_rng(seed)
    minutes, tip = (deal(each, survey.count, orders, rng) for each in (survey.minutes, survey.tip))
    destination = deal(np.arange(len(district.population)), district.population, orders, rng)
    restaurant = np.empty(orders, np.int64)
    for place, rides in enumerate(district.ride_minutes):
        nearest_first, here = np.argsort(rides), destination == place
        in_reach = np.searchsorted(rides[nearest_first], minutes[here], "right").clip(1)
        sales = np.cumsum(district.sales[nearest_first])
        drawn = rng.random(here.sum()) * sales[in_reach - 1]
        restaurant[here] = nearest_first[np.searchsorted(sales, drawn)]
    return SurveyedOrders(minutes, tip, restaurant, destination)


def deal(values: np.ndarray, weights: Floats, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` shuffled `values` in the proportions of `weights`, by systematic sampling."""
    order = np.argsort(values)
    ends = np.cumsum(weights[order])
    points = (np.arange(count) + rng.random()) / count * ends[-1]
    return rng.permutation(values[order][np.searchsorted(ends[:-1], points, "right")])
