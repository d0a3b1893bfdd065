"""What a street map keeps of its source: the edges and food places that a trip could use."""

import numpy as np
from numpy.typing import NDArray

MAX_FOOD_METRES_FROM_STREET = 250.0


def fastest_edges(
    junctions: int, tail: NDArray[np.int64], head: NDArray[np.int64], seconds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """The fastest edge for each pair of distinct junctions, sorted by tail, then head."""
    pair = tail * junctions + head
    order = np.lexsort((seconds, pair))
    fastest = order[np.diff(pair[order], prepend=-1) != 0]
    return fastest[tail[fastest] != head[fastest]]


def largest_connected_part(
    junctions: int, tail: NDArray[np.int64], head: NDArray[np.int64]
) -> NDArray[np.bool_]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    links = csr_array((np.ones(len(tail)), (tail, head)), shape=(junctions, junctions))
    _, part = connected_components(links, connection="strong")
    return np.asarray(part == np.bincount(part).argmax())


def food_near(
    street_points: NDArray[np.float64], food_xy: NDArray[np.float64]
) -> NDArray[np.float64]:
    food_xy = food_xy[np.isfinite(food_xy).all(axis=1)]
    if len(food_xy) == 0:
        return food_xy
    from scipy.spatial import KDTree

    distance, _ = KDTree(street_points, balanced_tree=False).query(food_xy)
    return food_xy[distance <= MAX_FOOD_METRES_FROM_STREET]


def describe_dropped(
    connected: NDArray[np.bool_], kept_edges: int, edges: int, missing_nodes: int
) -> str:
    parts = []
    if not connected.all():
        parts.append(
            f"{(~connected).sum():,} of {len(connected):,} nodes and {edges - kept_edges:,} of "
            f"{edges:,} directed road segments, outside the largest strongly connected part"
        )
    if missing_nodes:
        parts.append(f"the stretches of road at {missing_nodes:,} node(s) missing from the file")
    return f"Left out {', and '.join(parts)}." if parts else ""
