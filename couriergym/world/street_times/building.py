"""Travel times for the junctions that matter, by whichever way is quickest to build and to ask."""

from collections.abc import Sequence

import numpy as np

from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.street_times.labels import label_sites
from couriergym.world.street_times.queries import (
    NO_STREETS,
    SITE,
    UNITS_PER_SECOND,
    StreetTimes,
    clear,
    cost_through,
    make_scratch,
    spread,
)
from couriergym.world.street_times.search import Graph, edge_times, graph_of, search
from couriergym.world.streets import StreetMap

MAX_TABLE_SITES = 4000  # 128 MB
# A search from every site is quicker than a hierarchy for few sites, or on a small map.
MAX_SEARCHED_SITES = 200
MAX_SEARCHED_JUNCTIONS = 5_000_000  # over all searches


def build_street_times(
    maps: Sequence[StreetMap], junctions: Sequence[Array]
) -> tuple[StreetTimes, list[Array]]:
    """Times between each map's `junctions`, which may repeat, and the site number of each."""
    parts, numbers, first_site = [], [], 0
    for streets, wanted in zip(maps, junctions, strict=True):
        distinct, sites = np.unique(np.asarray(wanted, np.int64), return_inverse=True)
        parts.append(_times_of(streets, distinct))
        parts[-1].sites["least_pace"] = _least_pace(streets)
        numbers.append((first_site + sites).astype(np.int32))
        first_site += len(distinct)
    return _joined(parts), numbers


def _least_pace(streets: StreetMap) -> float:
    chords = np.linalg.norm(streets.xy[streets.head] - streets.xy[streets.tail], axis=1)
    times = np.minimum(edge_times(streets), streets.seconds * UNITS_PER_SECOND)
    return float((times / np.maximum(np.maximum(chords, streets.metres), 1e-9)).min() * (1 - 1e-9))


def _times_of(streets: StreetMap, junctions: Array) -> StreetTimes:
    count = len(junctions)
    if count > MAX_TABLE_SITES:
        return label_sites(streets, junctions)
    table = np.zeros((count, count), np.int64)  # by target, since one is asked of many origins
    if count <= MAX_SEARCHED_SITES or count * streets.num_junctions <= MAX_SEARCHED_JUNCTIONS:
        bind(_fill_by_search, graph_of(streets), junctions, table)()
    else:
        labelled = label_sites(streets, junctions)
        bind(_fill_from_labels, labelled, make_scratch(labelled), table)()
    sites = np.zeros(count, SITE)
    sites["inward"], sites["column"] = count * np.arange(count), np.arange(count)
    return NO_STREETS._replace(sites=sites, costs=table.ravel())


def _joined(parts: list[StreetTimes]) -> StreetTimes:
    if len(parts) < 2:
        return parts[0] if parts else NO_STREETS
    labels_first, start = sorted(parts, key=lambda part: len(part.hubs) == 0), 0
    for part in labels_first:
        part.sites["outward"] += start
        part.sites["inward"] += start
        start += len(part.costs)
    return StreetTimes(
        np.concatenate([part.sites for part in parts], dtype=SITE),
        np.concatenate([part.costs for part in labels_first]),
        np.concatenate([part.hubs for part in labels_first]),
    )


@kernel
def _fill_by_search(graph: Graph, junctions: Array, table: Array) -> None:
    for row in range(len(junctions)):
        for junction in junctions:
            graph.visits[junction].wanted_in = row + 1
        search(graph, row + 1, junctions[row], len(junctions))
        for column in range(len(junctions)):
            table[column, row] = graph.visits[junctions[column]].cost


@kernel
def _fill_from_labels(times: StreetTimes, scratch: Array, table: Array) -> None:
    for column in range(len(table)):
        spread(times, column, scratch)
        for row in range(len(table)):
            table[column, row] = cost_through(times, row, scratch)
        clear(times, column, scratch)
