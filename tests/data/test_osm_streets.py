import bz2
import gzip
import json
import pickle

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


def geom_way(*nodes, refs=True, **tags):
    """As Overpass prints a way under `out geom`, or without `refs`, under `out tags geom`."""
    point = '<nd ref="{0}" lat="0" lon="{1}"/>' if refs else '<nd lat="0" lon="{1}"/>'
    points = "".join(point.format(number, number / 1000) for number in nodes)
    tags = {"highway": "residential"} | tags
    return f'<way id="1"><bounds minlat="0" maxlat="0"/>{points}{tags_xml(tags)}</way>'


CENTRE = '<center lat="0" lon="0.002"/>'
CAFE = node(8, amenity="cafe").replace("0.008", "0.002")
RELATION = '<relation id="1"><member type="way" ref="1"><nd lat="0" lon="0"/></member></relation>'


@pytest.mark.parametrize(
    "parts",
    [
        [geom_way(1, 2, 3), geom_way(3, 4), CAFE, RELATION],
        [geom_way(1, 2, 3, refs=False), geom_way(3, 4, refs=False), CAFE, CAFE],
        [road(1, 2, 3, 4).replace(">", f">{CENTRE}", 1), *NODES, CAFE],
        [road(1, 2, 3, 4), *NODES, f'<way id="2">{CENTRE}<tag k="amenity" v="cafe"/></way>'],
        ['<count id="0"><tag k="ways" v="1"/></count>', road(1, 2, 3, 4), CAFE, *NODES],
        [
            *NODES,
            CAFE,
            node(5, amenity="cafe").replace("<node", "<node action='delete'"),
            road(1, 2, 3, 4),
            road(4, 5).replace("<way", "<way action='delete'"),
        ],
        [*NODES, CAFE, road(1, 2, 3, 4), road(4, 5).replace("<way", '<way visible="false"')],
    ],
    ids=["geom", "tags geom", "center", "food's centre", "count", "JOSM", "history"],
)
def test_overpass_and_josm_exports_give_the_same_street(read, parts):
    streets = read(*parts)
    assert streets.metres == pytest.approx([3 * STEP_METRES] * 2, rel=1e-5)
    assert len(streets.food_xy) == 1


def test_overpass_json_is_read(tmp_path):
    points = [{"lat": 0, "lon": 0}, {"lat": 0, "lon": 0.001}]
    element = {"type": "way", "id": 1, "geometry": points, "tags": {"highway": "primary"}}
    (tmp_path / "export.json").write_text(json.dumps({"elements": [element]}))
    assert list(speeds(open_streets(tmp_path / "export.json")).values()) == [50, 50]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([geom_way(1, 2), "<remark>runtime error: Query timed out</remark>"], "is incomplete"),
        ([*NODES, way(1, 2)], "`out skel`"),
        ([road().replace(">", f">{CENTRE}", 1)], "not their nodes"),
        ([geom_way(1, 2).replace('lat="0" lon', 'lat="north" lon')], "cannot be read"),
    ],
)
def test_an_overpass_answer_that_lacks_streets_is_refused(read, parts, message):
    with pytest.raises(InputError, match=message):
        read(*parts)


@pytest.mark.parametrize(
    ("tags", "bicycle", "foot"),
    [
        ({}, (20, 20), (6, 6)),
        ({"maxspeed": "10"}, (10, 10), (6, 6)),
        ({"oneway": "yes"}, (20, 0), (6, 6)),
        ({"oneway": "yes", "oneway:bicycle": "no"}, (20, 20), (6, 6)),
        ({"oneway": "yes", "cycleway": "opposite_lane"}, (20, 20), (6, 6)),
        ({"highway": "cycleway", "oneway": "-1"}, (0, 20), (6, 6)),
        ({"highway": "cycleway", "foot": "no"}, (20, 20), (0, 0)),
        ({"highway": "footway"}, (5, 5), (6, 6)),
        ({"highway": "footway", "bicycle": "yes"}, (20, 20), (6, 6)),
        ({"highway": "footway", "bicycle": "no", "oneway:foot": "yes"}, (0, 0), (6, 0)),
        ({"highway": "steps", "bicycle": "yes"}, (0, 0), (6, 6)),
        ({"highway": "service"}, (20, 20), (6, 6)),
        ({"highway": "motorway"}, (0, 0), (0, 0)),
        ({"highway": "trunk", "motorroad": "yes"}, (0, 0), (0, 0)),
        ({"access": "private"}, (0, 0), (0, 0)),
        ({"access": "no", "bicycle": "designated"}, (20, 20), (0, 0)),
        ({"motor_vehicle": "no"}, (20, 20), (6, 6)),
        ({"vehicle": "no"}, (0, 0), (6, 6)),
        ({"bicycle": "dismount"}, (5, 5), (6, 6)),
    ],
)
def test_each_vehicle_has_its_own_roads_and_speeds(read, tags, bicycle, foot):
    slow_road = road(3, 1, 2, 4, maxspeed="2")
    streets = read(*NODES, slow_road, road(1, 5), road(2, 6), road(1, 2, **tags))
    for roads, speed, expected in ("bicycle", 20, bicycle), ("foot", 6, foot):
        kmh = speeds(streets.for_vehicle(roads, speed))
        assert (kmh[1, 2], kmh[2, 1]) == tuple(each or 2 for each in expected)


def test_every_vehicles_map_lies_on_one_plane_under_one_cap(read):
    streets = read(*NODES, road(1, 2), way(2, 7, highway="cycleway"), max_speed_kmh=12)
    bicycle = pickle.loads(pickle.dumps(streets)).for_vehicle("bicycle", 20)
    assert speeds(bicycle) == {(1, 7): 12, (7, 1): 12}
    assert (bicycle.origin, bicycle.xy[0].tolist()) == (streets.origin, streets.xy[0].tolist())
    assert streets.for_vehicle("motor", 40) is streets
    assert streets.for_vehicle("foot", 5) is streets.for_vehicle("foot")


def test_paths_are_not_taken_from_a_file_that_has_changed(read):
    streets = read(*NODES, road(1, 2))
    read(*NODES, road(1, 2, 3))
    assert speeds(streets.for_vehicle("motor", 10)) == {(1, 2): 10, (2, 1): 10}
    with pytest.raises(InputError, match="has changed"):
        streets.for_vehicle("foot")
