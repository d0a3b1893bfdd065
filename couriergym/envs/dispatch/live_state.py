"""`load_state`: today's orders and couriers, as a snapshot that any dispatcher can plan on."""

import dataclasses
import logging
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data.days import READING_OPTIONS
from couriergym.data.live.reading import DaySoFar, Reading, read_day_so_far
from couriergym.data.live.saved import SavedFacts, read_facts
from couriergym.data.live.tables import find_files, open_tables
from couriergym.data.order_log import SavedTerms, read_terms
from couriergym.data.street_maps.opening import BUILT_IN_CITIES, open_streets
from couriergym.data.tables.timeline import UNITS, TimeOptions
from couriergym.envs.dispatch.adapters import ASSIGNMENT, DISPATCH, DISPATCHER_ENVS
from couriergym.envs.dispatch.calibrated import calibration_notes
from couriergym.envs.dispatch.saving import map_digest
from couriergym.envs.dispatch.scenario_notes import ground_notes
from couriergym.envs.dispatch.scenarios import DRAWING
from couriergym.envs.dispatch.settings import AssignmentSettings, DaySettings
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.envs.dispatch.task import AssignmentTask, DispatchTask, day_task
from couriergym.envs.dispatch.time_estimates import TRUTH
from couriergym.envs.settings import read_settings
from couriergym.errors import InputError, check_choice, check_flag, check_mapping
from couriergym.world.day import MINUTE, Ids, Terms
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.loading import load
from couriergym.world.days.placing import Grid, PlacedDay
from couriergym.world.days.records import Stage
from couriergym.world.days.resuming import resume
from couriergym.world.days.snapshots import copy_platform
from couriergym.world.days.state import Platforms, make_worlds
from couriergym.world.streets import StreetMap

_WHAT_IFS = ("scenario", "fleet_scale", "demand_scale", "max_trip_km", *DRAWING)
_OF_SPEED = {
    *("city", "max_speed_kmh", "vehicles", "fleet_mix", "traffic"),
    *("metres_per_minute", "time_step", "calibration"),
}


@dataclasses.dataclass(frozen=True, eq=False)
class LiveState:
    """With no order placed there is nothing to plan, and no snapshot or task."""

    snapshot: Snapshot | None = None
    task: DispatchTask | None = None  # the day so far, under the settings given
    too_late: tuple[str, ...] = ()  # waiting orders that have lapsed, which the snapshot omits
    notes: tuple[str, ...] = ()  # on how the tables were read
    time_unit: float = MINUTE  # the seconds in 1, where times are plain numbers


def load_state(
    source: Any, at: Any = None, settings: Mapping[str, Any] | None = None, *, env: str = DISPATCH
) -> LiveState:
    """Read a folder, or a pair of orders and couriers (files or frames), as it stood `at` a time.

    `settings` are those of a day. `env` matters only to a function of observations and masks.
    A folder from `Snapshot.save` needs none of them.
    """
    given = dict(check_mapping("settings", settings))
    env = check_choice("env", str(env).removeprefix("couriergym/"), DISPATCHER_ENVS)
    for name in given.keys() & _WHAT_IFS:
        raise InputError(f"{name} does not apply to a live state, whose tables say who is there")
    files, saved, facts = _locate(source)
    if facts is not None:
        at, given = facts.at if at is None else at, _with_saved(facts, given)
    elif at is None:
        raise InputError("give the time to plan at (--at), written as in the orders")
    chosen = read_settings(AssignmentSettings if env == ASSIGNMENT else DaySettings, env, given)
    keeps_speeds = facts is not None and not _OF_SPEED & {*(settings or {})} - {
        facts.map_name and "city"
    }
    how = _reading(chosen, at, saved, facts, keeps_speeds)
    estimator = chosen.calibration or chosen.preparation_forecast
    how = dataclasses.replace(how, estimates_ready_times=estimator not in (None, TRUTH))
    skip = check_flag("skip_bad_rows", chosen.skip_bad_rows or False)
    tables = open_tables(*files, check_mapping("columns", chosen.columns), skip)
    if (so_far := read_day_so_far(tables, how, skip)) is None:
        state = LiveState(notes=(f"No order is due by {at}, so there is nothing to plan.",))
    else:
        state = _resumed(so_far, chosen, env, facts, keeps_speeds)
    for note in state.notes:
        logging.getLogger("couriergym").info(note)
    return dataclasses.replace(state, time_unit=UNITS[how.options.time_unit or "minutes"])


def _locate(source: Any) -> tuple[tuple[Any, Any], SavedTerms, SavedFacts | None]:
    if isinstance(source, str | os.PathLike):
        files = find_files(source)
        folder = Path(files[0]).parent
        return files, read_terms(folder), read_facts(folder)
    if not isinstance(source, tuple | list) or len(source) != 2:
        raise InputError(
            f"a live state is a folder, or a pair (orders, couriers), not a {type(source).__name__}"
        )
    return (source[0], source[1]), SavedTerms(Terms()), None


def _with_saved(facts: SavedFacts, given: Mapping[str, Any]) -> dict[str, Any]:
    """The snapshot's settings, where the user gives no others."""
    saved = dict(facts.settings)
    if given.keys() & {"fleet_mix", "metres_per_minute"}:
        saved.pop("vehicles", None)
    if facts.ground == "streets" and given.get("city") is None:
        if facts.map_name not in BUILT_IN_CITIES:
            raise InputError(f"this state was saved on the map {facts.map_name}; give it as city")
        return saved | dict(given) | {"city": facts.map_name}
    return saved | dict(given)


