"""What a courier's observations are made from, besides the world, and their bounds."""

from typing import NamedTuple

import numpy as np

from couriergym.world.compiled import Array, record

CAP = 8.0
SHARE, SIGNED, CAPPED = (0.0, 1.0), (-1.0, 1.0), (0.0, CAP)

PLACE_FEATURES = record(x=np.float32, y=np.float32, time_to_restaurants=np.float32, zone=np.int32)
ZONE = record(demand=np.float32, idle=np.int32, waiting=np.int32)


class ObservationContext(NamedTuple):
    places: Array  # PLACE_FEATURES[places]
    zones: Array  # ZONE[zones], counted anew for each world; empty for a lone courier
    per_unit: float  # from clock units to multiples of m ticks
    scale: float  # m
