"""Finds the days in a folder, and the tables of a day."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path

from couriergym.data.files import PathLike
from couriergym.data.grubhub import PARAMETERS_FILE
from couriergym.errors import InputError
from couriergym.paths import user_path

_TABLE = re.compile(r"[^.~].*?(?=\.(?:xlsx|parquet|(?:csv|tsv|txt)(?:\.gz|\.bz2)?)$)")
_ORDERS, _COURIERS = "orders?", "couriers?|shifts?|drivers|riders"
_STARTS = "starts?|actions?"  # a table of where each courier starts
_TAIL = r"([\W_]*\d[\d\W_]*)?"  # as in orders_20200201.txt


def is_grubhub_instance(folder: PathLike) -> bool:
    return os.path.isfile(user_path(folder) / PARAMETERS_FILE)


def find_tables(folder: Path, stem: str) -> dict[str, Path]:
    """The tables whose whole name, less its suffix and in lower case, fits the pattern `stem`."""
    found: dict[str, Path] = {}
    for path in _listing(folder):
        if (name := _TABLE.match(path.name.lower())) and re.fullmatch(stem, name[0]):
            if (other := found.setdefault(name[0], path)) != path:
                raise InputError(f"{folder} has both {other.name} and {path.name}. Keep one.")
    return found


def find_table(folder: Path, stem: str) -> Path | None:
    return next(iter(find_tables(folder, stem).values()), None)


def day_paths(given: PathLike) -> list[Path]:
    """The logs and Grubhub instances in a folder or in its folders, or those that fit a pattern."""
    path = user_path(given)
    if not path.exists():
        matches = list(map(Path, sorted(glob.glob(str(path)))))
        folders = list(filter(Path.is_dir, matches))  # files beside them are reports, not days
        return [day for match in folders or matches for day in _own_days(match)]
    if path.is_dir() and not is_grubhub_instance(path) and not _order_logs(path):
        folders = list(filter(Path.is_dir, _listing(path)))
        days = sorted(filter(is_grubhub_instance, folders))
        if days := days or [log for folder in folders for log in _order_logs(folder)]:
            return days
    return _own_days(path)


def courier_tables(orders: Path) -> tuple[Path | None, Path | None]:
    """The tables of couriers and of their starting places that go with an order log."""
    named = re.match(f"(?:{_ORDERS}){_TAIL}", orders.name.lower())
    tail = re.escape(((named and named[1]) or "").rstrip("."))
    couriers, starts = (
        find_table(orders.parent, f"(?:{stem}){tail}") or find_table(orders.parent, stem)
        for stem in (_COURIERS, _STARTS)
    )
    return couriers, starts


def _own_days(path: Path) -> list[Path]:
    if not path.is_dir() or is_grubhub_instance(path):
        return [path]
    others = f"(?!(?:{_COURIERS}|{_STARTS}|summary|readme|licen[cs]e|notes|unfinished){_TAIL}$).*"
    return _order_logs(path) or list(find_tables(path, others).values())


def _order_logs(folder: Path) -> list[Path]:
    logs = find_tables(folder, "orders") or find_tables(folder, f"(?:{_ORDERS}){_TAIL}")
    return list(logs.values())


def _listing(folder: Path) -> list[Path]:
    """With day-2 before day-10."""
    try:
        return sorted(
            folder.iterdir(), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.name)
        )
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
