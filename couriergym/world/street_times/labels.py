"""Hub labels from a contraction hierarchy (Abraham, Delling, Goldberg and Werneck, 2012).

A junction's label is the merge of those of its upward neighbours, less every hub that is reached
as cheaply through a more important one. Hubs are numbered from the most important.
"""

import numpy as np

from couriergym.errors import InputError
from couriergym.world.compiled import Array, bind, inlined, kernel, record
from couriergym.world.street_times.hierarchy import contract
from couriergym.world.street_times.queries import FAR, NO_COLUMN, SITE, StreetTimes
from couriergym.world.street_times.search import IN, OUT, Graph, pop, push
from couriergym.world.streets import StreetMap

MAX_LABEL_ENTRIES = 500_000_000  # 6 GB

_LABEL = record(first="i8", count="i8")
_RANKS_AT_ONCE = 4096  # between which Python hears Ctrl-C


def label_sites(streets: StreetMap, junctions: Array) -> StreetTimes:
    """Labels for `junctions`, as sites in that order."""
    graph, ranked = contract(streets)
    count = streets.num_junctions
    needed = np.zeros(count, np.bool_)
    needed[junctions] = True
    bind(_mark_upward, graph, ranked, needed)()
    labels, used = np.zeros((count, 2), _LABEL), np.zeros(1, np.int64)
    costs, hubs = np.zeros(0, np.int64), np.zeros(0, np.int32)
    best, seen = np.full(count, FAR, np.int64), np.zeros(count, np.int32)
    rank = 0
    while rank < count:
        if used[0] > MAX_LABEL_ENTRIES:
            raise InputError(
                f"{streets.name}: an index of {len(junctions):,} of its {count:,} junctions "
                f"needs more than {MAX_LABEL_ENTRIES:,} travel times; use a smaller map"
            )
        if used[0] + 2 * count > len(costs):
            _resize(int(1.2 * used[0]) + 8 * count, costs, hubs)
        parts = graph, ranked, needed, labels, costs, hubs, used, best, seen
        rank = bind(_label, *parts, np.array([rank, min(rank + _RANKS_AT_ONCE, count)]))()
    _resize(used[0], costs, hubs)
    sites = np.zeros(len(junctions), SITE)
    for name, side in ("outward", OUT), ("inward", IN):
        sites[name] = labels["first"][junctions, side]
        sites[f"num_{name}"] = labels["count"][junctions, side]
    sites["column"], sites["num_hubs"] = NO_COLUMN, count
    return StreetTimes(sites, costs, hubs)


def _resize(size: int, *arrays: Array) -> None:
    for array in arrays:
        array.resize(size, refcheck=False)  # in place: a copy would double the memory


@kernel
def _mark_upward(graph: Graph, ranked: Array, needed: Array) -> None:
    for rank in range(len(ranked) - 1, -1, -1):
        if needed[ranked[rank]]:
            for side in range(2):
                upward = graph.lists[ranked[rank], side]
                for index in range(upward.first, upward.first + upward.count):
                    needed[graph.arcs[index].junction] = True


@kernel
def _label(
    graph: Graph,
    ranked: Array,
    needed: Array,
    labels: Array,
    costs: Array,
    hubs: Array,
    used: Array,
    best: Array,
    seen: Array,
    ranks: Array,
) -> int:
    """Label a range of ranks while there is room. Returns the first rank that is not done."""
    for rank in range(ranks[0], ranks[1]):
        junction = ranked[rank]
        if not needed[junction]:
            continue
        if used[0] + 2 * len(ranked) > len(costs):
            return rank
        for side in range(2):
            num_seen = _merge(graph, junction, side, labels, costs, hubs, best, seen)
            size = push(graph.heap, 0, rank, 0)
            for index in range(num_seen):
                hub = seen[index]
                if not _is_covered(labels, ranked[hub], 1 - side, costs, hubs, best, best[hub]):
                    size = push(graph.heap, size, hub, best[hub])
            for index in range(num_seen):
                best[seen[index]] = FAR
            labels[junction, side].first, labels[junction, side].count = used[0], size
            while size:
                hubs[used[0]], costs[used[0]] = graph.heap[0].key, graph.heap[0].item
                used[0] += 1
                size = pop(graph.heap, size)
    return int(ranks[1])


@inlined
def _merge(
    graph: Graph,
    junction: int,
    side: int,
    labels: Array,
    costs: Array,
    hubs: Array,
    best: Array,
    seen: Array,
) -> int:
    """Put the upward neighbours' hubs in `seen` and their least costs in `best`. Counts them."""
    upward, count = graph.lists[junction, side], 0
    for index in range(upward.first, upward.first + upward.count):
        arc = graph.arcs[index]
        label = labels[arc.junction, side]
        for entry in range(label.first, label.first + label.count):
            hub = hubs[entry]
            seen[count] = hub
            count += best[hub] == FAR
            best[hub] = min(best[hub], arc.cost + costs[entry])
    return count


@inlined
def _is_covered(
    labels: Array, junction: int, side: int, costs: Array, hubs: Array, best: Array, cost: int
) -> bool:
    label = labels[junction, side]
    last = label.first + label.count - 1  # the hub itself
    for entry in range(np.uint64(label.first), np.uint64(last)):
        if best[np.uint32(hubs[entry])] + costs[entry] <= cost:
            return True
    return False
