"""Travel times between sites agree with scipy's Dijkstra, however they were built."""

import copy

import numba
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from couriergym.errors import InputError
from couriergym.world.compiled import kernel
from couriergym.world.generated_streets import generated_streets
from couriergym.world.roads import RoadCity
from couriergym.world.street_times import building, hierarchy
from couriergym.world.street_times.building import build_street_times
from couriergym.world.street_times.paths import street_paths
from couriergym.world.street_times.queries import (
    NO_STREETS,
    make_scratch,
    street_metres,
    street_time,
    street_times_to,
)
from couriergym.world.streets import build_street_map


@kernel
def ask(times, sites, scratch, singly, together, metres):
    for target in range(len(sites)):
        street_times_to(times, sites, len(sites), int(sites[target]), together[target], scratch)
        for origin in range(len(sites)):
            singly[origin, target] = street_time(times, int(sites[origin]), int(sites[target]))
            metres[origin, target] = street_metres(times, int(sites[origin]), int(sites[target]))


def answers(times, sites):
    singly, together, metres = np.zeros((3, len(sites), len(sites)))
    ask(times, sites.astype(float), make_scratch(times), singly, together, metres)
    assert (singly == together.T).all()
    return singly, metres


def expected(streets, junctions):
    """Times as the stepwise engine rounds them, and the shortest of the fastest paths."""
    scale = 1e7
    weights = RoadCity(streets).network.edges["time"] * scale + np.rint(streets.metres * 100)
    links = csr_array((weights, (streets.tail, streets.head)))
    times, centimetres = np.divmod(dijkstra(links, indices=junctions)[:, junctions], scale)
    return times, centimetres / 100


def tangle(seed, junctions=120):
    """One-way links between random junctions, with many ties and some of no length."""
    rng = np.random.default_rng(seed)
    tail, head = rng.integers(junctions, size=(2, 4 * junctions))
    seconds, metres = rng.integers(3, size=(2, len(tail)))
    xy = rng.random((junctions, 2))
    ids = np.arange(junctions)
    return build_street_map(
        "tangle", junction_ids=ids, xy=xy, tail=tail, head=head, seconds=seconds, metres=metres
    )


@pytest.fixture(params=["searched table", "table from labels", "labels", "some of each"])
def method(request, monkeypatch):
    if request.param != "searched table":
        monkeypatch.setattr(building, "MAX_SEARCHED_SITES", 0)
        monkeypatch.setattr(building, "MAX_SEARCHED_JUNCTIONS", 0)
    most = {"labels": 0, "some of each": 100}.get(request.param, 4000)
    monkeypatch.setattr(building, "MAX_TABLE_SITES", most)


def test_times_and_lengths_are_dijkstras(method):
    maps = [tangle(0), generated_streets(1500), tangle(1), generated_streets(300, seed=1)]
    rng = np.random.default_rng(0)
    junctions = [rng.integers(streets.num_junctions, size=150) for streets in maps]
    times, sites = build_street_times(maps, junctions)
    assert numba.typeof(times) == numba.typeof(NO_STREETS)
    for streets, wanted, numbers in zip(maps, junctions, sites, strict=True):
        np.testing.assert_array_equal(answers(times, numbers), expected(streets, wanted))


def test_a_hierarchy_that_outgrows_its_room_starts_again(monkeypatch):
    monkeypatch.setattr(hierarchy, "_SPARE_ARCS_PER_EDGE", 1)
    monkeypatch.setattr(building, "MAX_TABLE_SITES", 0)
    streets, junctions = tangle(2), np.arange(100)
    times, (sites,) = build_street_times([streets], [junctions])
    np.testing.assert_array_equal(answers(times, sites), expected(streets, junctions))


@kernel
def ask_together(times, origins, target, out, scratch):
    street_times_to(times, origins, len(origins) - 1, target, out, scratch)


def test_origins_that_are_negative_or_past_the_count_are_skipped(method):
    times, (sites,) = build_street_times([tangle(0)], [np.array([5, 9])])
    out = np.full(3, -7.0)
    ask_together(times, np.array([-1.0, sites[1], sites[0]]), sites[1], out, make_scratch(times))
    assert out.tolist() == [-7, 0, -7]


def test_copies_share_the_times():
    times, _ = build_street_times([tangle(0)], [np.arange(5)])
    assert copy.deepcopy(times) is times


def test_a_map_too_long_to_count_is_refused():
    ring = np.arange(200)
    streets = build_street_map(
        "slow",
        junction_ids=ring,
        xy=np.zeros((200, 2)),
        tail=ring,
        head=np.roll(ring, 1),
        seconds=np.full(200, 86_400),
        metres=np.ones(200),
    )
    with pytest.raises(InputError, match="check its lengths and speeds"):
        build_street_times([streets], [ring])


def test_a_drawn_path_is_the_fastest():
    streets, junctions = generated_streets(600), np.array([3, 250, 580])
    origins, targets = np.repeat(junctions, 3), np.tile(junctions, 3)
    paths = street_paths(streets, origins, targets)
    np.testing.assert_array_equal([path[0] for path in paths], streets.xy[origins])
    np.testing.assert_array_equal([path[-1] for path in paths], streets.xy[targets])
    lengths = [np.hypot(*np.diff(path, axis=0).T).sum() for path in paths]
    np.testing.assert_allclose(lengths, expected(streets, junctions)[1].ravel(), atol=0.2)
