"""`offers fit`: learn from a market's earlier shipments, and report on its later ones."""

import functools
from collections.abc import Mapping

import numpy as np

from couriergym.data import files
from couriergym.data.markets import SYNTHETIC, Reading, open_market
from couriergym.errors import check_number
from couriergym.forecast.boosting import Grower
from couriergym.forecast.extra import require
from couriergym.forecast.offers.features import FeatureEncoder
from couriergym.forecast.offers.model import OfferModel, Regression, distributions_of
from couriergym.forecast.offers.report import high_spread, report_on
from couriergym.forecast.splits import FEWEST_ROWS, TooLittleData
from couriergym.world.compiled import Array
from couriergym.world.freight.market import Market, OfferDistributions, Shipments

REGIONS = 20
LANE_MAP = "lanes.png"
_TRAINING_SHARE, _QUANTILES, _STRETCHES = 0.8, 200, 20
_KEPT_READING = ("columns", "day_first", "time_zone", "time_unit")  # new orders are read alike
_WILDEST = 3  # times the typical rate: one mistyped offer must not widen every spread
# The source keeps λ from 0 to 1. A wider search can only flatter its rule.
_DAMPINGS = np.linspace(-2, 2, 81)


def fit(
    market: files.PathLike = SYNTHETIC,
    *,
    regions: int = REGIONS,
    columns: Mapping[str, str] | None = None,
    day_first: bool | None = None,
    time_zone: str | None = None,
    time_unit: str | None = None,
    skip_bad_rows: bool | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
) -> OfferModel:
    """Fit `market`, as `Offers-v0` takes it. Model and report go to the new folder `out`."""
    check_number("regions", regions, 1, 200, whole=True)
    check_number("seed", seed, 0, 2**31 - 1, whole=True)
    reading = Reading(
        columns=columns,
        day_first=day_first,
        time_zone=time_zone,
        time_unit=time_unit,
        skip_bad_rows=skip_bad_rows,
    )
    with files.output_folder(out) as folder:
        opened = open_market(market, reading)
        model = learn(opened, regions, seed, reading)
        model.report = report_on(model, opened)
        if folder is not None:
            from couriergym.forecast.offers.lane_map import draw_lanes

            picture = draw_lanes(model.report, opened.is_generated)
            model.save(folder, model.report)
            with files.whole_file(folder / LANE_MAP, "wb") as file:
                picture.savefig(file, format="png", dpi=110)
    return model


def learn(
    market: Market, regions: int = REGIONS, seed: int = 0, reading: Reading | None = None
) -> OfferModel:
    """Sees only the offers on record for the earlier shipments."""
    past = market.earlier.shipments
    counts, cut = past.counts, int(len(past) * _TRAINING_SHARE)
    several = counts > 1
    if several.sum() < FEWEST_ROWS or min(several[:cut].sum(), several[cut:].sum()) < 5:
        raise TooLittleData(
            f"too little data: {several.sum():,} of the {len(past):,} earlier shipments have two "
            f"offers or more, and learning takes {FEWEST_ROWS}, old and recent ones among them"
        )
    encoder = FeatureEncoder.of(past.orders, market.places, regions, seed)
    inputs, arrived = encoder.encode(past.orders).to_numpy(), _arrivals(past)
    # An order that closed early counts for the share of its offers that it had time to get.
    exposure = np.interp(past.closed_at, np.linspace(0, 1, len(arrived)), arrived).clip(0.01)

    regression = functools.partial(
        _fit_regression, Grower(np.split(inputs, [cut]), seed), inputs, cut
    )
    logs = regression(past.mean_of(np.log(past.rate)), counts)
    typical = np.exp(logs(inputs))[past.owner]
    ratios = (past.rate / typical).clip(1 / _WILDEST, _WILDEST)
    logs.line[-1] += np.log(ratios.mean())  # the mean of logs is below the log of the mean
    regressions = {
        "count": regression(counts / exposure, exposure),
        "mean": logs,
        "spread": regression(past.mean_of((ratios / ratios.mean() - 1) ** 2), counts),
        "high_spread": regression(high_spread(past, past), exposure),
    }
    distributions = distributions_of(regressions, inputs)
    deviations = (ratios * typical - distributions.mean[past.owner]) / distributions.spread[
        past.owner
    ]
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    recent = OfferDistributions(*(values[cut:] for values in distributions))
    return OfferModel(
        encoder,
        regressions,
        np.quantile(deviations[past.owner >= cut], levels),
        arrived,
        _best_damping(past.between(cut, len(past)), recent),
        None if market.is_generated else float(past.orders.placed_at[-1]),
        {name: getattr(reading, name, None) for name in _KEPT_READING},
    )


def _arrivals(past: Shipments) -> Array:
    """Offers in each stretch of the window, per order that was still open, summed up to 1."""
    edges = np.linspace(0, 1, _STRETCHES + 1)
    open_for = np.diff([np.minimum(past.closed_at, edge).sum() for edge in edges])
    rates = np.histogram(past.offered_at, edges)[0] / np.maximum(open_for, 1 / _STRETCHES)
    return np.append(0, rates.cumsum() / rates.sum())


def _fit_regression(
    grower: Grower, inputs: Array, cut: int, targets: Array, weights: Array
) -> Regression:
    """Weighted least squares on the rows before `cut`; the rest say how many trees to keep."""
    usable = np.flatnonzero(~np.isnan(targets))
    train = usable[usable < cut]
    weights, scale = weights / weights[usable].mean(), inputs[train].std(axis=0).clip(0.1)
    ridge = require("sklearn.linear_model").RidgeCV(np.geomspace(0.01, 1e5, 8))
    ridge.fit(inputs[train] / scale, targets[train], weights[train])
    missed = targets - ridge.predict(inputs / scale)
    trees = grower.grow(np.split(missed, [cut]), np.split(weights, [cut]))
    return Regression(np.append(ridge.coef_ / scale, ridge.intercept_), trees)


def _best_damping(recent: Shipments, distributions: OfferDistributions) -> float:
    """An order that closed early hides what waiting would have got, so the others decide."""
    whole = recent.closed_at == 1
    judged = whole if whole.mean() >= 0.25 else np.ones_like(whole)

    def cost(damping: float) -> float:
        paid = recent.orders.fallback.copy()
        limit = np.minimum(distributions.mean - damping * distributions.spread, paid)
        fair = recent.rate <= limit[recent.owner]
        owners, firsts = np.unique(recent.owner[fair], return_index=True)
        paid[owners] = recent.rate[fair][firsts]
        return paid[judged].sum()

    return round(float(min(_DAMPINGS, key=cost)), 2)
