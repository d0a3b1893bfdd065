"""state.json: what a saved snapshot holds beside its two tables and its terms."""

from __future__ import annotations

import dataclasses
import datetime
import json
from pathlib import Path
from typing import Any

from couriergym.data.user_files import file_size
from couriergym.errors import InputError, check_choice, check_flag, check_mapping, check_number
from couriergym.world.day import DAY, MAX_ORDERS, MAX_SECONDS, MINUTE

VERSION = 1
STATE_FILE = "state.json"
SETTINGS = ("tick_seconds", "tip_scale", "traffic", "vehicles", "max_speed_kmh")
_MAX_BYTES = 1 << 20


@dataclasses.dataclass(frozen=True)
class SavedFacts:
    at: float  # minutes, like every time in the tables
    start: str | None  # minute 0, as far as it is known
    midnight: float  # the seconds since then
    origin: tuple[float, float] | None  # the latitude and longitude of x = y = 0
    ground: str  # "plane", "grid" or "streets"
    map_name: str | None
    map_digest: str | None
    settings: dict[str, Any]
    # What the rest of the day has left in the platform, in its own units:
    top_speeds: dict[str, float]  # by vehicle
    typical_vehicle: str
    typical_speed: float
    first_order: int
    open_weight: float
    moves_left: int
    is_first_plan: bool

    def __post_init__(self) -> None:
        check_number("at", self.at, 0, MAX_SECONDS / MINUTE)
        check_number("midnight", self.midnight, 0, DAY)
        check_choice("ground", self.ground, ("plane", "grid", "streets"))
        for name in check_mapping("settings", self.settings):
            check_choice("saved setting", name, SETTINGS)
        if isinstance(self.settings.get("traffic"), str):
            raise InputError("traffic must be its factors")
        for speed in check_mapping("top_speeds", self.top_speeds).values():
            check_number("a top speed", speed, 0, 1e9)
        check_choice("typical_vehicle", self.typical_vehicle, self.top_speeds)
        check_number("typical_speed", self.typical_speed, 1e-3, 1e9)
        check_number("first_order", self.first_order, 0, MAX_ORDERS, whole=True)
        check_number("open_weight", self.open_weight, -1)
        check_number("moves_left", self.moves_left, 0, 1 << 62, whole=True)
        check_flag("is_first_plan", self.is_first_plan)
        if self.origin is not None:
            lat, lon = self.origin
            origin = check_number("origin", lat, -90, 90), check_number("origin", lon, -360, 360)
            object.__setattr__(self, "origin", origin)
        self.start_time()

    def start_time(self) -> datetime.datetime | datetime.time | None:
        if self.start is None:
            return None
        return (datetime.datetime if "T" in self.start else datetime.time).fromisoformat(self.start)

    def as_file(self) -> bytes:
        return json.dumps({"version": VERSION, **vars(self)}, indent=2).encode() + b"\n"


def read_facts(folder: Path) -> SavedFacts | None:
    """None if the folder is no saved snapshot."""
    if not (path := folder / STATE_FILE).exists():
        return None
    file_size(path, _MAX_BYTES)
    try:
        saved = dict(json.loads(path.read_bytes()))
        if (version := saved.pop("version")) != VERSION:
            raise ValueError(f"its version is {version!r}, and this couriergym reads {VERSION}")
        return SavedFacts(**saved)
    except (OSError, ValueError, TypeError, KeyError, RecursionError, InputError) as error:
        raise InputError(f"{path} is not that of a saved snapshot: {error}") from None
