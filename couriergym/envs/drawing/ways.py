"""The lines that couriers follow: along a grid, through streets, or straight across the plane."""

from typing import NamedTuple

import numpy as np

from couriergym.world.city import NONE, CityKind, Network
from couriergym.world.compiled import Array
from couriergym.world.streets import StreetMap, select_shapes


class Ways(NamedTuple):
    network: Network
    xy: Array  # of every place
    streets: StreetMap | None

    def between(self, origins: Array, targets: Array) -> list[Array]:
        """The points of a shortest path for each pair of places."""
        starts, ends = self.xy[origins], self.xy[targets]
        if self.streets is None:
            corners = np.stack([starts[:, 0], ends[:, 1]], axis=1)  # the rule goes north first
            on_grid = self.network.kind == CityKind.GRID
            return list(np.stack([starts, corners, ends] if on_grid else [starts, ends], axis=1))
        hops = self._hops(origins, targets)
        taken = hops != NONE
        shapes = self.streets.shape_xy, self.streets.shape_offsets
        points, offsets = select_shapes(*shapes, hops[taken])
        paths = np.split(points, offsets[taken.sum(axis=1).cumsum()])[:-1]
        return [path if len(path) else end[None] for path, end in zip(paths, ends, strict=True)]

    def along(self, edge: int) -> Array:
        if self.streets is not None:
            return self.streets.shape(edge)
        step = self.network.edges[edge]
        head = self.xy[step["head"]]
        return np.array([head - (step["east"], step["north"]), head])

    def _hops(self, origins: Array, targets: Array) -> Array:
        """The edges of each path [paths, longest], padded with NONE."""
        places, edges, times = self.network.places, self.network.edges, self.network.times
        here, sites, hops = np.array(origins), places["site"][targets], []
        while len(moving := np.flatnonzero(here != targets)):
            first, count = (
                places[name][here[moving], None] for name in ("first_edge", "num_edges")
            )
            exits = first + np.minimum(np.arange(count.max()), count - 1)
            via = edges["time"][exits] + times[sites[moving, None], edges["head"][exits]]
            hops.append(np.full(len(here), NONE))
            hops[-1][moving] = best = exits[np.arange(len(moving)), via.argmin(axis=1)]
            here[moving] = edges["head"][best]
        return np.array(hops, np.int64).reshape(len(hops), len(here)).T


def rest_of(path: Array, share: float) -> Array:
    """What lies ahead after `share` of a path's length, starting with the point reached."""
    if share >= 1:
        return path[-1:]
    steps = path[1:] - path[:-1]
    lengths = np.hypot(steps[:, 0], steps[:, 1])
    ends, reached = lengths.cumsum(), max(share, 0) * lengths.sum()
    leg = ends.searchsorted(reached, side="right")
    if leg == len(steps):
        return path[-1:]
    rest = path[leg:].copy()
    rest[0] = path[leg + 1] - steps[leg] * (ends[leg] - reached) / lengths[leg]
    return rest
