"""A forecast's folder: model.json and arrays.npz, which run no code, beside its report."""

import json
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data import files
from couriergym.errors import InputError
from couriergym.forecast.scores import Report

VERSION = 1
SETTINGS_FILE, ARRAYS_FILE = "model.json", "arrays.npz"
Arrays = Mapping[str, np.ndarray]


def save_forecast(
    out: files.PathLike, job: str, settings: Mapping[str, Any], arrays: Arrays, report: Report
) -> None:
    """Write a new folder. Call `files.require_unused(out)` before the long work too.

    `job` is the command's name. Text goes in `settings`; bytes go in `arrays`, as uint8.
    """
    folder = files.claim(out)
    for stem, rows in {"metrics": report.metrics, **report.tables}.items():
        files.write_csv(folder / f"{stem}.csv", rows)
    with files.whole_file(folder / "notes.txt") as file:
        file.writelines(f"{note}\n" for note in report.notes)
    with files.whole_file(folder / ARRAYS_FILE, "wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
    with files.whole_file(folder / SETTINGS_FILE) as file:  # last, so it marks a whole folder
        json.dump({"job": job, "version": VERSION, "settings": settings}, file, indent=1)


def load_forecast(folder: files.PathLike, job: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The settings and arrays that `save_forecast` wrote for `job`."""
    folder = Path(folder).expanduser()
    try:
        saved = json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"))
        if (saved["job"], saved["version"]) != (job, VERSION):
            raise ValueError(f"it is from `{saved['job']}`, in format {saved['version']}")
        with np.load(folder / ARRAYS_FILE, allow_pickle=False) as arrays:
            return saved["settings"], dict(arrays)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder} is not a folder that `couriergym {job} fit` wrote in format {VERSION}: "
            f"{error}"
        ) from None


def require_new_file(path: files.PathLike) -> Path:
    path = Path(path).expanduser()
    if path.exists():
        raise InputError(f"{path} already exists; choose another file, or remove it")
    return path


def write_table(table: pd.DataFrame, out: files.PathLike | None) -> None:
    """Write predictions as CSV, to a new file or else to standard output."""
    names, rows = map(str, table), table.itertuples(index=False, name=None)
    if out is None:
        files.write_rows(sys.stdout, names, rows)
        return
    path = require_new_file(out)
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.whole_file(path) as file:
        files.write_rows(file, names, rows)
