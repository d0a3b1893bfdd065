"""Travel times between sites, for compiled code. A site is a chosen junction of one map.

A map with few sites has a table. A larger one has hub labels: each site lists its costs to and
from some junctions, such that any fastest path passes through one that both of its ends list.

A cost holds a path's time in its high bits and its centimetres in the low ones. So one sum gives
both, and of two equally fast paths the shorter wins.
"""

from typing import Any, NamedTuple

import numpy as np

from couriergym.world.compiled import Array, inlined, record

UNITS_PER_SECOND = 10
LENGTH_BITS = 33
FAR = 1 << 62  # more than any cost, with room to add one
NO_COLUMN = -1

SITE = record(
    outward="i8",  # where its label of costs to hubs starts
    inward="i8",  # where its label of costs from hubs starts, or its row of the table
    num_outward="i4",
    num_inward="i4",
    column="i4",  # in its map's table, or NO_COLUMN
    num_hubs="i4",  # in its map
    least_pace="f8",  # no path of its map takes less time for a metre of straight line
)


class StreetTimes(NamedTuple):
    sites: Array  # SITE
    costs: Array  # int64: every label, then every table
    hubs: Array  # int32: the hub of each label's costs, ascending within a label

    def __deepcopy__(self, memo: dict[int, Any]) -> "StreetTimes":
        return self  # it is large, and never changes


NO_STREETS = StreetTimes(np.zeros(0, SITE), np.zeros(0, np.int64), np.zeros(0, np.int32))


def make_scratch(times: StreetTimes) -> Array:
    """Working space for `street_times_to`, which one thread may use at a time."""
    return np.full(times.sites["num_hubs"].max(initial=0), FAR, np.int64)


@inlined
def street_time(times: StreetTimes, origin_site: int, target_site: int) -> int:
    """The time of the fastest path, in 1 / UNITS_PER_SECOND."""
    return _cost(times, origin_site, target_site) >> LENGTH_BITS


@inlined
def street_metres(times: StreetTimes, origin_site: int, target_site: int) -> float:
    """The length of the fastest path."""
    return (_cost(times, origin_site, target_site) & ((1 << LENGTH_BITS) - 1)) / 100


@inlined
def street_times_to(
    times: StreetTimes,
    origin_sites: Array,
    count: int,
    target_site: int,
    out: Array,
    scratch: Array,
) -> None:
    """`street_time` from the first `count` origins. A negative one leaves `out` as it is."""
    target = times.sites[target_site]
    spread(times, target_site, scratch)
    for index in range(count):
        if origin_sites[index] >= 0:
            origin = int(origin_sites[index])
            if target.column == NO_COLUMN:
                cost = cost_through(times, origin, scratch)
            else:
                cost = times.costs[target.inward + times.sites[origin].column]
            out[index] = cost >> LENGTH_BITS
    clear(times, target_site, scratch)


@inlined
def spread(times: StreetTimes, target_site: int, by_hub: Array) -> None:
    """Lay out a target's label by hub, so that many origins can look it up without a merge."""
    target = times.sites[target_site]
    for entry in range(target.inward, target.inward + target.num_inward):
        by_hub[times.hubs[entry]] = times.costs[entry]


@inlined
def clear(times: StreetTimes, target_site: int, by_hub: Array) -> None:
    target = times.sites[target_site]
    for entry in range(target.inward, target.inward + target.num_inward):
        by_hub[times.hubs[entry]] = FAR


@inlined
def cost_through(times: StreetTimes, origin_site: int, by_hub: Array) -> int:
    origin, least = times.sites[origin_site], FAR
    # Unsigned indices spare numba's test for negative ones.
    for entry in range(np.uint64(origin.outward), np.uint64(origin.outward + origin.num_outward)):
        least = min(least, times.costs[entry] + by_hub[np.uint32(times.hubs[entry])])
    return least


@inlined
def _cost(times: StreetTimes, origin_site: int, target_site: int) -> int:
    origin, target = times.sites[origin_site], times.sites[target_site]
    if target.column != NO_COLUMN:
        return int(times.costs[target.inward + origin.column])
    # Merging from both ends at once lets the processor overlap two chains of loads.
    out, last_out = origin.outward, origin.outward + origin.num_outward - 1
    back, last_back = target.inward, target.inward + target.num_inward - 1
    least = FAR
    while out <= last_out and back <= last_back:
        order, cost = _compare(times, out, back)
        last_order, last_cost = _compare(times, last_out, last_back)
        least = min(least, cost, last_cost)
        out, back = out + (order <= 0), back + (order >= 0)
        last_out, last_back = last_out - (last_order >= 0), last_back - (last_order <= 0)
    return least


@inlined
def _compare(times: StreetTimes, out: int, back: int) -> tuple[int, int]:
    """The difference of two entries' hubs, and the cost through them if they are the same."""
    here, there = np.uint64(out), np.uint64(back)
    order, cost = times.hubs[here] - times.hubs[there], times.costs[here] + times.costs[there]
    return order, cost if order == 0 else FAR
