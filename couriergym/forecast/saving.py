"""A forecast's folder: model.json and arrays.npz, which run no code, beside its report."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data import files
from couriergym.errors import InputError
from couriergym.forecast.scores import Report
from couriergym.paths import user_path

VERSION = 3
_READABLE = (2, VERSION)  # 2 lacks the days and places that a forecast was fitted on
SETTINGS_FILE, ARRAYS_FILE = "model.json", "arrays.npz"
Arrays = Mapping[str, np.ndarray]


def save_forecast(
    out: files.PathLike, job: str, settings: Mapping[str, Any], arrays: Arrays, report: Report
) -> None:
    """Write a new folder. Hold `files.output_folder(out)` during the long work before this too.

    `job` is the command's name. Text goes in `settings`; bytes go in `arrays`, as uint8.
    """
    with files.output_folder(out) as folder:
        for stem, rows in {"metrics": report.metrics, **report.tables}.items():
            files.write_csv(folder / f"{stem}.csv", rows)
        with files.whole_file(folder / "notes.txt") as file:
            file.writelines(f"{note}\n" for note in report.notes)
        with files.whole_file(folder / ARRAYS_FILE, "wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
        saved = {"job": job, "version": VERSION, "settings": settings, "report": asdict(report)}
        with files.whole_file(folder / SETTINGS_FILE) as file:
            file.write(json.dumps(saved | {"digest": _digest(saved, folder)}))


def load_forecast(
    folder: files.PathLike, job: str
) -> tuple[dict[str, Any], dict[str, np.ndarray], Report]:
    """The settings, arrays and report that `save_forecast` wrote for `job`."""
    folder = user_path(folder)
    files.require_finished(folder)
    try:
        saved = json.loads((folder / SETTINGS_FILE).read_bytes())
        if saved["job"] != job or saved["version"] not in _READABLE:
            raise ValueError(f"it is from `{saved['job']}`, in format {saved['version']}")
        is_intact = saved.pop("digest") == _digest(saved, folder)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{folder} is not a folder that `couriergym {job} fit` wrote, in format {VERSION} or "
            f"before: {error}"
        ) from None
    if not is_intact:  # XGBoost follows whatever indexes its trees hold
        raise InputError(f"{folder} holds a damaged model, changed since it was saved. Fit again.")
    with np.load(folder / ARRAYS_FILE, allow_pickle=False) as arrays:
        return saved["settings"], dict(arrays), Report(**saved["report"])


def _digest(saved: Mapping[str, Any], folder: Path) -> str:
    with (folder / ARRAYS_FILE).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(saved).encode())
    return digest.hexdigest()