def _reading(
    chosen: DaySettings, at: Any, saved: SavedTerms, facts: SavedFacts | None, keeps_speeds: bool
) -> Reading:
    forecasts = {"ready_at": chosen.preparation_forecast, "hand_over": chosen.hand_over_forecast}
    how = Reading(
        at,
        TimeOptions(chosen.day_first, chosen.time_zone, chosen.time_unit or saved.time_unit),
        saved._replace(terms=dataclasses.replace(saved.terms, **chosen.terms)),
        _streets(chosen, facts),
        renamed=[*check_mapping("columns", chosen.columns)],
        told=[name for name, each in forecasts.items() if isinstance(each, str) and each == TRUTH],
    )
    if facts is None:
        return how
    chosen.refuse(("time_unit",), "a saved snapshot, whose times are minutes")
    spares = [*facts.top_speeds] if keeps_speeds else []
    return dataclasses.replace(
        how, is_snapshot=True, midnight=facts.midnight, spare_vehicles=spares
    )


def _streets(chosen: DaySettings, facts: SavedFacts | None) -> StreetMap | None:
    if chosen.city is None:
        chosen.refuse(("max_speed_kmh",), "a day with no street map; set metres_per_minute")
        return None
    chosen.refuse(("metres_per_minute", "time_step"), "a street map; set max_speed_kmh")
    streets = open_streets(chosen.city, chosen.max_speed_kmh)
    if facts is not None and map_digest(streets) != facts.map_digest:
        saved_on = f"another map, {facts.map_name}" if facts.map_name else "no street map"
        raise InputError(f"this state's places are metres on {saved_on}; give that as city")
    return streets


def _resumed(
    so_far: DaySoFar, chosen: DaySettings, env: str, facts: SavedFacts | None, keeps_speeds: bool
) -> LiveState:
    day, progress = so_far
    if facts is not None:  # Grubhub's days alone have a time of day but no start
        start, is_grubhub = facts.start_time(), facts.start is None and facts.midnight > 0
        day = dataclasses.replace(day, start=start, origin=facts.origin, is_grubhub=is_grubhub)
    read: Any = dict.fromkeys((*READING_OPTIONS, "city", "max_speed_kmh"))
    kind = AssignmentTask if env == ASSIGNMENT else DispatchTask
    task = day_task(kind, env, dataclasses.replace(chosen, scenario=day, **read))
    placed = _placed(task, progress.orders.expected_hand_over, facts)
    ground, known = placed.ground, task.conditions
    world = make_worlds(1, task.scenario.room, ground.street_times, ground.num_layers)
    load(
        *world,
        0,
        placed,
        Conditions(known.tick_seconds, known.tip_scale, traffic=known.traffic),
        [0],
    )
    if facts is not None and keeps_speeds:
        _restore_speeds(world[0].rules[0], [*ground.vehicles], facts)
    resume(*world, placed, progress)
    stages = world[0].orders["stage"][0]
    too_late: Ids = day.orders.ids[
        (progress.orders.stage == Stage.WAITING) & (stages != Stage.WAITING)
    ]
    snapshot = Snapshot(copy_platform(world[0], 0), placed)
    snapshot.platforms.clocks["is_first_plan"] = True
    if facts is not None:
        _restore_counts(snapshot.platforms, facts)
    notes = (*day.notes, *ground_notes(ground)) if facts is None else ()
    if calibration := task.chosen.open_calibration():
        notes += tuple(calibration_notes(calibration, ()))
    return LiveState(snapshot, task, tuple(too_late), notes)


def _placed(task: DispatchTask, hand_over: Any, facts: SavedFacts | None) -> PlacedDay:
    placed = task.scenario.day(0, 0)
    if task.chosen.hand_over_forecast is None:
        expected = np.where(np.isnan(hand_over), placed.expected_hand_over, hand_over)
        placed = dataclasses.replace(placed, planned_hand_over=expected)
    if facts is not None and facts.ground == "grid":  # its places are crossings already
        placed = dataclasses.replace(placed, ground=Grid(placed.ground.vehicles, placed.xy, 0))
    return placed


def _restore_speeds(rules: np.void, vehicles: list[str], facts: SavedFacts) -> None:
    """Those of the whole day's fleet. A faster courier may since have been added to the table."""
    for name, speed in facts.top_speeds.items():
        number = vehicles.index(name)
        rules["top_speeds"][number] = max(speed, rules["top_speeds"][number])
    rules["speed"], rules["vehicle"] = facts.typical_speed, vehicles.index(facts.typical_vehicle)
    rules["first_place"] = rules["vehicle"] * rules["places_per_vehicle"]


def _restore_counts(platforms: Platforms, facts: SavedFacts) -> None:
    clock = platforms.clocks[0]
    clock["moves_left"], clock["is_first_plan"] = facts.moves_left, facts.is_first_plan
    platforms.orders["number"] += facts.first_order
    if math.isclose(clock["open_weight"], facts.open_weight):  # but for a day's rounding
        clock["open_weight"] = facts.open_weight
