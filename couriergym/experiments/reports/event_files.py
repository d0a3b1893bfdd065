"""TensorBoard event files."""

import io
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from couriergym.experiments.reports.flat_settings import flat_settings


class Board:
    """One run in TensorBoard. Use it in a `with` block."""

    def __init__(self, folder: Path) -> None:
        # TensorBoard's EventFileWriter, which PyTorch's wraps, would put this machine's name in
        # every run's files, and its thread prints a traceback when the disk is full.
        folder.mkdir(parents=True, exist_ok=True)
        name = f"events.out.tfevents.{time.time():.6f}"
        self._writer = RecordWriter((folder / name).open("xb"))
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def start_over(self) -> None:
        """Have a TensorBoard that is already running forget what it has read of this run."""
        self._write(Event(wall_time=time.time(), session_log=SessionLog(status=SessionLog.START)))

    def scalars(
        self, group: str, values: Mapping[str, float], step: int, when: float | None = None
    ) -> None:
        points = [
            Summary.Value(tag=f"{group}/{name}", simple_value=value)
            for name, value in values.items()
            if not math.isnan(value)
        ]
        self._add(Summary(value=points), step, when)

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        """A PNG or a GIF."""
        width, height = Image.open(io.BytesIO(encoded)).size
        image = Summary.Image(width=width, height=height, encoded_image_string=encoded)
        self._add(Summary(value=[Summary.Value(tag=tag, image=image)]), step)

    def settings(self, name: str, values: Mapping[str, Any]) -> None:
        """This run's row in the HParams tab, whose scores are the last of its scalars.

        TensorBoard averages the runs that share a `name` into one row.
        """
        flat = {key: _unicode(value) for key, value in flat_settings(values).items()}
        self._add(hparams_pb(flat, trial_id=_unicode(name)), 0)

    def _add(self, summary: Summary, step: int, when: float | None = None) -> None:
        self._write(Event(wall_time=when or time.time(), step=step, summary=summary))

    def _write(self, event: Event) -> None:
        self._writer.write(event.SerializeToString())
        self._writer.flush()

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.close()


def _unicode(value: Any) -> Any:
    """A path may hold bytes that are no text, which protobuf refuses."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
