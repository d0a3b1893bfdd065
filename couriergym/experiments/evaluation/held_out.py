"""Keeps training, validation and scoring on different days and seeds."""

import logging
import os
import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from couriergym.envs.dispatch.time_estimates import FORECASTS
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_flag, check_number
from couriergym.experiments.evaluation.evaluator import check_seed
from couriergym.experiments.evaluation.policies import provenance_of
from couriergym.experiments.evaluation.provenance import Provenance, identities_of, shipments_of
from couriergym.experiments.inputs import OTHER_SEATS, paths_in
from couriergym.world.compiled import Array
from couriergym.world.day_identity import Identity, day_identity, group_days, share_orders

UNSEEN_SEED = 1_000_000  # the first episode's, where a model has met seed 0
_VALIDATION_SHARE, _MOST_VALIDATION_DAYS = 0.2, 8
_HOW_TO_ASK = "give --in-sample (in Python, in_sample=True; in a study, in_sample = true)"


class Episodes(NamedTuple):
    """Those that score some policies."""

    seed: int  # the first one's
    days: Array | None  # a number for each one's recorded day, which its versions share
    in_sample: set[str]  # the policies that know them, or whose forecasts do

    def columns(self, policy: str) -> dict[str, Any]:
        days = {} if self.days is None else {"days": len(np.unique(self.days))}
        return days | {"in_sample": policy in self.in_sample}


def validation_days(task: Task, count: int | None) -> list[int]:
    """Which of the recorded days to hold out: the last `count`, each with all its versions."""
    groups = group_days(identities_of(task))
    distinct = len(set(groups.tolist()))
    if count is None:
        wanted = min(max(1, round(_VALIDATION_SHARE * distinct)), _MOST_VALIDATION_DAYS)
        count = wanted if distinct > 1 else 0
    if (count := check_number("validation_days", count, 0, whole=True)) and count >= distinct:
        raise InputError(
            f"these settings give {distinct} distinct recorded day(s), too few to train and also "
            f"hold out {count}"
        )
    return np.flatnonzero(groups >= distinct - count).tolist()


def split_days(task: Task, held_out: list[int]) -> tuple[Task, Task]:
    """The task to train on, and the one to validate on."""
    if not held_out:
        return task, task
    kept = sorted(set(range(len(task.recorded_days))) - set(held_out))
    return task.only_days(kept), task.only_days(held_out)


def choose_episodes(
    task: Task, count: int, seed: int | None, policies: Mapping[str, Provenance], in_sample: bool
) -> Episodes:
    """Refuses episodes that a policy or a forecast has learned from, unless `in_sample`.

    With no `seed` they start from 0, or from `UNSEEN_SEED` if that avoids such episodes.
    """
    in_sample, first = check_flag("in_sample", in_sample), check_seed(0 if seed is None else seed)
    recorded, forecasts = identities_of(task), _forecasts_of(task)

    def seen_from(first: int) -> dict[str, str]:
        return _seen(task, range(first, first + count), recorded, {**policies, **forecasts})

    seen = seen_from(first)
    if seen and seed is None and not (recorded or task.distinct_episodes or in_sample):
        message = "%s has learned from %s, so the episodes start from seed %d."
        logging.getLogger("couriergym").info(message, *min(seen.items()), UNSEEN_SEED)
        first, seen = UNSEEN_SEED, seen_from(UNSEEN_SEED)
    if seen and not in_sample:
        (name, what), others = min(seen.items()), "days" if recorded else "episodes"
        raise InputError(
            f"{name} has learned from {what}, so a score there would flatter it. Score it on "
            f"other {others} or, for an in-sample score, {_HOW_TO_ASK}"
        )
    days = np.roll(group_days(recorded), -(first % len(recorded))) if recorded else None
    known = set(policies) if seen.keys() & forecasts.keys() else set(seen)
    return Episodes(first, None if days is None else np.resize(days, count), known)


def _seen(
    task: Task, seeds: range, recorded: list[Identity], models: Mapping[str, Provenance]
) -> dict[str, str]:
    """For each model that knows any of these episodes, the first such."""
    seen = {}
    remembering = {name: model.days for name, model in models.items() if model.days}
    played = _days_played(task, seeds, recorded) if remembering else []
    shared = share_orders(list(remembering.values()), [identity for _, identity in played])
    for name, row in zip(remembering, shared, strict=True):
        if row.any():
            seen[name] = played[row.argmax()][0]
    for name, model in models.items():
        if (
            recorded
            and not model.days
            and model.fingerprint
            and model.fingerprint == task.fingerprint
        ):
            seen[name] = "these days"  # a run from 0.1.0, whose days have moved
        if model.shipments and not set(model.shipments).isdisjoint(shipments_of(task)):
            seen[name] = "these shipments"
        for met in () if recorded or task.distinct_episodes else model.seeds:
            if (first := max(met.start, seeds.start)) < min(met.stop, seeds.stop):
                seen[name] = f"the episode of seed {first}"
    return seen


def _days_played(task: Task, seeds: range, recorded: list[Identity]) -> list[tuple[str, Identity]]:
    if days := task.recorded_days:
        numbers = [seed % len(days) for seed in seeds[: len(days)]]
        return [(f"the day {days[number].name}", recorded[number]) for number in numbers]
    scenario = getattr(task, "scenario", None)  # a synthetic day may have been written to a log
    return [
        (f"the day of seed {seed}", day_identity(scenario.day(seed, 0).day.orders.placed_at))
        for seed in seeds
        if scenario is not None
    ]


def _forecasts_of(task: Task) -> dict[str, Provenance]:
    forecasts = {}
    for name, loader in FORECASTS.items():
        model: Any = task.settings.get(name)
        if paths_in(task.settings, name) and os.path.isdir(os.path.expanduser(model)):
            model = pkgutil.resolve_name(loader)(model)
        forecasts[f"the {name}"] = Provenance(days=list(getattr(model, "fitted_days", [])))
    for name in OTHER_SEATS:  # a policy in the other seat may know the days too
        if (given := task.settings.get(name)) is not None:
            forecasts[f"the {name}"] = provenance_of(given)
    return forecasts
