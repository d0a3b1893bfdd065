"""A run folder: what was trained, how, and the weights. Reading one runs no code."""

import csv
import dataclasses
import hashlib
import importlib.metadata
import json
import os
import platform
import shlex
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from couriergym.agents.models import Model
from couriergym.data.files import PathLike, whole_file, write_csv
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_number
from couriergym.paths import user_path

FORMAT = 1
RECORD, WEIGHTS, CURVE, EVENTS = "run.json", "weights.npz", "curve.csv", "tensorboard"
_LIBRARIES = ("couriergym", "gymnasium", "numba", "numpy", "torch")
DAMAGE: tuple[type[Exception], ...] = (
    *(OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, MemoryError),
    *(IndexError, AttributeError, OverflowError, csv.Error),
    *(zipfile.BadZipFile, zlib.error, SyntaxError, tokenize.TokenError),  # from reading an .npz
)

Curve = list[dict[str, float]]  # step, seconds, and each mean score on validation episodes


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    record: dict[str, Any]  # the contents of run.json

    def __fspath__(self) -> str:
        return str(self.folder)

    @classmethod
    def create(cls, folder: Path, **facts: Any) -> "Run":
        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        versions["python"] = platform.python_version()
        run = cls(folder, {"format": FORMAT, **plain(facts), "versions": versions})
        run._write_record()
        return run

    @classmethod
    def open(cls, folder: PathLike) -> "Run":
        path = user_path(folder)
        if not (path / RECORD).is_file():
            raise InputError(f"{path} is not a run folder: it has no {RECORD}")
        try:
            record = json.loads((path / RECORD).read_bytes())
            version = record["format"]
        except DAMAGE as error:
            raise InputError(f"{path / RECORD} is damaged: {error!r}") from None
        if version != FORMAT:
            raise InputError(
                f"{path} has run format {version!r}, and this couriergym reads {FORMAT}; upgrade it"
            )
        if "model" in record and not isinstance(record.get("steps"), int):
            raise InputError(f"{path / RECORD} is damaged: it has no count of steps")
        return cls(path, record)

    @property
    def is_finished(self) -> bool:
        return "model" in self.record

    def trained_on(self, task: Task) -> bool:
        return self.record.get("task") == task.fingerprint

    @property
    def resume_hint(self) -> str:
        return f"To continue: couriergym train --resume {shlex.quote(str(self.folder))}"

    def save_curve(self, curve: Curve) -> None:
        write_csv(self.folder / CURVE, curve)

    def finish(self, model: Model, **facts: Any) -> None:
        with whole_file(self.folder / WEIGHTS, "wb") as file:
            np.savez_compressed(file, allow_pickle=False, **model.weights)
        self.record.pop("started_in", None)  # only resuming needs it, and runs get shared
        self.record.update(plain(facts), model=model.description)
        self._write_record()

    def policy(self) -> Policy:
        if not self.is_finished:
            raise InputError(
                f"{self.folder} has no weights: its training did not finish. {self.resume_hint}"
            )
        try:
            with np.load(self.folder / WEIGHTS, allow_pickle=False) as stored:
                weights = dict(stored)
            if not all(np.isfinite(array).all() for array in weights.values()):
                raise ValueError("they are not all finite, so training must have diverged")
            return Model(self.record["model"], weights).policy()
        except DAMAGE as error:
            reason = " ".join(str(error).split())
            raise InputError(f"{self.folder}: cannot load its {WEIGHTS}: {reason}") from None

    def curve(self) -> Curve:
        """Empty if the folder has none: the record and the weights are enough to play."""
        try:
            with (self.folder / CURVE).open(encoding="utf-8-sig", newline="") as file:
                return read_curve(csv.DictReader(file))
        except FileNotFoundError:
            return []
        except DAMAGE as error:
            raise InputError(
                f"{self.folder / CURVE} is damaged: {error!r:.200}. Remove it to go on without"
            ) from None

    def _write_record(self) -> None:
        with whole_file(self.folder / RECORD) as file:
            json.dump(self.record, file, indent=2)


def trial_name(folder: Path) -> str:
    """Tells a folder's row in TensorBoard from any other's, without saying where the folder is."""
    path = folder.resolve()
    return f"{path.name} ({hashlib.sha256(os.fsencode(path)).hexdigest()[:6]})"


def read_curve(rows: Iterable[Mapping[str, Any]]) -> Curve:
    """From stored cells, in which a score may be blank. Raises one of `DAMAGE` if it is none."""
    curve = [
        {name: float("nan" if cell == "" else cell) for name, cell in row.items()} for row in rows
    ]
    for point in curve:
        check_number("return", point["return"])
        for name in "step", "seconds":
            check_number(name, point[name], 0, 1 << 62)
    return sorted(curve, key=lambda point: (point["step"], point["seconds"]))


def survives_json(value: Any) -> bool:
    """Whether `plain(value)` means the same as `value` when it is used as a setting."""
    if isinstance(value, Mapping) and not hasattr(value, "edges"):
        return all(isinstance(key, str) and survives_json(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(survives_json, value))
    return value is None or isinstance(
        value, str | int | float | os.PathLike | np.ndarray | np.generic
    )


def plain(value: Any) -> Any:
    """`value` in JSON's types. What has no such form, like a graph, is named by its type."""
    if isinstance(value, Mapping) and not hasattr(value, "edges"):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"
