"""What a fit reports: errors on later shipments, feature importance, weekdays and lanes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import f_oneway

from couriergym.forecast.extra import require
from couriergym.forecast.offers.features import WEEKDAYS
from couriergym.forecast.offers.model import OfferModel
from couriergym.forecast.scores import Report, Rows, score
from couriergym.world.compiled import Array
from couriergym.world.freight.market import Market, Shipments, weekday

_MOST_SHUFFLED = 2000


def _by_order(shipments: Shipments, summary: str) -> Array:
    by_order = pd.Series(shipments.rate).groupby(shipments.owner).agg(summary)
    return by_order.reindex(range(len(shipments))).to_numpy(float)


def high_spread(shipments: Shipments, past: Shipments) -> Array:
    """1 where an order's rates deviate more than the median in `past`; NaN under two offers."""
    spreads = _by_order(shipments, "std")
    return np.where(np.isnan(spreads), np.nan, spreads > np.nanmedian(_by_order(past, "std")))


def report_on(model: OfferModel, market: Market) -> Report:
    past, later = market.earlier.shipments, market.later.shipments
    premiums = _premiums(past)
    weekdays, anova = _weekdays(past, premiums)
    notes = [
        *market.notes,
        f"Learned from {len(past):,} shipments, {(past.closed_at < 1).sum():,} of them closed "
        f"early, and tested on {len(later):,} later ones.",
        "Counts and cheapest rates are tested only on orders that stayed open to their deadline.",
        f"The best λ in mean − λ × spread is {model.damping:g}.",
        anova,
    ]
    tables = {"importance": _importance(model, later), "weekdays": weekdays}
    return Report(_metrics(model, past, later), notes, tables | _lanes(model, past, premiums))


def _outcomes(shipments: Shipments) -> dict[str, Array]:
    whole = np.where(shipments.closed_at == 1, 1, np.nan)
    return {
        "offers": shipments.counts * whole,
        "mean_rate": shipments.mean_of(shipments.rate),
        "spread": _by_order(shipments, "std"),
        "cheapest_rate": _by_order(shipments, "min") * whole,
    }


def _metrics(model: OfferModel, past: Shipments, later: Shipments) -> Rows:
    predicted, before = model.predict(later.orders), _outcomes(past)
    rows: list[dict[str, Any]] = []
    for name, actual in _outcomes(later).items():
        known = ~np.isnan(actual)
        rows.append({"model": name, "orders": int(known.sum())})
        if known.any():
            errors = score(actual[known], predicted[name].to_numpy()[known])
            plain = np.abs(actual[known] - pd.Series(before[name]).median()).mean()
            rows[-1] |= {"mae": errors["mae"], "rmse": errors["rmse"], "mae_of_median": plain}
    high = high_spread(later, past)
    probability, high = predicted["high_spread_chance"][~np.isnan(high)], high[~np.isnan(high)]
    rows.append({"model": "high_spread", "orders": len(high)})
    if len(set(high)) == 2:
        auc = float(require("sklearn.metrics").roc_auc_score(high, probability))
        rows[-1] |= {"accuracy": float(((probability > 0.5) == high).mean()), "roc_auc": auc}
    return rows


def _importance(model: OfferModel, later: Shipments) -> Rows:
    """Each group's share of the squared change in a forecast when one group is shuffled."""
    encoded = model.encoder.encode(later.orders.part(slice(_MOST_SHUFFLED)))
    inputs, groups = encoded.to_numpy(), encoded.columns.str.partition(":").get_level_values(0)
    shuffled = np.random.default_rng(0).permutation(inputs)
    changes = {}
    for name, regression in model.regressions.items():
        usual = regression(inputs)
        changes[name] = {
            group: np.mean((regression(np.where(groups == group, shuffled, inputs)) - usual) ** 2)
            for group in groups.unique()
        }
    table = pd.DataFrame(changes).pipe(lambda table: table / table.sum()).round(4)
    return _rows(table.sort_values("mean", ascending=False).rename_axis("feature"))


def _premiums(past: Shipments) -> pd.Series:
    """How far each order's rates are above the usual for its distance, in logs."""
    logs = pd.Series(past.mean_of(np.log(past.rate))).dropna()
    powers = np.vander(np.log(past.orders.km[logs.index]), 3)
    return logs - powers @ np.linalg.lstsq(powers, logs)[0]


def _weekdays(past: Shipments, premiums: pd.Series) -> tuple[Rows, str]:
    days = premiums.groupby(weekday(past.orders.placed_at)[premiums.index])
    table = pd.DataFrame({"orders": days.size(), "premium": np.expm1(days.mean()).round(4)})
    table = table.rename(index=dict(enumerate(WEEKDAYS))).rename_axis("weekday")
    if len(table) < 2:
        return _rows(table), "Every order was placed on one weekday, so there is no ANOVA."
    anova = f_oneway(*(values for _, values in days))
    return _rows(table), (
        f"For their distance, rates are lowest on {table['premium'].idxmin()}. "
        f"ANOVA by weekday placed: F = {anova.statistic:.1f}, p = {anova.pvalue:.2g}."
    )


def _lanes(model: OfferModel, past: Shipments, premiums: pd.Series) -> dict[str, Rows]:
    x, y, z = model.encoder.centres.T
    lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round(3)
    regions = pd.DataFrame({"lon": lon, "lat": lat}, pd.RangeIndex(1, len(x) + 1, name="region"))
    ends = {
        end: model.encoder.weights(getattr(past.orders, end)).argmax(axis=1) + 1
        for end in ("origin", "destination")
    }
    lanes = pd.DataFrame(ends).assign(premium=premiums).groupby(list(ends))["premium"]
    table = pd.DataFrame({"orders": lanes.size(), "premium": np.expm1(lanes.mean()).round(4)})
    return {"regions": _rows(regions), "lanes": _rows(table.sort_values("orders")[::-1])}


def _rows(table: pd.DataFrame) -> Rows:
    return table.reset_index().to_dict("records")
