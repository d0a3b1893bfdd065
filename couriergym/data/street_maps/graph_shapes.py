"""The shapes of a graph's edges, from LineStrings or their WKT."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from couriergym.world.streets import FARTHEST_METRES, Floats

Ints = NDArray[np.int64]


def parse_lines(wkts: Sequence[str]) -> tuple[Floats, Ints]:
    """All the lines' points, and how many each has. A `ValueError` if any is no LineString."""
    lists = [wkt.partition("(")[2].rstrip(") \n") for wkt in wkts]
    counts = np.array([points.count(",") + 1 for points in lists])
    rows = ",".join(lists).replace("\n", " ").replace(",", "\n")
    if counts.min() < 2 or not rows.strip():
        raise ValueError("a line needs two points")
    points = np.loadtxt(io.StringIO(rows), usecols=(0, 1), comments=None, ndmin=2)
    if len(points) != counts.sum() or not (np.abs(points) < FARTHEST_METRES).all():
        raise ValueError("a point is missing")
    return points, counts


def edge_shapes(
    starts: Floats, ends: Floats, drawn: Ints, points: Floats, counts: Ints
) -> tuple[Floats, Ints]:
    """Points and offsets for all edges: straight, but for the `drawn` ones, which have lines."""
    last = np.cumsum(counts) - 1
    first = last - counts + 1
    # In an undirected graph one line serves both directions.
    gaps = [np.hypot(*(points[end] - starts[drawn]).T) for end in (first, last)]
    backwards = np.repeat(gaps[0] > gaps[1], counts)
    step = np.arange(len(points)) - np.repeat(first, counts)
    step = np.where(backwards, np.repeat(counts - 1, counts) - step, step)

    sizes = np.full(len(starts), 2)
    sizes[drawn] = counts
    offsets = np.append(0, np.cumsum(sizes))
    shapes = np.empty((offsets[-1], 2))
    shapes[np.repeat(offsets[drawn], counts) + step] = points
    shapes[offsets[:-1]], shapes[offsets[1:] - 1] = starts, ends
    return shapes, offsets
