"""A run's checkpoint: plain arrays in one file, which is replaced whole and checked when read."""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from couriergym.agents.learner import Learner, LearnerState
from couriergym.data import files
from couriergym.errors import InputError, check_number
from couriergym.experiments.runs import DAMAGE, Run
from couriergym.world.compiled import Array

FORMAT = 2
CHECKPOINT = "checkpoint.npz"
LEAST_SECONDS = 5.0
SECONDS_PER_SECOND_SAVING = 30
_ASSUMED_BYTES_PER_SECOND = 200e6  # until a save has been timed
_BELONGS_TO = ("agent", "env", "task", "seed", "budget", "options")

Progress = TypeVar("Progress")


def check_interval(every: Any) -> float | None:
    return None if every is None else check_number("checkpoint_every", every, 0)


class Checkpoints:
    """Saves `every` so many seconds or, by default, as often as costs next to nothing."""

    def __init__(self, run: Run, learner: Learner, every: float | None) -> None:
        self._path, self._learner, self._every = run.folder / CHECKPOINT, learner, every
        self._owner = {name: run.record[name] for name in _BELONGS_TO}
        self._saved_at, self._wait = perf_counter(), LEAST_SECONDS if every is None else every
        self._bytes_per_second = _ASSUMED_BYTES_PER_SECOND

    def is_due(self) -> bool:
        waited = perf_counter() - self._saved_at
        if waited >= self._wait and self._every is None:  # a replay grows, and the cost with it
            cost = _size(self._learner.state().arrays) / self._bytes_per_second
            self._wait = max(LEAST_SECONDS, SECONDS_PER_SECOND_SAVING * cost)
        return waited >= self._wait

    def save(self, progress: dict[str, Any]) -> None:
        """`progress` is the training loop's own state, as JSON."""
        began, state = perf_counter(), self._learner.state()
        header = {"owner": self._owner, "learner": state.numbers, "progress": progress}
        arrays = {"header": _as_array(json.dumps(header).encode()), **state.arrays}
        arrays |= {"digest": _digest(arrays), "format": np.array(FORMAT)}
        try:
            with files.whole_file(self._path, "wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
        except OSError as error:  # the weights are far smaller, so the run may yet finish
            logging.getLogger("couriergym").warning("Cannot write %s: %s", self._path, error)
        self._saved_at = perf_counter()
        self._bytes_per_second = _size(arrays) / (self._saved_at - began)

    def restore(self, read: Callable[[Any], Progress]) -> Progress | None:
        """Put the learner back where it was saved, if it was, and `read` that `progress`."""
        if not self._path.exists():
            return None
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            if (version := arrays.pop("format").item()) != FORMAT:
                raise ValueError(f"it has format {version!r}, and this couriergym reads {FORMAT}")
            if not np.array_equal(arrays.pop("digest"), _digest(arrays)):
                raise ValueError("it is damaged")
            header = json.loads(arrays.pop("header").tobytes())
            if header["owner"] != self._owner:
                raise ValueError("it belongs to another run, or run.json was changed")
            self._learner.restore(LearnerState(header["learner"], arrays))
            return read(header["progress"])
        except DAMAGE as error:
            raise InputError(
                f"cannot use {self._path}: {error}. Remove it to train again from the start"
            ) from None


def _digest(arrays: Mapping[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.shape} {array.dtype.descr}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return _as_array(digest.digest())


def _as_array(content: bytes) -> Array:
    return np.frombuffer(content, np.uint8)


def _size(arrays: Mapping[str, Array]) -> int:
    return sum(array.nbytes for array in arrays.values())
