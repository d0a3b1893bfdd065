"""What `staff` found, as figures and as text."""

import dataclasses
from typing import Any

import numpy as np

from couriergym.experiments.evaluation.statistics import Estimate
from couriergym.experiments.reports.terminal import caveats, format_estimate, format_table
from couriergym.experiments.staffing.rosters import Roster, clock
from couriergym.experiments.staffing.trials import Trial
from couriergym.world.compiled import Array
from couriergym.world.day import Terms

Row = dict[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Staffing:
    dispatcher: str
    target: float
    roster: Roster
    terms: Terms
    shift_hours: tuple[int, int]  # the least and most that were allowed
    clock_hours: Array
    check: Trial  # of the roster, on days that had no part in choosing it
    checks: int  # rosters that were checked, of which this is the last
    own: Trial  # the scenario's own shifts on those days,
    own_on_duty: Array  # their mean number in each hour,
    own_hours: float  # and all of their hours
    as_recorded: Trial | None  # the roster with a recorded scenario's own orders
    in_sample: bool

    @property
    def courier_hours(self) -> int:
        return self.roster.courier_hours

    @property
    def on_time(self) -> Estimate:
        return self.check.on_time

    @property
    def cost_per_delivery(self) -> float:
        return self.check.per_delivery("cost_per_delivery")

    @property
    def hours(self) -> list[Row]:
        """The rows of hours.csv. An order counts in the hour in which it is placed."""
        orders, hours = self.check.counts.orders.mean(axis=0), self.clock_hours
        with np.errstate(invalid="ignore"):
            on_time = self.check.counts.on_time.mean(axis=0) / orders
        columns = {
            "hour": np.array([*map(clock, hours)]),
            "orders": orders.round(1),
            "couriers": self.roster.on_duty(hours),
            "starting": (self.roster.on_hour == hours[:, None]).sum(axis=1),
            "on_time": on_time.round(4),
            "own_couriers": self.own_on_duty.round(1),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    @property
    def summary(self) -> list[Row]:
        """The rows of summary.csv: the roster, and the scenario's own shifts on the same days."""
        pay = {name: value for name, value in vars(self.terms).items() if name.startswith("pay_")}
        return [
            {"shifts": name, "dispatcher": self.dispatcher, "target": self.target}
            | {"courier_hours": hours, "days": len(trial.seeds), "first_seed": trial.seeds.start}
            | trial.on_time.columns("on_time")
            | {"share_undelivered": trial.share(trial.counts.undelivered).mean}
            | {"mean_click_to_door": trial.per_delivery("mean_click_to_door")}
            | {"cost_per_delivery": trial.per_delivery("cost_per_delivery"), **pay}
            for name, hours, trial in (
                ("roster", self.courier_hours, self.check),
                ("own", self.own_hours, self.own),
            )
        ]

    def __str__(self) -> str:
        return "\n\n".join([self._by_hour(), self._totals(), "\n".join(self._remarks())])

    def _by_hour(self) -> str:
        styles = {"hour": "", "orders": ",.0f", "on_time": ".0%"}
        rows = [
            ["-" if v != v else format(v, styles.get(name, ",.0f")) for name, v in row.items()]
            for row in self.hours
        ]
        return format_table([[name.replace("_", " ") for name in self.hours[0]], *rows])

    def _totals(self) -> str:
        def line(title: str, name: str, style: str) -> list[str]:
            return [title, *(format(row[name], style) for row in self.summary)]

        shares = (format_estimate(trial.on_time, ".1%") for trial in (self.check, self.own))
        return format_table(
            [
                ["", "this roster", "own shifts"],
                line("courier-hours", "courier_hours", ",.0f"),
                ["on time", *shares],
                line("undelivered", "share_undelivered", ".1%"),
                line("minutes to the door", "mean_click_to_door", ".1f"),
                line("cost per delivery", "cost_per_delivery", ",.2f"),
            ]
        )

    def _remarks(self) -> list[str]:
        terms, (least, most), counts = self.terms, self.shift_hours, self.check.counts
        met = counts.on_time.sum(axis=1) >= self.target * counts.orders.sum(axis=1)
        kind = "synthetic days" if self.as_recorded is None else "days drawn like those recorded"
        remarks = [
            f"{len(self.roster):,} shift(s) of {least} to {most} hours, for {self.target:.1%} on "
            f"time under {self.dispatcher}.",
            f"Checked on {len(met)} {kind}, which the search never saw, ± a 95% interval. The "
            f"target is for their total; {met.sum()} of them met it alone.",
        ]
        if self.checks > 1:
            remarks.append(f"Before it, {self.checks - 1} roster(s) fell short on other days.")
        if self.as_recorded is not None:
            share = self.as_recorded.on_time.mean
            remarks.append(f"With the orders exactly as recorded, {share:.1%} were on time.")
        return [
            *remarks,
            *caveats([{"policy": self.dispatcher, "in_sample": self.in_sample}]),
            f"Cost assumes pay of {terms.pay_per_order:g} an order and {terms.pay_per_km:g} a km, "
            f"or {terms.pay_per_hour:g} an hour if that is more, and each vehicle's cost per km.",
        ]
