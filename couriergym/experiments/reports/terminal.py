"""Results as text for a terminal."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

_NOT_SCORES = {"policy", "mean_return", "ci_low", "ci_high", "seat", "episodes"}


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells, aligned: the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def format_summary(summary: Sequence[Mapping[str, Any]]) -> str:
    return f"{format_table(summary_cells(summary))}\n{summary_footer(summary)}"


def summary_footer(summary: Sequence[Mapping[str, Any]]) -> str:
    return f"Means over {summary[0]['episodes']:,} episodes, ± their 95% intervals."


def summary_cells(summary: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """A comparison, with a column per policy, since scores outnumber policies."""
    returns = [_cell(row["mean_return"], row["ci_high"], "return") for row in summary]
    rows = [["", *(row["policy"] for row in summary)], ["return", *returns]]
    for name in summary[0]:
        if name not in _NOT_SCORES and f"{name}_high" in summary[0]:
            title = f"difference from {summary[0]['policy']}" if name == "difference" else name
            cells = [_cell(row[name], row[f"{name}_high"], name) for row in summary]
            rows.append([title if name == "difference" else title.replace("_", " "), *cells])
    rows.append(["seat", *(row["seat"] for row in summary)])
    return rows


def _cell(mean: float, high: float, name: str) -> str:
    if math.isnan(mean):
        return "-"
    is_share = name == "gap_closed" or name.startswith("served_")
    style = ".1%" if is_share else ",.1f" if name in ("return", "difference") else ",.2f"
    return f"{mean:{style}}" if math.isnan(high) else f"{mean:{style}} ± {high - mean:{style}}"
