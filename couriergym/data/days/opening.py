"""Opens days from Grubhub instances or from users' logs of orders and shifts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from couriergym.data import grubhub
from couriergym.data.days.folders import day_paths, is_grubhub_instance
from couriergym.data.files import PathLike, require_finished
from couriergym.errors import InputError, check_choice, check_flag, check_mapping
from couriergym.paths import user_path
from couriergym.world.day import Day, Terms

READING_OPTIONS = ("columns", "day_first", "time_zone", "time_unit", "skip_bad_rows")


def open_day(
    folder: PathLike, columns: Mapping[str, str] | None = None, streets: Any = None, **settings: Any
) -> Day:
    """As `open_days`, for one log or instance, which stays one `Day` however many dates it has."""
    if len(paths := day_paths(folder)) > 1:
        raise InputError(f"{folder} holds {len(paths)} days. Name one, or use open_days.")
    return open_days(folder, columns, streets, by_date=False, **settings)[0]


def open_days(
    path: PathLike,
    columns: Mapping[str, str] | None = None,
    streets: Any = None,
    *,
    day_first: bool | None = None,
    time_zone: str | None = None,
    time_unit: str | None = None,
    skip_bad_rows: bool | None = None,
    by_date: bool | None = None,
    **term_changes: Any,
) -> list[Day]:
    """Read an order log, its folder, a Grubhub instance, a folder of any of these, or a pattern.

    `columns` maps our names to the files' headings, and `streets` is whatever `open_streets`
    takes. `day_first`, `time_zone`, `time_unit` and `skip_bad_rows` are needed only where an error
    asks for them. `by_date` splits a log into its dates; by default, one that has no shifts. Other
    keywords change the days' `Terms`. `Day.notes` tells what was assumed, left out or not used.
    """
    for name in term_changes:
        check_choice("setting", name, [*(term.name for term in fields(Terms)), *READING_OPTIONS])
    skip = check_flag("skip_bad_rows", skip_bad_rows or False)
    require_finished(user_path(path))
    if not (paths := day_paths(path)):
        raise InputError(
            f"'{path}' is no order log, and no folder with orders.csv, with such folders or with "
            "a Grubhub instance."
        )
    days = []
    for each in paths:
        require_finished(each.parent)
        if is_grubhub_instance(each):
            given = columns or None, day_first, time_zone, time_unit, skip or None, streets
            for name, value in zip((*READING_OPTIONS, "streets"), given, strict=True):
                if value is not None:
                    raise InputError(f"{each} is a Grubhub instance, which takes no {name}.")
            days.append(grubhub.read_instance(each, **term_changes))
            continue
        # These bring pandas, which a Grubhub instance does without.
        from couriergym.data.days.logged_days import read_logged_days
        from couriergym.data.street_maps.opening import open_streets
        from couriergym.data.tables.timeline import TimeOptions

        if not days and streets is not None:
            streets = open_streets(streets)
        options, renames = (
            TimeOptions(day_first, time_zone, time_unit),
            check_mapping("columns", columns),
        )
        read = read_logged_days(each, renames, streets, options, skip, by_date, term_changes)
        days += [_with_folder_in_notes(day, each) for day in read] if len(paths) > 1 else read
    return days


def _with_folder_in_notes(day: Day, log: Path) -> Day:
    """Every day's files have the same names."""
    return replace(
        day, notes=tuple(f"{log.parent.name}/{n}" if "row(s)" in n else n for n in day.notes)
    )
