"""`tips fit`: simulate lunches, learn what tips buy, and check the advice on new lunches."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc
from tqdm import tqdm

from couriergym.baselines.annealing.policy import Annealing
from couriergym.data import files
from couriergym.data.district import District, open_district
from couriergym.data.survey import Survey, deal, open_survey
from couriergym.errors import InputError, check_number
from couriergym.experiments.tip_study.figures import draw_figures
from couriergym.experiments.tip_study.logged_lunches import LoggedLunches
from couriergym.experiments.tip_study.peak_scenarios import TERMS, PeakScenario, draw_peak_scenario
from couriergym.forecast import tips
from couriergym.forecast.extra import require
from couriergym.forecast.scores import Report, Rows
from couriergym.forecast.tips.fitting import FEWEST_LUNCHES, LIBRARIES
from couriergym.world.day import MINUTE

SMALL_SHARE = 0.03  # of a lunch's orders: too few for their tips to change the others' waits much
CHANCES, DEADLINES = (0.7, 0.8, 0.9), (20, 60)
MAX_ORDERS, MAX_COURIERS, MAX_LUNCHES = 100_000, 20_000, 200
MIN_ORDERS = 100
_DISTRICT_ORDERS, _DISTRICT_COURIERS = 10_257, (600, 1_200)
_LOGGED_FLEETS = 0.5, 1.5  # times the log's own
_TRACES, _TRYING_SHARE = 20_000, 0.1


@dataclasses.dataclass(frozen=True)
class TipStudy:
    adviser: tips.Adviser
    report: Report

    def __str__(self) -> str:
        check = pd.DataFrame(self.report.tables["advice_check"])
        table = check.to_string(index=False, float_format="{:.3f}".format, na_rep="-")
        return f"{self.report}\n\nAdvice, simulated again on new lunches:\n{table}"


@dataclasses.dataclass(frozen=True)
class Market:
    """The lunches that a study draws from."""

    district: District | LoggedLunches
    survey: Survey
    orders: int
    couriers: tuple[int, int]

    @property
    def longest(self) -> float:
        """The minutes after which an order is lost."""
        if isinstance(self.district, LoggedLunches):
            return self.district.longest
        return TERMS.max_click_to_door / MINUTE

    def scenarios(self, count: int, rng: np.random.Generator) -> Iterator[PeakScenario]:
        """Fleets and tipping habits vary evenly, so that each factor's effect can be told apart."""
        survey, (fewest, most) = self.survey, self.couriers
        points = qmc.Halton(3, seed=rng).random(count)
        points[:2, 0] = 0, 1
        for fleet, size, habit in tqdm(points, "lunches", leave=False, delay=1, disable=None):
            couriers, seed = round(fewest + fleet * (most - fewest)), int(rng.integers(1 << 62))
            if isinstance(self.district, LoggedLunches):
                scenario = self.district.draw(self.orders, couriers, seed)
            else:
                scenario = draw_peak_scenario(self.district, survey, self.orders, couriers, seed)
            counts = survey.count * np.where(survey.tip > 0, 2 ** (2 * habit - 1), 1)
            yield scenario.with_tips(
                deal(survey.tip, counts, self.orders, rng) * (0.6 + 0.8 * size)
            )


def study_tips(
    *,
    city: Any = None,
    places: files.PathLike | None = None,
    survey: files.PathLike | None = None,
    calibration: files.PathLike | None = None,
    orders: int | None = None,
    couriers: tuple[int, int] | None = None,
    max_tip: float = 30,
    lunches: int = 40,
    check_lunches: int = 20,
    seed: int = 0,
    out: files.PathLike | None = None,
) -> TipStudy:
    """Fit an adviser for a district, or for the city and tips of a `calibration`'s folder.

    The new folder `out` gets it, with tables and figures.
    """
    if calibration is not None and not (city is None and places is None):
        raise InputError("a calibration brings its own places; leave out city and places")
    logged = None if calibration is None else LoggedLunches(calibration)
    if orders is None:
        orders = max(logged.usual_orders, MIN_ORDERS) if logged else _DISTRICT_ORDERS
    check_number("orders", orders, MIN_ORDERS, MAX_ORDERS, whole=True)
    if couriers is None and logged:
        fewest, most = (orders * logged.couriers_per_order * share for share in _LOGGED_FLEETS)
        couriers = math.ceil(fewest), math.ceil(most) + 1
    couriers = _DISTRICT_COURIERS if couriers is None else couriers
    if np.shape(couriers) != (2,):
        raise InputError(f"couriers must be the fewest and the most, not {couriers!r}")
    check_number("the fewest couriers", couriers[0], 1, MAX_COURIERS, whole=True)
    check_number("the most couriers", couriers[1], couriers[0] + 1, MAX_COURIERS, whole=True)
    check_number("max_tip", max_tip, 0.01, 1_000_000)
    check_number("lunches", lunches, FEWEST_LUNCHES, MAX_LUNCHES, whole=True)
    check_number("check_lunches", check_lunches, 2, MAX_LUNCHES, whole=True)
    check_number("seed", seed, 0, 2**31 - 1, whole=True)
    for library in LIBRARIES:
        require(library)
    with files.output_folder(out) as folder:
        answers = (logged.tips() if logged and survey is None else None) or open_survey(survey)
        market = Market(logged or open_district(city, places), answers, orders, couriers)
        return _study(market, max_tip, lunches, check_lunches, seed, folder)


