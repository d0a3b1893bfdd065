"""Joins runs of road segments into single edges, so that only junctions remain."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from couriergym.world.streets import StreetMap, build_street_map

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def contract(streets: StreetMap) -> StreetMap:
    """Remove the nodes that offer no choice from a map of straight segments.

    Travel times between the remaining junctions do not change, and the removed nodes live on in
    the edges' shapes.
    """
    is_junction = ~_passes_through(streets)
    if not is_junction.any():  # the whole map is one ring
        is_junction[0] = True
    while True:
        segments, starts = _runs(streets, is_junction)
        middles = _middles_of_clashing_runs(streets, segments, starts)
        if len(middles) == 0:
            break
        is_junction[middles] = True

    tails, heads = streets.tail[segments[starts[:-1]]], streets.head[segments[starts[1:] - 1]]
    shape_nodes = np.insert(streets.head[segments], starts[:-1], tails)
    new_index = np.cumsum(is_junction) - 1
    contracted = build_street_map(
        streets.name,
        junction_ids=streets.junction_ids[is_junction],
        xy=streets.xy[is_junction],
        tail=new_index[tails],
        head=new_index[heads],
        seconds=np.add.reduceat(streets.seconds[segments], starts[:-1]),
        metres=np.add.reduceat(streets.metres[segments], starts[:-1]),
        shapes=(streets.xy[shape_nodes], starts + np.arange(len(starts))),
        origin=streets.origin,
        credit=streets.credit,
    )
    return replace(contracted, food_xy=streets.food_xy, dropped=streets.dropped)


def _passes_through(streets: StreetMap) -> Flags:
    """Nodes with two neighbours, on a road that is one-way on both sides or two-way on both."""
    count = streets.num_junctions
    low, high = np.sort([streets.tail, streets.head], axis=0).astype(np.int64)
    pairs = np.sort(low * count + high)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    neighbours = np.bincount(np.concatenate(np.divmod(pairs, count)), minlength=count)
    exits, entries = np.bincount(streets.tail), np.bincount(streets.head)
    return np.asarray((neighbours == 2) & (exits == entries))


def _runs(streets: StreetMap, is_junction: Flags) -> tuple[Ints, Ints]:
    """All segments in driving order, and where each junction-to-junction run starts among them."""
    first_exit = np.searchsorted(streets.tail, streets.head)
    turns_back = streets.head[first_exit] == streets.tail
    following = first_exit + turns_back

    # Every run advances one segment per round.
    segment = np.flatnonzero(is_junction[streets.tail])
    run = np.arange(len(segment))
    segments, runs = [], []
    while len(segment):
        segments.append(segment)
        runs.append(run)
        going_on = ~is_junction[streets.head[segment]]
        segment, run = following[segment[going_on]], run[going_on]
    run = np.concatenate(runs)
    starts = np.concatenate([[0], np.cumsum(np.bincount(run))])
    return np.concatenate(segments)[np.argsort(run, kind="stable")], starts


def _middles_of_clashing_runs(streets: StreetMap, segments: Ints, starts: Ints) -> Ints:
    """A node on each loop and crescent: as loops or parallel edges they would leave the map."""
    first, last = starts[:-1], starts[1:] - 1
    tails, heads = streets.tail[segments[first]].astype(np.int64), streets.head[segments[last]]
    ends = tails * streets.num_junctions + heads
    _, group, sizes = np.unique(ends, return_inverse=True, return_counts=True)
    clashing = ((tails == heads) | (sizes[group] > 1)) & (last > first)
    centre = (first + last)[clashing]
    # Both directions of a road must choose the same node.
    one, other = streets.head[segments[(centre - 1) // 2]], streets.head[segments[centre // 2]]
    return np.asarray(np.minimum(one, other), np.int64)
