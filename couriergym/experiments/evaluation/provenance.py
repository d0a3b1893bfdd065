"""What a policy was trained under, and how that differs from the task that scores it."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.agents.learner import derived_seed
from couriergym.data.days import READING_OPTIONS
from couriergym.envs.freight.task import OffersTask
from couriergym.envs.simulator import MAX_WORLDS, Task
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError
from couriergym.experiments.evaluation.evaluator import VALIDATION_SEED
from couriergym.experiments.inputs import anchored, paths_in
from couriergym.experiments.reports.flat_settings import flat_settings
from couriergym.experiments.runs import DAMAGE, RECORD, Run
from couriergym.world.day_identity import Identity, day_identity, is_identity

_CHOOSING_DAYS = ("scenario", *READING_OPTIONS)


@dataclasses.dataclass(frozen=True)
class Provenance:
    """Empty for a policy that learned nothing, or that does not say."""

    env: str | None = None
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    fingerprint: str | None = None
    days: Identity = dataclasses.field(default_factory=list)  # trained or validated on
    seeds: tuple[range, ...] = ()  # likewise, where seeds draw the episodes
    shipments: tuple[int, ...] = ()  # a sample of a recorded market's, from `shipments_of`

    @classmethod
    def of_run(cls, run: Run) -> "Provenance":
        record = run.record
        try:
            days = record["days"] if "days" in record else _days_named_in(record)
            if not is_identity(days):
                raise ValueError("its days cannot be read")
            firsts = derived_seed(record.get("seed", 0), "worlds"), VALIDATION_SEED
            seeds = () if days else tuple(range(first, first + MAX_WORLDS) for first in firsts)
            shipments = tuple(map(int, record.get("shipments", ())))
            settings = dict(record.get("settings", {}))
            return cls(record.get("env"), settings, record.get("task"), days, seeds, shipments)
        except DAMAGE as error:
            raise InputError(f"{run.folder / RECORD} is damaged: {error!r}") from None

    def trained_under(self, task: Task) -> str:
        """The settings of training that `task` does not share. Other days are no other setting."""
        if self.env is None or (self.fingerprint and self.fingerprint == task.fingerprint):
            return ""
        held_out = bool(self.days and task.recorded_days)
        names = [name for name in self.settings if name in task.settings]
        names = [name for name in names if not (held_out and name in _CHOOSING_DAYS)]
        then, now = (
            flat_settings({name: settings[name] for name in names})
            for settings in (self.settings, task.settings)
        )
        changes = [f"env={self.env}"] if self.env != task.env_id else []
        changes += [f"{key}={then.get(key)}" for key in then | now if then.get(key) != now.get(key)]
        if not changes and self.fingerprint and not held_out:
            return "another version of the map, demand or functions"
        return ", ".join(changes)


def identities_of(task: Task) -> list[Identity]:
    return [day_identity(day.orders.placed_at) for day in task.recorded_days]


def all_days_of(task: Task) -> Identity:
    return sorted({code for identity in identities_of(task) for code in identity})


def shipments_of(task: Task, most: int | None = None) -> list[int]:
    """A checksum for each recorded shipment that `task` plays, or for `most` spread among them."""
    if not isinstance(task, OffersTask) or task.market.is_generated:
        return []
    orders = task.played.shipments.orders
    count = len(orders.ids)
    rows = np.linspace(0, count - 1, min(most or count, count)).astype(int)
    keys = (f"{orders.ids[row]} {orders.placed_at[row]:.0f}".encode() for row in rows)
    return [int.from_bytes(hashlib.sha256(key).digest()[:6]) for key in keys]


def _days_named_in(record: Mapping[str, Any]) -> Identity:
    """A run from 0.1.0 kept only the paths of its days, which may still be there."""
    settings = record.get("settings", {})
    if paths_in(settings, "scenario"):
        chosen = {name: settings[name] for name in _CHOOSING_DAYS if name in settings}
        with contextlib.suppress(InputError):
            return all_days_of(
                make_task(record["env"], **anchored(chosen, Path(record["started_in"])))
            )
    return []
