"""The points along fastest paths, for pictures."""

import functools
import itertools
import threading

import numpy as np

from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.street_times.search import OUT, Graph, graph_of, search
from couriergym.world.streets import StreetMap, select_shapes

_PATHS_KEPT = 20_000  # for each map: one frame's paths are mostly those of the last


def street_paths(streets: StreetMap, origins: Array, targets: Array) -> list[Array]:
    """The points of the fastest path for each pair of junctions; one point if they are the same."""
    finder = _finder(streets)
    pairs = list(zip(np.asarray(origins).tolist(), np.asarray(targets).tolist(), strict=True))
    paths = [finder.edges(*pair) for pair in pairs]
    edges = np.concatenate([np.zeros(0, np.int64), *paths])
    points, offsets = select_shapes(streets.shape_xy, streets.shape_offsets, edges)
    cuts = itertools.pairwise(offsets[np.cumsum([0, *map(len, paths)])].tolist())
    return [
        points[start:end] if start < end else streets.xy[target : target + 1]
        for (start, end), (_, target) in zip(cuts, pairs, strict=True)
    ]


class _PathFinder:
    def __init__(self, streets: StreetMap) -> None:
        self._request = np.zeros(3, np.int64)  # the search's number, its origin and its target
        self._backwards = np.zeros(streets.num_junctions, np.int64)
        self._walk = bind(_walk, graph_of(streets), self._request, self._backwards)
        self._lock = threading.Lock()
        self.edges = functools.lru_cache(_PATHS_KEPT)(self._find)

    def _find(self, origin: int, target: int) -> Array:
        with self._lock:
            self._request[:] = self._request[0] + 1, origin, target
            return self._backwards[: self._walk()][::-1].copy()


_finder = functools.lru_cache(3)(_PathFinder)  # a mixed fleet draws on a map for each kind of road


@kernel
def _walk(graph: Graph, request: Array, backwards: Array) -> int:
    """List a path's edges from its end. Returns how many there are."""
    number, origin, here = request[0], request[1], request[2]
    graph.visits[here].wanted_in = number
    search(graph, number, origin, 1)
    count = 0
    while here != origin:
        previous = graph.visits[here].previous
        edge = graph.lists[previous, OUT].first
        while graph.arcs[edge].junction != here:
            edge += 1
        backwards[count] = edge
        here, count = previous, count + 1
    return count
