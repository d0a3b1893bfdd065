"""Street maps, from OpenStreetMap files, graphs and edge lists."""

from couriergym.data.street_maps.opening import open_streets

__all__ = ["open_streets"]
