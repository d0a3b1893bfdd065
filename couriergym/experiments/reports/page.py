"""report.html: one page that needs no other file, no network and no script."""

import base64
import importlib.resources
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from PIL import Image

from couriergym.data import files
from couriergym.envs.simulator import Task
from couriergym.experiments.evaluation.statistics import Estimate
from couriergym.experiments.reports import charts
from couriergym.experiments.reports.activity import Activity
from couriergym.experiments.reports.flat_settings import flat_settings
from couriergym.experiments.runs import Curve

REPORT = "report.html"
_PERCENTILES = (10, 50, 90, 99)


class Contender(NamedTuple):
    name: str
    score: Estimate  # the one that ranks
    curve: Curve  # on validation episodes, if any policy was trained
    activity: Activity | None


def write_report(
    folder: Path,
    task: Task,
    remarks: Sequence[str],
    ranked_by: str,
    contenders: Sequence[Contender],
    table: Sequence[Sequence[str]],
) -> None:
    """`table` is the one that the command prints: a row of headings, and a row for each score."""
    activities = {n: each.activity for n, each in enumerate(contenders) if each.activity}
    delivering = {n: each for n, each in activities.items() if len(each.delivery_times)}
    curves = {n: each.curve for n, each in enumerate(contenders) if each.curve}
    axes = ("step", "seconds") if curves else ()
    page = _template().render(
        env=task.env_id,
        notes=[*remarks, *task.notes],
        ranked_by="mean return" if ranked_by == "return" else "penalised minutes per order",
        settings=flat_settings(task.settings),
        names=[each.name for each in contenders],
        pens=[charts.pen(number) for number in range(len(contenders))],
        style="{:,.1f}" if ranked_by == "return" else "{:,.2f}",
        ranking=_ranking(contenders, 1 if ranked_by == "return" else -1),
        table=table,
        learning=[charts.learning_chart(curves, axis) for axis in axes],
        sample=next(iter(activities.values()), None),
        spread=charts.delivery_chart(delivering) if delivering else None,
        percentiles=_PERCENTILES,
        waits={
            n: np.percentile(each.delivery_times, _PERCENTILES) for n, each in delivering.items()
        },
        load=charts.load_charts(activities) if activities else (),
        maps={n: _webp(each.picture) for n, each in activities.items()},
    )
    with files.whole_file(folder / REPORT) as file:
        file.write(page)


def _ranking(contenders: Sequence[Contender], sign: int) -> list[dict[str, Any]]:
    """Best first, with each interval as percentages of the span that holds them all."""
    values = [value for each in contenders for value in each.score if math.isfinite(value)]
    low, high = min(values, default=0), max(values, default=0)
    rows = []
    for number, each in sorted(enumerate(contenders), key=lambda pair: -sign * pair[1].score.mean):
        score = np.nan_to_num(each.score, nan=each.score.mean)
        bar = 3 + 94 * (score - low) / (high - low) if high > low else np.full(3, 50)
        has_interval = math.isfinite(each.score.low)
        rows.append(
            {"number": number, "score": each.score, "bar": bar, "has_interval": has_interval}
        )
    return rows


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["figure"] = "{:,.1f}".format
    source = importlib.resources.files("couriergym.experiments.reports") / "page.html.jinja"
    return environment.from_string(source.read_text("utf-8"))


def _webp(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "WEBP", lossless=True, method=0)
    return file.getvalue()
