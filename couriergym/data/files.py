"""Writing results without losing any: fresh folders, whole files, and text that stays text."""

import contextlib
import contextvars
import csv
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, overload

import filelock

from couriergym.errors import InputError
from couriergym.paths import user_path

PathLike = str | os.PathLike[str]
LOCK, _DRAFT = ".couriergym.lock", ".{}.partial"
UNFINISHED = "UNFINISHED.txt"
_UNFINISHED_TEXT = "couriergym is still writing this folder, or was stopped. It is not complete.\n"
_owned: contextvars.ContextVar[tuple[Path, ...]] = contextvars.ContextVar("owned", default=())
_TEXT = {"encoding": "utf-8", "errors": "replace", "newline": ""}  # a path may be no Unicode
# A spreadsheet would run such text. Text that has the guarding apostrophe already gets another.
FORMULA = re.compile(r"'*[-=+@\t\r]")


def require_unused(folder: PathLike) -> Path:
    """`folder`, if nothing is in it. To write there, use `output_folder`."""
    path = user_path(folder)
    if path.exists() and (not path.is_dir() or any(map(_is_content, path.iterdir()))):
        held = "unfinished work" if (path / UNFINISHED).exists() else "something"
        raise InputError(f"{path} already holds {held}; choose another folder, or remove it")
    return _require_writable(path)


def require_finished(folder: Path) -> Path:
    """`folder`, unless the command that wrote it was stopped or is still running."""
    if (folder / UNFINISHED).exists() and folder.resolve() not in _owned.get():
        raise InputError(f"{folder} is not complete: the command that writes it has not finished")
    return folder


def require_new_file(file: PathLike, *suffixes: str) -> Path:
    """`file`, if it is not there and could be. Call this before long work."""
    path = user_path(file)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the name {path} must end in {' or '.join(suffixes)}")
    if os.path.lexists(path):
        raise _exists_already(path)
    return _require_writable(path)


def _exists_already(path: Path) -> InputError:
    return InputError(f"{path} already exists; choose another name, or remove it")


def _require_writable(path: Path) -> Path:
    home = next(filter(os.path.lexists, [path, *path.absolute().parents]))
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise InputError(f"{path} cannot be written: {home} is no folder that you may write to")
    return path


def _is_content(path: Path) -> bool:
    """A process that was killed as it began leaves only its marks, or a draft of a record."""
    return path.name not in (LOCK, UNFINISHED) and not path.match(_DRAFT.format("*.json"))


@overload
def output_folder(out: PathLike) -> contextlib.AbstractContextManager[Path]: ...
@overload
def output_folder(out: None) -> contextlib.AbstractContextManager[None]: ...
def output_folder(out: PathLike | None) -> contextlib.AbstractContextManager[Path | None]:
    """Own the new folder `out`, if there is one, for the whole of the work that fills it.

    Any other owner is refused at once. The folder is marked as unfinished until the block ends
    well, and a failure before anything was written leaves nothing behind. Blocks may nest.
    """
    if out is None:
        return contextlib.nullcontext()
    path = user_path(out)
    return contextlib.nullcontext(path) if path.resolve() in _owned.get() else _own(path)


@contextlib.contextmanager
def _own(path: Path) -> Iterator[Path]:
    made = [each for each in (require_unused(path), *path.parents) if not each.exists()]
    path.mkdir(parents=True, exist_ok=True)
    token = _owned.set((*_owned.get(), path.resolve()))
    try:
        # Another process may have come and gone since the first look.
        with locked(path, tidy=True), unfinished(require_unused(path)):
            yield path
    finally:
        _owned.reset(token)
        with contextlib.suppress(OSError):  # raised at the first folder that holds something
            for folder in made:
                folder.rmdir()


@contextlib.contextmanager
def unfinished(folder: Path) -> Iterator[None]:
    """Mark a locked folder until the block ends well. An empty one needs no mark."""
    try:
        (folder / UNFINISHED).write_text(_UNFINISHED_TEXT, "utf-8")
        yield
    except BaseException:
        if not any(map(_is_content, folder.iterdir())):
            (folder / UNFINISHED).unlink(missing_ok=True)
        raise
    (folder / UNFINISHED).unlink(missing_ok=True)


@contextlib.contextmanager
def locked(folder: Path, wait: float = 0, tidy: bool = False) -> Iterator[None]:
    """Keep other processes out of `folder`. The system lifts the lock when its holder dies.

    `tidy` removes the lock's file afterwards, which is safe where nobody waits for it.
    """
    try:
        held = filelock.FileLock(folder / LOCK).acquire(timeout=wait)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another process; wait for it to end") from None
    try:
        with held:
            yield
    finally:
        if tidy:
            with contextlib.suppress(OSError):
                (folder / LOCK).unlink()


def discard(path: Path) -> None:
    """Remove a file of ours, and any draft of it that a killed process left."""
    path.with_name(_DRAFT.format(path.name)).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_file(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A file in a folder that we own. It replaces `path` only once it is completely on disk."""
    draft = path.with_name(_DRAFT.format(path.name))
    try:
        with _synced(draft, mode) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def new_file(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A file in any folder. It appears whole, and never in the place of another."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(_DRAFT.format(uuid.uuid4().hex))
    try:
        with _synced(draft, mode) as file:
            yield file
        try:
            path.touch(exist_ok=False)  # of two processes, only one can do this
        except FileExistsError:
            raise _exists_already(path) from None
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _synced(path: Path, mode: str) -> Iterator[IO[Any]]:
    text: dict[str, Any] = {} if "b" in mode else _TEXT
    with path.open(mode, **text) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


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
