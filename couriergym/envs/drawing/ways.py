"""The lines that couriers follow: along a grid, through streets, or straight across the plane."""

import itertools
from typing import NamedTuple

import numpy as np

from couriergym.world.city import CityKind, Network, travel_time
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.streets import StreetMap, select_shapes

_USUAL_EDGES = 100  # in a path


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
        edges, counts = self._edges(origins, targets)
        points, offsets = select_shapes(self.streets.shape_xy, self.streets.shape_offsets, edges)
        cuts = itertools.pairwise([0, *offsets[counts].tolist()])
        return [points[a:b] if a < b else ends[n : n + 1] for n, (a, b) in enumerate(cuts)]

    def along(self, edge: int) -> Array:
        if self.streets is not None:
            return self.streets.shape(edge)
        step = self.network.edges[edge]
        head = self.xy[step["head"]]
        return np.array([head - (step["east"], step["north"]), head])

    def _edges(self, origins: Array, targets: Array) -> tuple[Array, Array]:
        """The edges of every path in a row, and how many there are by the end of each."""
        pairs = np.stack([origins, targets], axis=1).astype(np.int64)
        edges, counts = (
            np.empty(_USUAL_EDGES * len(pairs), np.int64),
            np.zeros(len(pairs), np.int64),
        )
        while (total := bind(_walk, self.network, pairs, edges, counts)()) > len(edges):
            edges = np.empty(total, np.int64)
        return edges[:total], counts


@kernel
def _walk(network: Network, pairs: Array, taken: Array, counts: Array) -> int:
    """Returns how many edges there are, and lists as many as `taken` has room for."""
    count = 0
    for index in range(len(pairs)):
        here, target = pairs[index, 0], pairs[index, 1]
        while here != target:
            place, best, least = network.places[here], 0, 1 << 62
            for edge in range(place.first_edge, place.first_edge + place.num_edges):
                leg = network.edges[edge]
                time = leg.time + travel_time(network, leg.head, target)
                if time < least:
                    best, least = edge, time
            if count < len(taken):
                taken[count] = best
            here, count = network.edges[best].head, count + 1
        counts[index] = count
    return count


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
