import bz2
import gzip

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from couriergym.data.street_maps import open_streets
from couriergym.data.street_maps.contraction import contract
from couriergym.data.street_maps.speed_limits import road_kmh
from couriergym.errors import InputError
from couriergym.world.streets import build_street_map

STEP_METRES = 111.195  # node n lies n thousandths of a degree along the equator


def tags_xml(tags):
    return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())


def node(number, lat=0, **tags):
    return f'<node id="{number}" lat="{lat}" lon="{abs(number) / 1000}">{tags_xml(tags)}</node>'


def way(*nodes, **tags):
    refs = "".join(f'<nd ref="{number}"/>' for number in nodes)
    return f'<way id="1">{refs}{tags_xml(tags)}</way>'


def road(*nodes, **tags):
    return way(*nodes, **{"highway": "residential"} | tags)


def osm(*parts):
    return f'<?xml version="1.0"?><osm version="0.6">{"".join(parts)}</osm>'


NODES = [node(number) for number in range(1, 8)]


@pytest.fixture
def read(tmp_path):
    def read(*parts, **options):
        (tmp_path / "town.osm").write_text(osm(*parts))
        return open_streets(tmp_path / "town.osm", **options)

    return read


def speeds(streets):
    ids, kmh = streets.junction_ids, (3.6 * streets.metres / streets.seconds).round(6)
    return dict(zip(zip(ids[streets.tail], ids[streets.head], strict=True), kmh, strict=True))


@pytest.mark.parametrize(
    ("tags", "along", "against"),
    [
        ({}, True, True),
        ({"oneway": "yes"}, True, False),
        ({"oneway": "1"}, True, False),
        ({"oneway": "-1"}, False, True),
        ({"oneway": "yes; no"}, True, True),
        ({"oneway": "reversible"}, False, False),
        ({"oneway": "alternating"}, True, True),
        ({"oneway": "yes", "oneway:bicycle": "no"}, True, False),
        ({"oneway": "yes", "oneway:motor_vehicle": "no"}, True, True),
        ({"access": "private"}, False, False),
        ({"access": "no", "motor_vehicle": "destination"}, True, True),
        ({"access": "yes", "vehicle": "yes", "motorcar": "no"}, False, False),
        ({"motor_vehicle": "agricultural;forestry"}, False, False),
        ({"motor_vehicle": "private;delivery"}, True, True),
        ({"motor_vehicle:backward": "no"}, True, False),
        ({"area": "yes"}, False, False),
        ({"construction": "residential"}, False, False),
        ({"construction": "minor"}, True, True),
        ({"service": "emergency_access"}, False, False),
        ({"amenity": "cafe"}, True, True),
        ({"junction": "roundabout"}, True, False),
        ({"junction": "roundabout", "oneway": "no"}, True, True),
        ({"highway": "motorway"}, True, False),
        ({"highway": "motorway", "oneway": "-1"}, False, True),
        ({"highway": "service"}, False, False),
        ({"highway": "footway"}, False, False),
    ],
)
def test_a_road_runs_the_way_its_tags_say(read, tags, along, against):
    slow_road = road(3, 1, 2, 4, maxspeed="5")
    kmh = speeds(read(*NODES, slow_road, road(1, 5), road(2, 6), road(1, 2, **tags)))
    assert (kmh[1, 2] > 5, kmh[2, 1] > 5) == (along, against)


@pytest.mark.parametrize(
    ("maxspeed", "kmh"),
    [
        ("70", 70),
        ("70 km/h", 70),
        ("25 mph", 40.2336),
        ("25mph", 40.2336),
        ("30;60", 45),
        ("['20 mph', '30 mph']", 40.2336),
        ("walk", 6),
        ("7,5", 7.5),
        ("10 knots", 18.52),
        ("DE:zone30", 30),
        ("DE:zone:20", 20),
        ("GB:zone20", 32.18688),
        ("GB:nsl_single", 96.56064),
        ("IT:urban", 50),
        ("RU:urban", 60),
        ("RU:rural", 90),
        *[(odd, 80) for odd in ("", "none", "signals", "30 @ (22:00-06:00)", "0", "-30", "999")],
    ],
)
def test_a_speed_limit_is_read_or_the_class_default_used(maxspeed, kmh):
    assert road_kmh(maxspeed, "trunk") == pytest.approx(kmh)


