"""TensorBoard event files."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class Board:
    """One run in TensorBoard. Use it in a `with` block."""

    def __init__(self, folder: Path) -> None:
        self._writer = EventFileWriter(str(folder), flush_secs=5)

    def scalars(
        self, group: str, values: Mapping[str, float], step: int, when: float | None = None
    ) -> None:
        points = [
            Summary.Value(tag=f"{group}/{name}", simple_value=value)
            for name, value in values.items()
            if not math.isnan(value)
        ]
        self._writer.add_event(
            Event(wall_time=when or time.time(), step=step, summary=Summary(value=points))
        )

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.close()
