"""The score columns that `compare` and `sweep` share, and the ranking."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from couriergym.experiments.evaluation.statistics import Estimate, estimate_across_seeds
from couriergym.world.compiled import Array

Row = dict[str, Any]

MINUTES_PER_ORDER = "penalised_click_to_door"
_RETURN_COLUMNS = ("mean_return", "ci_low", "ci_high")


def score_columns(
    scores: Mapping[str, Array], first: Mapping[str, Array], days: Array | None
) -> Row:
    """Every score's mean, and its paired difference from the `first` policy's, with intervals."""
    row: Row = {}
    for name, values in scores.items():
        own = estimate_across_seeds(values, None, days)
        row |= (
            dict(zip(_RETURN_COLUMNS, own, strict=True)) if name == "return" else own.columns(name)
        )
        if scores is first:  # the same seeds, so nothing differs
            difference = Estimate(*(0 * abs(value) for value in own))
        else:
            difference = estimate_across_seeds(values, first.get(name, values * float("nan")), days)
        row |= difference.columns(difference_of(name))
    return row


def difference_of(score: str) -> str:
    return "difference" if score == "return" else f"{score}_difference"


def read_estimate(row: Row, name: str) -> Estimate:
    columns = _RETURN_COLUMNS if name == "return" else (name, f"{name}_low", f"{name}_high")
    return Estimate(*(row[column] for column in columns))


def ranking_score(names: Collection[str]) -> str:
    """Days differ in size, so their total returns hide what minutes per order show.

    Couriers have a return of their own to play for.
    """
    is_dispatch = MINUTES_PER_ORDER in names and "earnings_per_hour" not in names
    return MINUTES_PER_ORDER if is_dispatch else "return"


def add_ranks(rows: Sequence[Row]) -> None:
    """1 for the best of one task's policies. Equal scores share a rank."""
    name = ranking_score(set(rows[0]).intersection(*rows))
    sign = 1 if name == "return" else -1
    merits = [sign * row["mean_return" if name == "return" else name] for row in rows]
    for row, own in zip(rows, merits, strict=True):
        row["rank"] = 1 + sum(other > own for other in merits)
