"""Writing results without losing any: fresh folders, whole files, and text that stays text."""

import contextlib
import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import filelock

from couriergym.errors import InputError
from couriergym.paths import user_path

PathLike = str | os.PathLike[str]
LOCK, _DRAFT = ".couriergym.lock", ".{}.partial"
_TEXT = {"encoding": "utf-8", "errors": "replace", "newline": ""}  # a path may be no Unicode
# A spreadsheet would run such text. Text that has the guarding apostrophe already gets another.
FORMULA = re.compile(r"'*[-=+@\t\r]")


def require_unused(folder: PathLike) -> Path:
    """`folder`, if nothing is in it. Call this before long work, and `claim` before writing."""
    path = user_path(folder)
    if path.exists() and (not path.is_dir() or any(map(_is_content, path.iterdir()))):
        raise InputError(f"{path} already holds something; choose another folder, or remove it")
    return _require_writable(path)


def require_new_file(file: PathLike, *suffixes: str) -> Path:
    """`file`, if it is not there and could be. Call this before long work."""
    path = user_path(file)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name {path} must end in {' or '.join(suffixes)}")
    if os.path.lexists(path):
        raise InputError(f"{path} already exists; choose another name, or remove it")
    return _require_writable(path)


def _require_writable(path: Path) -> Path:
    home = next(filter(os.path.lexists, [path, *path.absolute().parents]))
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise InputError(f"{path} cannot be written: {home} is no folder that you may write to")
    return path


def _is_content(path: Path) -> bool:
    """A process that was killed as it began leaves only a lock, or a draft of its first record."""
    return path.name != LOCK and not path.match(_DRAFT.format("*.json"))


def claim(folder: PathLike) -> Path:
    path = require_unused(folder)
    path.mkdir(parents=True, exist_ok=True)
    return path


@contextlib.contextmanager
def locked(folder: Path, wait: float = 0) -> Iterator[None]:
    """Keep other processes out of `folder`. The system lifts the lock when its holder dies."""
    try:
        held = filelock.FileLock(folder / LOCK).acquire(timeout=wait)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another process; wait for it to end") from None
    with held:
        yield


def discard(path: Path) -> None:
    """Remove a file of ours, and any draft of it that a killed process left."""
    path.with_name(_DRAFT.format(path.name)).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_file(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A file that replaces `path` only once it is completely on disk."""
    draft = path.with_name(_DRAFT.format(path.name))
    text: dict[str, Any] = {} if "b" in mode else _TEXT
    try:
        with draft.open(mode, **text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    with whole_file(path) as file:
        write_rows(file, names, ([row.get(name, "") for name in names] for row in rows))


def write_rows(file: IO[str], names: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, names))
    writer.writerows(map(_cell, row) for row in rows)


def guarded(text: str) -> str:
    return "'" + text if FORMULA.match(text) else text


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guarded(value)
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    return value