def test_each_direction_may_have_its_own_limit(read):
    streets = read(*NODES, road(1, 2, maxspeed="40", **{"maxspeed:backward": "20"}))
    assert speeds(streets) == {(1, 2): 40, (2, 1): 20}


def test_joined_roads_keep_their_shape_and_each_stretch_is_capped_alone(read):
    streets = read(
        *NODES, road(1, 2, 3, maxspeed="60"), road(3, 4, maxspeed="10"), max_speed_kmh=20
    )
    assert streets.junction_ids.tolist() == [1, 4]
    assert streets.seconds == pytest.approx([3.6 * STEP_METRES * (2 / 20 + 1 / 10)] * 2, rel=1e-5)
    assert np.diff(streets.shape(0)[:, 0]) == pytest.approx([STEP_METRES] * 3, rel=1e-5)
    assert np.array_equal(streets.shape(1), streets.shape(0)[::-1])


def test_a_road_is_cut_at_a_missing_node(read):
    streets = read(*NODES, road(1, 2, 3, 99, 4, 5))
    assert streets.junction_ids.tolist() == [1, 3]
    assert "2 of 5 nodes" in streets.dropped and "1 node(s) missing" in streets.dropped


def test_ways_may_come_first_and_ids_may_be_unsorted_or_negative(read):
    streets = read(road(1, 2, 3, -4, 5), node(5), node(3), node(-4), node(1), node(2))
    assert streets.metres == pytest.approx([4 * STEP_METRES] * 2, rel=1e-5)
    assert streets.dropped == ""


def test_food_places_are_nodes_and_buildings_near_the_streets(read):
    places = [node(8, amenity="cafe"), node(9, amenity="bank"), node(10, lat=1, amenity="cafe")]
    streets = read(*NODES, *places, road(1, 4, 7), way(1, 2, 3, 1, amenity="restaurant"))
    expected = np.array([[4, 0], [-2, 0]]) * STEP_METRES
    assert streets.food_xy == pytest.approx(expected, abs=0.01)
    assert streets.credit == "© OpenStreetMap contributors"


@pytest.mark.parametrize(
    ("name", "compress"),
    [("a.osm.gz", gzip.compress), ("a.osm.bz2", bz2.compress), ("A.XML", bytes)],
)
def test_xml_may_be_compressed_or_named_in_capitals(tmp_path, name, compress):
    (tmp_path / name).write_bytes(compress(osm(*NODES, road(1, 2)).encode()))
    assert speeds(open_streets(tmp_path / name)) == {(1, 2): 30, (2, 1): 30}


def test_a_file_that_changed_is_read_again(read):
    assert read(*NODES, road(1, 2)).junction_ids.tolist() == [1, 2]
    assert read(*NODES, road(1, 3)).junction_ids.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.osm", osm(*NODES), "has no roads"),
        ("a.osm", osm(road(1, 2)), "not their nodes"),
        ("a.osm", osm(*NODES, road(1, 2))[:-20], "cannot be read"),
        ("a.osm", osm(node(1, lat="north")), "cannot be read"),
        ("a.osm.pbf", "<html>Not found</html>", "cannot be read"),
        ("a.osm.bz2", "", "cannot be read"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        open_streets(tmp_path / name)


def all_times(streets):
    graph, ids = nx.DiGraph(), streets.junction_ids
    graph.add_weighted_edges_from(
        zip(ids[streets.tail], ids[streets.head], streets.seconds, strict=True)
    )
    return dict(nx.all_pairs_dijkstra_path_length(graph))


@settings(max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.lists(st.integers(0, 11), max_size=8), st.booleans()), max_size=4))
def test_contraction_loses_no_street_and_changes_no_travel_time(loops):
    edges = []
    for nodes, two_way in loops:
        steps = list(nx.utils.pairwise(nodes, cyclic=not two_way)) if nodes else []
        edges += steps + [(head, tail) for tail, head in steps if two_way]
    assume(any(tail != head for tail, head in edges))
    tail, head = np.array(edges).T
    full = build_street_map(
        "toy",
        junction_ids=range(12),
        xy=np.arange(24).reshape(12, 2),
        tail=tail,
        head=head,
        seconds=1 + 3 * tail + head,
        metres=np.ones(len(tail)),
    )
    small = contract(full)
    assert small.metres.sum() == full.metres.sum()
    expected = all_times(full)
    for start, times in all_times(small).items():
        assert times == {end: expected[start][end] for end in small.junction_ids}
