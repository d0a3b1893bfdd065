"""Results as text for a terminal."""

import math
from collections.abc import Sequence

from couriergym.experiments.evaluation.score_rows import (
    Row,
    difference_of,
    ranking_score,
    read_estimate,
)
from couriergym.experiments.evaluation.statistics import Estimate


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells, aligned: the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def format_summary(summary: Sequence[Row]) -> str:
    lines = [format_table(summary_cells(summary)), summary_footer(summary[0]), *caveats(summary)]
    return "\n".join(lines)


def summary_footer(row: Row) -> str:
    episodes, days = row["episodes"], row.get("days")
    over = f"Means over {episodes:,} episode(s)" + (f" of {days:,} recorded day(s)" if days else "")
    if (days or episodes) == 1:
        return f"{over}, which gives no interval."
    return f"{over}, ± their 95% intervals{' across days' if days else ''}."


def caveats(summary: Sequence[Row]) -> list[str]:
    """What a reader must know about each policy's score."""
    lines = []
    for row in summary:
        name = f"{row['task']}: {row['policy']}" if "task" in row else row["policy"]
        if row.get("in_sample"):
            lines.append(f"{name} is scored in-sample: it, or a forecast, learned these episodes.")
        if row.get("trained_under"):
            lines.append(f"{name} was trained under other settings: {row['trained_under']}.")
        if row.get("stale"):
            lines.append(f"{name} is scored by earlier results, whose code or files may differ.")
    return lines


def summary_cells(summary: Sequence[Row]) -> list[list[str]]:
    """A comparison, with a column per policy, since scores outnumber policies."""
    first, ranked = summary[0], ranking_score(summary[0])
    scores = [name for name in first if f"{name}_high" in first and "difference" not in name]

    def line(title: str, column: str, score: str) -> list[str]:
        return [title, *(_cell(read_estimate(row, column), score) for row in summary)]

    rows = [["", *(row["policy"] for row in summary)]]
    for name in dict.fromkeys([ranked, "return", *scores]):
        rows.append(line(name.replace("_", " "), name, name))
        if name in (ranked, "return"):
            rows.append(line(f"difference from {first['policy']}", difference_of(name), name))
    return [*rows, ["seat", *(row["seat"] for row in summary)]]


def format_estimate(value: Estimate, style: str) -> str:
    if math.isnan(value.mean):
        return "-"
    margin = value.high - value.mean
    return f"{value.mean:{style}}" + ("" if math.isnan(margin) else f" ± {margin:{style}}")


def _cell(value: Estimate, name: str) -> str:
    is_share = name in ("gap_closed", "acceptance_rate") or name.startswith("served_")
    return format_estimate(value, ".1%" if is_share else ",.1f" if name == "return" else ",.2f")