def _study(
    market: Market, max_tip: float, lunches: int, check_lunches: int, seed: int, out: Path | None
) -> TipStudy:
    learning, checking = np.random.default_rng(seed).spawn(2)
    simulated, traces = _simulate(market, lunches, max_tip, learning)
    made_up = [name for name in ("district", "survey") if getattr(market, name).is_synthetic]
    adviser, report = tips.fit(simulated, market.longest, max_tip, bool(made_up), seed)
    report = dataclasses.replace(
        report,
        notes=[
            *(f"The {name} is a synthetic stand-in." for name in made_up),
            *market.district.notes,
            *market.survey.notes,
            *report.notes,
        ],
        tables={
            **report.tables,
            "lunches": _summarise(simulated),
            "advice_check": check_advice(adviser, market, check_lunches, checking),
        },
    )
    if out is not None:
        adviser.save(out, report)
        waits = simulated.assign(minutes=simulated["minutes"].clip(upper=market.longest))
        draw_figures(out, waits, traces, report.tables["roc"], adviser.is_synthetic)
    return TipStudy(adviser, report)


def check_advice(
    adviser: tips.Adviser, market: Market, lunches: int, rng: np.random.Generator
) -> Rows:
    """A small share of orders ask for advice and take it; as many again ask, but tip nothing."""
    answers, count = [], round(SMALL_SHARE * market.orders)
    for scenario in market.scenarios(lunches, rng):
        asking = rng.choice(market.orders, 2 * count, replace=False)
        asked = scenario.orders().iloc[asking].assign(deadline=rng.uniform(*DEADLINES, len(asking)))
        wanted, follows = rng.choice(CHANCES, len(asking)), np.arange(len(asking)) < count
        advised = adviser.smallest_tips(asked, wanted)
        # Where no tip is enough, the largest shows whether that was true.
        asked["tip"] = np.nan_to_num(advised, nan=adviser.tips[-1]) * follows
        all_tips = scenario.day.orders.tip.copy()
        all_tips[asking] = asked["tip"]
        answers.append(
            asked.assign(
                advice=np.select(
                    [advised > 0, advised == 0], ["tip", "none needed"], "none enough"
                ),
                wanted=wanted,
                follows=follows,
                stated=adviser.chance(asked),
                on_time=scenario.with_tips(all_tips).simulate()[asking] <= asked["deadline"],
            )
        )
    rows, groups = pd.concat(answers), ["advice", "wanted"]
    table = (
        rows[rows["follows"]]
        .groupby(groups)
        .agg(
            orders=("tip", "size"),
            mean_tip=("tip", "mean"),
            stated=("stated", "mean"),
            on_time=("on_time", "mean"),
        )
    )
    table["on_time_untipped"] = rows[~rows["follows"]].groupby(groups)["on_time"].mean()
    return table.reset_index().to_dict("records")


def _simulate(
    market: Market, lunches: int, max_tip: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """Every order with its minutes, and the searches of the first lunch, which is the busiest."""
    tables, traced = [], Annealing(keep_traces=_TRACES)
    for number, scenario in enumerate(market.scenarios(lunches, rng)):
        # Surveys hold a few round sums, but advice must know what every tip buys.
        tries = rng.random(market.orders) < _TRYING_SHARE
        tried = max_tip * rng.random(market.orders) ** 2  # small tips differ most
        scenario = scenario.with_tips(np.where(tries, tried, scenario.day.orders.tip))
        minutes = scenario.simulate(traced if number == 0 else None)
        tables.append(scenario.orders().assign(lunch=number, minutes=minutes))
    return pd.concat(tables, ignore_index=True), traced.traces


def _summarise(orders: pd.DataFrame) -> Rows:
    table = orders.groupby(["couriers", "lunch", "average_tip", "tipped_share"])["minutes"].agg(
        median_minutes="median", lost_share=lambda minutes: np.isinf(minutes).mean()
    )
    return table.reset_index().round(3).to_dict("records")
