"""A plan for a live state, as a table of stops, a file and text."""

import dataclasses
import datetime
import functools
import itertools
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data import order_log
from couriergym.envs.dispatch.live_state import LiveState
from couriergym.envs.dispatch.plan import Plan, plan_with_ids
from couriergym.envs.dispatch.snapshot import DROP_OFF, PICK_UP
from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.day import DAY, HOUR
from couriergym.world.days.plans import Instruction, PlanBatch
from couriergym.world.days.timetables import timetable
from couriergym.world.streets import unproject

MOVE, WAIT, REFUSE, TOO_LATE = "move", "wait", "refuse", "too_late"
_TEXTS = ("courier_id", "action", "order_id", "restaurant_id", "taken_from")
_COLUMNS = "courier_id stop action order_id restaurant_id expected_at is_new taken_from".split()
_UNPLANNED = {
    WAIT: "Left waiting",
    REFUSE: "Refused",
    TOO_LATE: "Too late to deliver within max_click_to_door, or declined too often",
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LivePlan:
    """A plan that the validator has passed."""

    state: LiveState
    _plans: PlanBatch | None

    @functools.cached_property
    def plan(self) -> Plan:
        """With a whole route for each queue that changes."""
        snapshot = self.state.snapshot
        return plan_with_ids(snapshot, self._plans) if snapshot and self._plans else Plan()

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """A row for each stop or move, by courier, and then for each order that nobody takes."""
        if (snapshot := self.state.snapshot) is None or self._plans is None:
            return pd.DataFrame(columns=_COLUMNS)
        entries, orders = timetable(snapshot.platforms, self._plans), snapshot.platforms.orders[0]
        couriers, slots, is_move = entries["courier"], entries["stop"] >> 1, entries["stop"] == NONE
        holders = np.where(is_move, NONE, orders["courier"][slots])
        courier_ids = np.append(snapshot.courier_ids, np.array([None]))
        places = snapshot.platforms.places[0, entries["place"]]
        where = {axis: places[axis] for axis in "xy"}
        if snapshot.origin is not None:
            lat, lon = unproject(np.column_stack([*where.values()]), snapshot.origin)
            where = {"lat": lat.round(6), "lon": lon.round(6)}
        stops = {
            "courier_id": courier_ids[couriers],
            "stop": pd.array(
                np.arange(len(entries)) - couriers.searchsorted(couriers) + 1, "Int64"
            ),
            "action": np.where(is_move, MOVE, np.where(entries["stop"] & 1, DROP_OFF, PICK_UP)),
            "order_id": np.where(is_move, np.array(None), snapshot.order_ids[slots]),
            "restaurant_id": snapshot.restaurant_ids[entries["kitchen"]],
            "expected_at": self._times(entries["expected_at"] * snapshot.unit),
            "is_new": holders != couriers,
            "taken_from": courier_ids[np.where(holders == couriers, NONE, holders)],
        }
        left = np.setdiff1d(snapshot.slots, slots)
        ids, late = snapshot.order_ids[left], self.state.too_late
        actions = np.where(pd.Index(ids).isin(self._refused), REFUSE, WAIT).tolist()
        others = {
            "action": actions + [TOO_LATE] * len(late),
            "order_id": [*ids, *late],
            "is_new": False,
            "taken_from": [*courier_ids[orders["courier"][left]], *[None] * len(late)],
        }
        table = pd.DataFrame(stops | where)
        return (
            pd.concat([table, pd.DataFrame(others)], ignore_index=True)
            if len(left) + len(late)
            else table
        )

    @property
    def assignments(self) -> dict[str, str]:
        """The courier of each order that had none, or another."""
        rows = self.table[self.table["is_new"] & (self.table["action"] == DROP_OFF)]
        return dict(zip(rows["order_id"], rows["courier_id"], strict=True))

    @property
    def moves(self) -> dict[str, str]:
        """The restaurant that each of some idle couriers should go to."""
        return dict(self.plan.moves)

    @property
    def waiting(self) -> list[str]:
        return self._orders(WAIT)

    @property
    def refused(self) -> list[str]:
        return self._orders(REFUSE)

    @property
    def too_late(self) -> list[str]:
        return self._orders(TOO_LATE)

    def as_csv(self) -> bytes:
        table = self._written()
        texts = {name: order_log.id_column(table[name].fillna("").to_numpy()) for name in _TEXTS}
        return order_log.as_csv({name: texts.get(name, table[name]) for name in table})

    def __str__(self) -> str:
        table, lines = self._written(), list[str]()
        rows = table[table["courier_id"].notna()].itertuples()
        for courier, stops in itertools.groupby(rows, lambda row: row.courier_id):
            lines += [f"Courier {courier}", *map(_describe, stops)]
        for action, title in _UNPLANNED.items():
            if orders := self._orders(action):
                lines.append(f"{title}: {', '.join(orders)}")
        return "\n".join([*lines, self._counts()])

    def __repr__(self) -> str:
        return f"LivePlan({self._counts()})"

    def _counts(self) -> str:
        return (
            f"{len(self.assignments):,} new assignment(s), {len(self.waiting):,} waiting, "
            f"{len(self.refused):,} refused, {len(self.too_late):,} too late, "
            f"{len(self.moves):,} move(s)"
        )

    @property
    def _refused(self) -> Array:
        assert self._plans is not None and self.state.snapshot is not None
        listed = self._plans.instructions[0, : self._plans.headers["num_instructions"][0]]
        return self.state.snapshot.order_ids[
            listed["subject"][listed["kind"] == Instruction.REFUSE]
        ]

    def _orders(self, action: str) -> list[str]:
        return self.table["order_id"][self.table["action"] == action].tolist()

    def _times(self, seconds: Array) -> Any:
        """Timestamps, clock times or plain numbers, as the orders' were."""
        assert self.state.snapshot is not None
        if (start := self.state.snapshot.start) is None:
            return (seconds / self.state.time_unit).round(2 if self.state.time_unit < HOUR else 6)
        if isinstance(start, datetime.datetime):
            return pd.Timestamp(start) + pd.to_timedelta(seconds.round(), unit="s")
        return order_log.time_column(start, seconds % DAY).to_pandas()

    def _written(self) -> pd.DataFrame:
        """The table, with its times as text or numbers."""
        times = self.table["expected_at"]
        if pd.api.types.is_numeric_dtype(times):
            return self.table
        return self.table.assign(expected_at=times.astype(str).where(times.notna(), ""))


def _describe(row: Any) -> str:
    what = {
        PICK_UP: f"pick up {row.order_id} at {row.restaurant_id}",
        DROP_OFF: f"drop off {row.order_id}",
        MOVE: f"move to {row.restaurant_id}",
    }[row.action]
    change = "  (new)" if pd.isna(row.taken_from) else f"  (from {row.taken_from})"
    return (
        f"  {row.stop:>2}  {row.expected_at}  {what}{change * (row.is_new and row.action != MOVE)}"
    )
