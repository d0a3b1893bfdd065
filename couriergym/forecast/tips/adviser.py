"""Advice from trees that give the chance of arriving by a deadline.

The trees are constrained to rise with the tip. So a larger tip never lowers the chance at any
deadline, and never lengthens the median wait: the first deadline with an even chance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from couriergym.data.files import PathLike
from couriergym.errors import check_choice, check_number
from couriergym.forecast.boosting import Booster, trees_from_bytes, trees_to_bytes
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report
from couriergym.world.streets import Floats

JOB = "tips"
# Each input, and the only way in which it may move the boosted trees' chance; 0 is either.
INPUTS = {
    "hour": 0,
    "km": -1,
    "couriers": 1,
    "average_tip": -1,
    "tipped_share": -1,
    "tip": 1,
    "deadline": 1,
}
TIP_STEPS = 60


@dataclass(frozen=True)
class Advice:
    wanted: float
    tip: float | None  # the smallest that reaches the wanted chance; None if none does
    options: pd.DataFrame  # by tip: `chance`, and `median_minutes`, infinite past the longest wait
    is_synthetic: bool

    def __str__(self) -> str:
        def describe(tip: float) -> str:
            chance, minutes = self.options.loc[tip]
            wait = f"; median wait {minutes:.0f} minutes" if np.isfinite(minutes) else ""
            return f"{chance:.1%} on time{wait}."

        lines, most = [f"With no tip: {describe(0)}"], self.options.index[-1]
        if self.tip is None:
            lines.append(
                f"No tip up to {most:g} reaches {self.wanted:.1%}. With {most:g}: {describe(most)}"
            )
        elif self.tip == 0:
            lines.append(f"No tip is needed for {self.wanted:.1%}.")
        else:
            lines.append(
                f"The smallest tip for {self.wanted:.1%} is {self.tip:g}: {describe(self.tip)}"
            )
        source = "with a synthetic map or survey" if self.is_synthetic else "of your district"
        return "\n".join([*lines, f"This rests on simulated lunches {source}."])


@dataclass(frozen=True)
class Adviser:
    trees: Mapping[str, Booster]  # "forest" and "xgboost"
    selected: str
    ranges: Mapping[str, Sequence[float]]  # of each input, as studied
    usual: Mapping[str, float]  # the district's `average_tip` and `tipped_share`
    is_synthetic: bool

    @property
    def tips(self) -> Floats:
        """Those among which advice chooses."""
        return np.linspace(0, self.ranges["tip"][1], TIP_STEPS + 1)

    def chance(self, orders: pd.DataFrame, model: str = "selected") -> Floats:
        """Of arriving on time, for each row of `INPUTS`."""
        check_choice("model", model, ["selected", *self.trees])
        trees = self.trees[self.selected if model == "selected" else model]
        chances = trees.inplace_predict(orders[list(INPUTS)].to_numpy(np.float32))
        return np.asarray(chances.clip(0, 1), float)

    def smallest_tips(
        self, orders: pd.DataFrame, wanted: Floats | float, model: str = "selected"
    ) -> Floats:
        """For each row, the smallest tip that reaches the `wanted` chance, or NaN."""
        chances = self._across(orders, "tip", self.tips, model)
        return _first(self.tips, chances >= np.reshape(wanted, (-1, 1)), np.nan)

    def median_minutes(self, orders: pd.DataFrame, model: str = "selected") -> Floats:
        deadlines = np.arange(1.0, self.ranges["deadline"][1] + 1)
        return _first(deadlines, self._across(orders, "deadline", deadlines, model) >= 0.5, np.inf)

    def advise(
        self,
        *,
        hour: float,
        km: float,
        couriers: int,
        deadline: float,
        chance: float = 0.9,
        average_tip: float | None = None,
        tipped_share: float | None = None,
        model: str = "selected",
    ) -> Advice:
        """For an order at `hour` (12.5 is 12:30), wanted within `deadline` minutes.

        `average_tip` and `tipped_share` describe the other customers, by default as usual.
        """
        check_number("chance", chance, 0, 1)
        order = {"hour": hour, "km": km, "couriers": couriers, "deadline": deadline, **self.usual}
        others = {"average_tip": average_tip, "tipped_share": tipped_share}
        order |= {name: value for name, value in others.items() if value is not None}
        for name, value in order.items():
            low, high = self.ranges[name]
            check_number(f"{name}, to be like the lunches studied,", value, low, high)
        rows = pd.DataFrame({**order, "tip": self.tips})
        options = pd.DataFrame(
            {
                "chance": self.chance(rows, model),
                "median_minutes": self.median_minutes(rows, model),
            },
            pd.Index(self.tips, name="tip"),
        )
        tip = float(self.smallest_tips(rows[:1], chance, model)[0])
        return Advice(chance, None if np.isnan(tip) else tip, options, self.is_synthetic)

    def save(self, out: PathLike, report: Report) -> None:
        settings = {name: value for name, value in vars(self).items() if name != "trees"}
        arrays = {name: trees_to_bytes(trees) for name, trees in self.trees.items()}
        save_forecast(out, JOB, settings, arrays, report)

    def _across(self, orders: pd.DataFrame, name: str, values: Floats, model: str) -> Floats:
        """The chances [order, value] as one input takes each of `values`."""
        rows = orders.iloc[np.arange(len(orders)).repeat(len(values))]
        rows = rows.assign(**{name: np.tile(values, len(orders))})
        return self.chance(rows, model).reshape(len(orders), len(values))


def load(folder: PathLike) -> Adviser:
    """The adviser that `couriergym tips fit` wrote."""
    settings, arrays, _ = load_forecast(folder, JOB)
    return Adviser({name: trees_from_bytes(saved) for name, saved in arrays.items()}, **settings)


def _first(values: Floats, reached: np.ndarray, otherwise: float) -> Floats:
    return np.where(reached.any(axis=1), values[reached.argmax(axis=1)], otherwise)
