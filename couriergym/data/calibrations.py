"""A calibration's folder: calibration.json and sample.npz, which run no code."""

import dataclasses
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.data import files
from couriergym.data.user_files import file_size
from couriergym.errors import InputError
from couriergym.paths import user_path
from couriergym.world.calibration.parameters import Calibration, Preparation, Speeds
from couriergym.world.calibration.sample import sample_day
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms

VERSION = 1
PARAMETERS_FILE, SAMPLE_FILE = "calibration.json", "sample.npz"
_MAX_BYTES = 1 << 28
_TABLES = {"restaurants": Restaurants, "orders": Orders, "couriers": Couriers}
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, RecursionError, zipfile.BadZipFile)


def is_calibration(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and os.path.isfile(
        user_path(given) / PARAMETERS_FILE
    )


def save_calibration(folder: Path, calibration: Calibration, sample: Day) -> None:
    arrays = {
        f"{table}.{name}": column.astype(str) if column.dtype == object else column
        for table in _TABLES
        for name, column in vars(getattr(sample, table)).items()
    }
    arrays["about"] = np.array(json.dumps({"terms": vars(sample.terms), "origin": sample.origin}))
    with files.whole_file(folder / SAMPLE_FILE, "wb") as file:
        np.savez_compressed(file, **arrays)
    with files.whole_file(folder / PARAMETERS_FILE) as file:
        json.dump({"version": VERSION, **dataclasses.asdict(calibration)}, file, indent=1)


def open_calibration(given: Any) -> Calibration:
    """From the folder that `calibrate` wrote."""
    if isinstance(given, Calibration):
        return given
    if not is_calibration(given):
        raise InputError(
            f"calibration must be a folder that `couriergym calibrate` wrote, not {given!r:.200}"
        )
    path = files.require_finished(user_path(given)) / PARAMETERS_FILE
    file_size(path, _MAX_BYTES)
    try:
        saved = dict(json.loads(path.read_bytes()))
        if (version := saved.pop("version")) != VERSION:
            raise ValueError(f"its format is {version!r}, and this couriergym reads {VERSION}")
        for name, kind in ("speeds", Speeds), ("preparation", Preparation):
            saved[name] = None if saved.get(name) is None else kind(**saved[name])
        return Calibration(**saved)
    except _DAMAGE as error:
        raise _damaged(path, error) from None


def open_sample(folder: files.PathLike) -> Day:
    path = files.require_finished(user_path(folder)) / SAMPLE_FILE
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            about = json.loads(str(arrays["about"]))
            restaurants, orders, shifts = [
                kind(**{f.name: arrays[f"{table}.{f.name}"] for f in dataclasses.fields(kind)})
                for table, kind in _TABLES.items()
            ]
        origin = about["origin"] and tuple(map(float, about["origin"]))
        return sample_day(Terms(**about["terms"]), restaurants, orders, shifts, origin)
    except _DAMAGE as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> InputError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
    return InputError(f"{path} cannot be used: {cause}. Calibrate again.")
