"""`recorded`: the platform's own assignments, replayed from its log."""

import collections
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from couriergym.envs.dispatch.dispatcher import Dispatcher
from couriergym.envs.dispatch.plan import InfeasiblePlan, Plan, plan_arrays, plan_with_ids
from couriergym.envs.dispatch.snapshot import PICK_UP, Snapshot
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array
from couriergym.world.day import MINUTE, Day
from couriergym.world.days.records import Stage
from couriergym.world.history import History

Routes = dict[str, Sequence[Any]]
# What became of the log's assignments, as `counts` names it and as the message does.
FATES = {
    "followed": "were delivered by the logged courier",
    "reassigned": "went to the courier to whom they added the least wait, because the logged one "
    "was off shift, declined, or would have broken a rule",
    "undelivered": "were not delivered, because no courier could be in time from when the log "
    "assigned them",
    "cancelled": "were cancelled",
    "unlogged": "other order(s) have no courier in the log, and went to the cheapest",
    "resequenced": "time(s) the logged sequence of stops would have broken a rule, so the order "
    "went where it added the least wait",
}
_OTHERS_TRIED = 3


class RecordedDispatcher(Dispatcher):
    """It gives each order to its logged courier, at the first tick from its logged time."""

    _day: Day | None = None  # the one that is being planned

    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        scenario = self._simulator.scenario
        for number in range(scenario.num_days or 1):
            _history_of(scenario.day(number, 0).day)
        self.counts = collections.Counter[str]()  # of `FATES`, once the days are over

    def plan(self, snapshot: Snapshot) -> Plan | None:
        if self._day is None:
            raise InputError("recorded replays a whole log, so it cannot plan for a lone snapshot")
        history, orders = _history_of(self._day), snapshot.orders
        rows = snapshot.platforms.orders["number"][0]  # in the day, of each slot
        listed = rows[snapshot.slots]
        is_early = history.assigned_at[listed] / MINUTE > snapshot.now + 1e-6
        routes: Routes = {}
        for due in np.flatnonzero(orders["waiting"] & ~is_early & _was_served(history)[listed]):
            order, courier = orders["id"][due], history.courier_id[listed[due]]
            if (changed := _with_order(snapshot, routes, order, courier)) is not None:
                routes = self._in_logged_sequence(snapshot, changed, courier, history)
                continue
            costs = snapshot.insertion_costs([due])[0]
            for row in np.argsort(costs, kind="stable")[
                : min(np.isfinite(costs).sum(), _OTHERS_TRIED)
            ]:
                if changed := _with_order(snapshot, routes, order, snapshot.courier_ids[row]):
                    routes = changed
                    break
        return Plan(routes=routes) if routes else None

    def skip_to_end(self) -> bool:
        super().skip_to_end()
        for index in range(self._simulator.num_worlds):
            self._count(index)
        assigned = sum(self.counts[fate] for fate in list(FATES)[:4])
        told = [
            f"{self.counts[fate]:,} {text}" for fate, text in FATES.items() if self.counts[fate]
        ]
        level = logging.INFO if len(told) == 1 and self.counts["followed"] else logging.WARNING
        message = f"Of the log's {assigned:,} assignments, {'; '.join(told)}."
        logging.getLogger("couriergym").log(level, message)
        return True

    def _write_plan(self, planner: Dispatcher, index: int) -> None:
        self._day = self._simulator.placed[index].day
        try:
            super()._write_plan(planner, index)
        finally:
            self._day = None

    def _in_logged_sequence(
        self, snapshot: Snapshot, routes: Routes, courier: str, history: History
    ) -> Routes:
        rows, stops = snapshot.platforms.orders["number"][0], routes[courier]
        times = [
            (history.picked_up_at if kind == PICK_UP else history.delivered_at)[
                rows[snapshot.order_slot(order)]
            ]
            for order, kind in stops
        ]
        logged = [stops[position] for position in np.argsort(times, kind="stable")]
        if np.isnan(times).any() or logged == stops:
            return routes
        checked = _checked(snapshot, Plan(routes=routes | {courier: logged}))
        self.counts["resequenced"] += checked is None
        return checked or routes

    def _count(self, index: int) -> None:
        day, platforms = self._simulator.placed[index].day, self._simulator.platforms
        orders, history = platforms.orders[index, : len(day.orders)], _history_of(day)
        couriers = day.couriers.ids[platforms.couriers["shift"][index, orders["courier"]]]
        is_logged, is_same = history.courier_id != "", couriers == history.courier_id
        is_delivered = orders["stage"] == Stage.DELIVERED
        fates = {
            "followed": is_logged & is_delivered & is_same,
            "reassigned": is_logged & is_delivered & ~is_same,
            "undelivered": is_logged & (orders["stage"] == Stage.LOST),
            "cancelled": is_logged & (orders["stage"] == Stage.CANCELLED),
            "unlogged": ~is_logged & is_delivered,
        }
        self.counts.update({fate: int(which.sum()) for fate, which in fates.items()})


def _history_of(day: Day) -> History:
    if day.history is None or not any(day.history.courier_id):
        raise InputError(
            f"recorded needs each order's courier_id, and the day {day.name} has no such record. "
            "Only an order log as it happened has one, and a synthetic or redrawn day does not"
        )
    return day.history


def _was_served(history: History) -> Array:
    """In a log of deliveries, an order with no courier and no delivery was never given out."""
    is_delivered = np.isfinite(history.delivered_at)
    return (history.courier_id != "") | is_delivered | ~is_delivered.any()


def _with_order(snapshot: Snapshot, routes: Routes, order: str, courier: str) -> Routes | None:
    """Those routes, with the order where it adds the least wait to its courier's; or None."""
    if courier not in snapshot.courier_ids:
        return None
    return _checked(snapshot, Plan({order: courier}, routes))


def _checked(snapshot: Snapshot, plan: Plan) -> Routes | None:
    try:
        return dict(plan_with_ids(snapshot, plan_arrays(snapshot, plan)).routes)
    except InfeasiblePlan:
        return None
