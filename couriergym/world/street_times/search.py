"""Dijkstra's search, on a graph whose arcs can change."""

from typing import NamedTuple

import numpy as np

from couriergym.errors import InputError
from couriergym.world.compiled import Array, compiled, inlined, record
from couriergym.world.street_times.queries import FAR, LENGTH_BITS, UNITS_PER_SECOND
from couriergym.world.streets import StreetMap

OUT, IN = 0, 1
NOBODY = -1
MAX_TRIP_SECONDS = 100 * 86_400  # with the next, an ample margin within a cost's bits
MAX_TRIP_METRES = 20_000_000

ARC = record(cost="i8", junction="i4", edges="i4")  # its other end; how many edges it stands for
ARC_LIST = record(first="i8", count="i4", room="i4")
VISIT = record(cost="i8", previous="i4", reached_in="i4", wanted_in="i4")  # in: a search's number
QUEUED = record(key="i8", item="i8")


class Graph(NamedTuple):
    lists: Array  # ARC_LIST [junctions, 2]: those that leave (OUT) and those that arrive (IN)
    arcs: Array  # ARC
    visits: Array  # VISIT [junctions]
    heap: Array  # QUEUED


def edge_times(streets: StreetMap) -> Array:
    """Each edge's time in whole units, and never none."""
    return np.maximum(1, np.rint(streets.seconds * UNITS_PER_SECOND)).astype(np.int64)


def graph_of(streets: StreetMap, spare_arcs: int = 0) -> Graph:
    """An edge's number is also that of its OUT arc."""
    _check_longest_trip(streets)
    junctions, edges = streets.num_junctions, streets.num_edges
    costs = (edge_times(streets) << LENGTH_BITS) + np.rint(streets.metres * 100).astype(np.int64)
    lists, arcs = np.zeros((junctions, 2), ARC_LIST), np.zeros(2 * edges + spare_arcs, ARC)
    for side, near, far in (OUT, streets.tail, streets.head), (IN, streets.head, streets.tail):
        order, counts = np.argsort(near, kind="stable"), np.bincount(near, minlength=junctions)
        lists["first"][:, side] = side * edges + np.cumsum(counts) - counts
        lists["count"][:, side] = lists["room"][:, side] = counts
        part = arcs[side * edges :][:edges]
        part["cost"], part["junction"], part["edges"] = costs[order], far[order], 1
    return Graph(lists, arcs, np.zeros(junctions, VISIT), np.zeros(len(arcs), QUEUED))


def _check_longest_trip(streets: StreetMap) -> None:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    for weights, most in (streets.seconds, MAX_TRIP_SECONDS), (streets.metres, MAX_TRIP_METRES):
        if weights.sum() > most:
            links = csr_array((weights, (streets.tail, streets.head)))
            if dijkstra(links, indices=0).max() + dijkstra(links.T, indices=0).max() > most:
                raise InputError(
                    f"{streets.name}: some trips take months or go round the Earth; "
                    "check its lengths and speeds"
                )


@compiled
def search(graph: Graph, number: int, source: int, wanted: int) -> None:
    """Search until `wanted` junctions that are marked with `number` are settled.

    Each search of a graph needs a positive `number` of its own.
    """
    size = start(graph, number, source)
    while size:
        cost, junction = graph.heap[0].key, graph.heap[0].item
        size = pop(graph.heap, size)
        if cost == graph.visits[junction].cost:
            wanted -= graph.visits[junction].wanted_in == number
            if wanted == 0:
                return
            size = relax(graph, number, junction, size, FAR)


@inlined
def start(graph: Graph, number: int, source: int) -> int:
    """Returns the heap's size."""
    visit = graph.visits[source]
    visit.cost, visit.previous, visit.reached_in = 0, NOBODY, number
    return push(graph.heap, 0, 0, source)


@inlined
def relax(graph: Graph, number: int, junction: int, size: int, limit: int) -> int:
    """Follow a settled junction's arcs, and queue those within `limit`. Returns the heap's size."""
    leaving, cost = graph.lists[junction, OUT], graph.visits[junction].cost
    # Unsigned indices spare numba's test for negative ones.
    for index in range(np.uint64(leaving.first), np.uint64(leaving.first + leaving.count)):
        arc = graph.arcs[index]
        total, visit = cost + arc.cost, graph.visits[np.uint32(arc.junction)]
        if visit.reached_in != number or total < visit.cost:
            visit.cost, visit.previous, visit.reached_in = total, junction, number
            if total <= limit:
                size = push(graph.heap, size, total, arc.junction)
    return size


@inlined
def found_cost(graph: Graph, number: int, junction: int) -> int:
    visit = graph.visits[junction]
    return int(visit.cost) if visit.reached_in == number else FAR


@inlined
def push(heap: Array, size: int, key: int, item: int) -> int:
    """Add to a binary heap with the least key first. Returns its new size."""
    slot = size
    while slot > 0 and heap[(slot - 1) >> 1].key > key:
        heap[slot] = heap[(slot - 1) >> 1]
        slot = (slot - 1) >> 1
    heap[slot].key, heap[slot].item = key, item
    return size + 1


@inlined
def pop(heap: Array, size: int) -> int:
    """Remove a heap's first entry. Returns its new size."""
    size -= 1
    slot, child = 0, 1
    while child < size:
        child += heap[child + 1].key < heap[child].key
        if heap[child].key >= heap[size].key:
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = heap[size]
    return size
