"""A contraction hierarchy (Geisberger, Sanders, Schultes and Delling, 2008).

Junctions are taken out one by one, the least important first, and shortcuts keep the costs
between the rest as they were. The arcs that a junction had at that moment all lead upward.
"""

import numpy as np

from couriergym.world.compiled import Array, bind, compiled, inlined, kernel, record
from couriergym.world.street_times.queries import FAR
from couriergym.world.street_times.search import (
    IN,
    OUT,
    QUEUED,
    Graph,
    found_cost,
    graph_of,
    pop,
    push,
    relax,
    start,
)
from couriergym.world.streets import StreetMap

_SHORTCUT = record(cost="i8", tail="i4", head="i4", edges="i4")
_COUNTS = record(arcs="i8", searches="i8", shortcuts="i8")
_SPARE_ARCS_PER_EDGE = 12
_FULL = -1
_DEPTH_WEIGHT = 300  # spreads the work over the map, which keeps labels short
_SLACK = 600  # a junction is judged again when its turn comes, and waits if it has grown by more


def contract(streets: StreetMap) -> tuple[Graph, Array]:
    """The graph of upward arcs, and the junctions from the most important to the least."""
    junctions, spare = streets.num_junctions, _SPARE_ARCS_PER_EDGE * streets.num_edges
    while True:
        graph, ranked = graph_of(streets, spare), np.zeros(junctions, np.int32)
        counts = np.zeros(1, _COUNTS)
        counts["arcs"] = 2 * streets.num_edges
        queue, targets = np.zeros((2, junctions), QUEUED)
        depths, shortcuts = np.zeros(junctions, np.int64), np.zeros(spare, _SHORTCUT)
        if bind(_contract, graph, ranked, queue, depths, shortcuts, targets, counts)():
            return graph, ranked
        spare *= 4


@kernel
def _contract(
    graph: Graph,
    ranked: Array,
    queue: Array,
    depths: Array,
    shortcuts: Array,
    targets: Array,
    counts: Array,
) -> bool:
    """Returns whether there was room for the shortcuts."""
    size = 0
    for junction in range(len(ranked)):
        size = push(queue, size, 0, junction)
    while size:
        junction = queue[0].item
        size = pop(queue, size)
        growth = _find_shortcuts(graph, junction, shortcuts, targets, counts)
        if growth == _FULL:
            return False
        importance = growth + _DEPTH_WEIGHT * depths[junction]
        if size and importance > queue[0].key + _SLACK:
            size = push(queue, size, importance, junction)
            continue
        ranked[size] = junction
        _detach(graph, junction, depths)
        for index in range(counts[0].shortcuts):
            for side in range(2):
                if not _add_arc(graph, shortcuts, index, side, counts):
                    return False
    return True


@compiled
def _find_shortcuts(
    graph: Graph, junction: int, shortcuts: Array, targets: Array, counts: Array
) -> int:
    """List what taking `junction` out would need. Returns added over removed arcs, per mille."""
    arriving, leaving = graph.lists[junction, IN], graph.lists[junction, OUT]
    if arriving.count * leaving.count > len(shortcuts):
        return _FULL
    _list_targets(graph, junction, targets)
    added = added_edges = removed_edges = 0
    for out in range(leaving.first, leaving.first + leaving.count):
        removed_edges += graph.arcs[out].edges
    for back in range(arriving.first, arriving.first + arriving.count):
        first = graph.arcs[back]
        removed_edges += first.edges
        counts[0].searches += 1
        number = counts[0].searches
        _search_around(graph, number, junction, back, targets)
        for out in range(leaving.first, leaving.first + leaving.count):
            second = graph.arcs[out]
            if found_cost(graph, number, second.junction) > first.cost + second.cost:
                new = shortcuts[added]
                new.tail, new.head = first.junction, second.junction
                new.cost, new.edges = first.cost + second.cost, first.edges + second.edges
                added, added_edges = added + 1, added_edges + new.edges
    counts[0].shortcuts = added
    removed = arriving.count + leaving.count
    return int(1000 * (added / max(removed, 1) + added_edges / max(removed_edges, 1)))


@inlined
def _list_targets(graph: Graph, junction: int, targets: Array) -> None:
    """The arcs that leave `junction`, those that need the widest search first.

    A key is the arc's cost less that of the cheapest other last step to its head.
    """
    leaving, size = graph.lists[junction, OUT], 0
    for out in range(leaving.first, leaving.first + leaving.count):
        arriving, last_step = graph.lists[graph.arcs[out].junction, IN], FAR
        for index in range(arriving.first, arriving.first + arriving.count):
            if graph.arcs[index].junction != junction:
                last_step = min(last_step, graph.arcs[index].cost)
        size = push(graph.heap, size, last_step - graph.arcs[out].cost, out)
    for position in range(size):
        targets[position].key, targets[position].item = -graph.heap[0].key, graph.heap[0].item
        size = pop(graph.heap, size)


@inlined
def _search_around(graph: Graph, number: int, junction: int, back: int, targets: Array) -> None:
    """From the tail of the arc `back`, until each target has a way round `junction` or cannot."""
    first, avoided = graph.arcs[back], graph.visits[junction]
    avoided.cost, avoided.reached_in = 0, number  # so that no arc improves on it
    size = start(graph, number, first.junction)
    for position in range(graph.lists[junction, OUT].count):
        second, limit = graph.arcs[targets[position].item], first.cost + targets[position].key
        while size and graph.heap[0].key <= limit:
            if found_cost(graph, number, second.junction) <= first.cost + second.cost:
                break
            cost, nearest = graph.heap[0].key, graph.heap[0].item
            size = pop(graph.heap, size)
            if cost == graph.visits[nearest].cost:
                size = relax(graph, number, nearest, size, limit)


@inlined
def _detach(graph: Graph, junction: int, depths: Array) -> None:
    """Remove `junction` from its neighbours' lists. Its own stay as they are."""
    for side in range(2):
        own = graph.lists[junction, side]
        for index in range(own.first, own.first + own.count):
            neighbour = graph.arcs[index].junction
            depths[neighbour] = max(depths[neighbour], depths[junction] + 1)
            theirs = graph.lists[neighbour, 1 - side]
            slot = _slot_of(graph, neighbour, 1 - side, junction)
            theirs.count -= 1
            graph.arcs[slot] = graph.arcs[theirs.first + theirs.count]


@inlined
def _slot_of(graph: Graph, junction: int, side: int, other: int) -> int:
    """Where a list has its arc to `other`, or else its end."""
    own = graph.lists[junction, side]
    slot = own.first
    while slot < own.first + own.count and graph.arcs[slot].junction != other:
        slot += 1
    return int(slot)


@inlined
def _add_arc(graph: Graph, shortcuts: Array, index: int, side: int, counts: Array) -> bool:
    """Enter a shortcut at one end, in place of any slower arc. Returns whether there was room."""
    new = shortcuts[index]
    junction, other = (new.tail, new.head) if side == OUT else (new.head, new.tail)
    own = graph.lists[junction, side]
    position = _slot_of(graph, junction, side, other) - own.first
    if position == own.room:
        first = counts[0].arcs
        own.room = 2 * own.room + 2
        counts[0].arcs += own.room
        if counts[0].arcs > len(graph.arcs):
            return False
        for moved in range(own.count):
            graph.arcs[first + moved] = graph.arcs[own.first + moved]
        own.first = first
    own.count = max(own.count, position + 1)
    arc = graph.arcs[own.first + position]
    arc.cost, arc.junction, arc.edges = new.cost, other, new.edges
    return True
