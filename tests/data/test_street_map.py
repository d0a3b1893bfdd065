import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from couriergym.data.street_maps import open_streets
from couriergym.errors import InputError
from couriergym.world.generated_streets import generated_streets
from couriergym.world.streets import build_street_map, project, unproject


def build(edges, **changes):
    tail, head, seconds = zip(*edges, strict=True)
    arguments = {
        "junction_ids": [10, 11, 12, 13],
        "xy": [(0, 0), (100, 0), (100, 100), (5000, 0)],
        "tail": tail,
        "head": head,
        "seconds": seconds,
        "metres": [100] * len(edges),
    }
    return build_street_map("toy", **arguments | changes)


RING = [(0, 1, 1), (1, 2, 2), (2, 0, 3)]


def test_only_the_fastest_parallel_edge_stays_and_loops_go():
    streets = build([(2, 3, 4), (3, 2, 0), (0, 1, 9), (1, 1, 1), *RING])
    edges = list(zip(streets.tail, streets.head, streets.seconds, strict=True))
    assert edges == [(0, 1, 1), (1, 2, 2), (2, 0, 3), (2, 3, 4), (3, 2, 0)]
    assert streets.shape(3).tolist() == [[100, 100], [5000, 0]]
    assert streets.dropped == ""


def test_a_one_way_dead_end_is_dropped_with_its_food_and_reported():
    streets = build([*RING, (1, 3, 1)], food_xy=[(110, 10), (5000, 10)])
    assert streets.junction_ids.tolist() == [10, 11, 12]
    assert streets.food_xy.tolist() == [[110, 10]]
    assert "1 of 4 nodes and 1 of 4 directed road segments" in streets.dropped


@pytest.mark.parametrize(
    ("edges", "changes", "message"),
    [
        ([(0, 1, 1), (1, 2, 1)], {}, "no two junctions can reach each other"),
        ([(0, 0, 1)], {}, "no two junctions can reach each other"),
        ([*RING, (0, 2, -1)], {}, "from 10 to 12 has -1 seconds"),
        ([*RING, (0, 2, np.nan)], {}, "nan seconds"),
        ([*RING, (0, 2, 1e9)], {}, "from 0 to 86,400"),
        ([*RING, (0, 4, 1)], {}, "from 0 to 3"),
        (RING, {"metres": [1, np.inf, 1]}, "inf metres"),
        (RING, {"metres": [1]}, "one value for each edge"),
        (RING, {"xy": [(0, 0), (np.nan, 0), (1, 1), (2, 2)]}, "junction 11"),
    ],
)
def test_a_bad_network_is_refused(edges, changes, message):
    with pytest.raises(InputError, match=message):
        build(edges, **changes)


def test_a_shared_map_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        build(RING).seconds[0] = 0


def test_projection_gives_metres_and_can_be_undone_across_the_date_line():
    origin = (60.0, 179.995)
    xy = project([60.01], [-179.995], origin)
    assert xy[0] == pytest.approx([556, 1112], abs=0.5)
    assert np.ravel(unproject(xy, origin)) == pytest.approx([60.01, -179.995])


@pytest.mark.parametrize("junctions", [30, 600, 5000])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_generated_town_is_connected_and_about_the_size_asked(junctions, seed):
    streets = generated_streets(junctions, seed)
    assert 0.9 * junctions <= streets.num_junctions <= junctions
    assert nx.is_strongly_connected(nx.DiGraph(zip(streets.tail, streets.head, strict=True)))
    assert len(streets.food_xy) > 0


def test_the_generated_town_has_one_way_streets_and_fast_roads():
    streets = open_streets("generated")
    edges = set(zip(streets.tail, streets.head, strict=True))
    assert any((head, tail) not in edges for tail, head in edges)
    assert set((3.6 * streets.metres / streets.seconds).round()) == {25, 50}


def test_the_generated_town_depends_on_its_seed_alone():
    assert np.array_equal(generated_streets(seed=3).xy, generated_streets(seed=3).xy)
    assert not np.array_equal(generated_streets(seed=3).xy, generated_streets(seed=4).xy)


def test_a_speed_cap_slows_fast_roads_only_and_leaves_the_original_alone():
    streets = generated_streets()
    capped = open_streets(streets, max_speed_kmh=30)
    assert set((3.6 * capped.metres / capped.seconds).round()) == {25, 30}
    assert (3.6 * streets.metres / streets.seconds).max() == pytest.approx(50)


@pytest.mark.parametrize(
    ("city", "cap", "message"),
    [
        ("paris", None, "neither a file nor a built-in name"),
        (__file__, None, "must end in one of"),
        (7, None, "not int"),
        ("generated", 0, "max_speed_kmh"),
    ],
)
def test_a_bad_city_or_cap_is_refused(city, cap, message):
    with pytest.raises(InputError, match=message):
        open_streets(city, cap)


def test_the_generated_town_loads_no_file_libraries():
    code = (
        "import sys; from couriergym.data.street_maps.opening import open_streets;"
        "open_streets('generated'); print({'pandas', 'osmium', 'networkx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_map_without_tags_opens_every_edge_to_every_vehicle():
    streets = generated_streets()
    for roads, speed, kmh in ("foot", None, {5}), ("bicycle", 30, {25, 30}):
        own = streets.for_vehicle(roads, speed)
        assert np.array_equal(own.head, streets.head)
        assert set((3.6 * own.metres / own.seconds).round()) == kmh
    with pytest.raises(InputError, match="unknown roads 'boat'"):
        streets.for_vehicle("boat")
