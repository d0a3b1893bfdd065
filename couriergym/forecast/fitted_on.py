"""What a forecast remembers of its log, to recognise the days and places that it has seen."""

from collections.abc import Sequence

import numpy as np

from couriergym.forecast.logs.log import Log
from couriergym.forecast.splits import from_quietest_hour
from couriergym.world.day_identity import Identity, day_identity
from couriergym.world.streets import Floats, LatLon, project, unproject


def days_of(log: Log) -> Identity:
    return day_identity(from_quietest_hour(log["placed_at"] if log.at is None else log.at))


def unused_note(log: Log) -> list[str]:
    return [f"Not used: {', '.join(log.unused_headings)}."] if log.unused_headings else []


def on_fitted_plane(xy: Floats, origin: LatLon | None, fitted: Sequence[float] | None) -> Floats:
    """A day's places in the metres of the fitted log; NaN if only one of the two had degrees."""
    if origin is None or fitted is None:
        return xy if origin is None and fitted is None else np.full(xy.shape, np.nan)
    return project(*unproject(xy, origin), (fitted[0], fitted[1]))


def is_placed(xy: Floats) -> np.ndarray:
    return np.asarray(np.isfinite(xy).all(axis=1))
