"""The groups that orders are averaged in. An order's groups depend on no other order."""

import numpy as np

from couriergym.forecast.eta.orders import OWN, Orders, column
from couriergym.forecast.rolling import NO_GROUP
from couriergym.world.day import Indices
from couriergym.world.streets import Floats

# Each band is 1.41 times as long as the last, which suits kilometres, miles and metres alike.
_BANDS_PER_DOUBLING, _SHORTEST_BAND, _BANDS = 2, 2.0**-4, 48
_AREA_METRES, _DISTRICT_METRES, _CELLS = 1_000, 3_000, 4_000


def band_of(distance: Floats) -> Floats:
    doublings = np.log2(np.maximum(distance, _SHORTEST_BAND) / _SHORTEST_BAND)
    return np.minimum(np.floor(doublings * _BANDS_PER_DOUBLING + 1e-9), _BANDS - 1)


def band_start(band: Floats) -> Floats:
    return _SHORTEST_BAND * 2 ** (band / _BANDS_PER_DOUBLING)


def groups_of(orders: Orders, own_texts: list[str]) -> dict[str, Indices]:
    """Each order's group under each grouping, or `NO_GROUP`."""

    def cell(owner: str, metres: float) -> Floats:
        east, north = (column(orders, f"{owner}_{axis}") // metres % _CELLS for axis in "xy")
        return east * _CELLS + north

    restaurant, hour = column(orders, "restaurant_id"), np.floor(column(orders, "hour"))
    band = band_of(column(orders, "distance"))
    groups = {
        "all": np.zeros(len(hour)),
        "restaurant": restaurant,
        "hour": hour,
        "band": band,
        "restaurant_hour": restaurant * 24 + hour,
        "restaurant_band": restaurant * _BANDS + band,
        "item_type": column(orders, "item_type"),
        "area": column(orders, "area"),
        "customer_cell": cell("customer", _AREA_METRES),
        "restaurant_cell": cell("restaurant", _DISTRICT_METRES),
        **{OWN + heading: column(orders, OWN + heading) for heading in own_texts},
    }
    numbers = np.array(list(groups.values()))
    whole = np.where(np.isnan(numbers), NO_GROUP, numbers % NO_GROUP).astype(np.int64)
    return dict(zip(groups, whole, strict=True))
