"""Opens a day from a Grubhub instance or from a user's folder of orders and shifts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from couriergym.data import grubhub
from couriergym.errors import InputError, check_choice
from couriergym.paths import user_path
from couriergym.world.day import Day, Terms


def is_grubhub_instance(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(user_path(folder) / grubhub.PARAMETERS_FILE)


def open_day(
    folder: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    streets: Any = None,
    *,
    day_first: bool | None = None,
    time_zone: str | None = None,
    time_unit: str | None = None,
    **term_changes: Any,
) -> Day:
    """Read a Grubhub instance as published, or a folder with orders.csv and couriers.csv.

    `columns` maps our names to the files' headings, and `streets` is whatever `open_streets`
    takes. `day_first`, `time_zone` and `time_unit` are needed only where an error asks for them.
    Other keywords change the day's `Terms`. `Day.notes` tells what was assumed or mended.
    """
    path = user_path(folder)
    if not os.path.isdir(path):
        raise InputError(
            f"'{path}' is not a folder. A day is a folder with orders.csv and couriers.csv, "
            "or a Grubhub instance."
        )
    options = {"day_first": day_first, "time_zone": time_zone, "time_unit": time_unit}
    for name in term_changes:
        check_choice("setting", name, [*(term.name for term in fields(Terms)), *options])
    if is_grubhub_instance(path):
        given = {"columns": columns or None, "streets": streets, **options}
        if needless := [name for name, value in given.items() if value is not None]:
            raise InputError(f"{path} is a Grubhub instance, which takes no {needless[0]}.")
        return grubhub.read_instance(path, **term_changes)

    # These bring pandas, which a Grubhub instance does without.
    from couriergym.data.days.logged_day import read_logged_day
    from couriergym.data.street_maps.opening import open_streets
    from couriergym.data.tables.timeline import TimeOptions

    time_options = TimeOptions(day_first, time_zone, time_unit)
    street_map = None if streets is None else open_streets(streets)
    return read_logged_day(path, columns or {}, street_map, time_options, term_changes)
