import networkx as nx
import numpy as np
import pytest

from couriergym.data.coordinates import degrees_on_map, require_true_positions, transformed
from couriergym.data.street_maps import open_streets
from couriergym.errors import InputError


class Shapely:
    def __str__(self):
        return "LINESTRING (30 0, 30 40, 0 40, 0 0)"


def street(a=None, b=None, crs=None, **edge):
    graph = nx.Graph(crs=crs) if crs else nx.Graph()
    graph.add_nodes_from([("a", a or {}), ("b", b or {})])
    graph.add_edge("a", "b", **edge)
    return graph


@pytest.mark.parametrize(
    ("edge", "seconds"),
    [
        ({"travel_time": "70", "length": 1000, "speed_kph": 36}, 70),
        ({"length": 1000, "speed_kph": 36, "maxspeed": "72"}, 100),
        ({"length": 1000, "maxspeed": ["36", "108"], "highway": "motorway"}, 50),
        ({"length": 1000, "maxspeed": np.nan, "highway": "motorway"}, 36),
        ({"length": 1000, "weight": 3}, 120),
        ({"length": "0.6213712 mi", "speed": "10 m/s"}, 100),
        ({"weight": 3}, 3),
        ({}, 12),
    ],
)
def test_time_comes_from_the_best_attribute_given(edge, seconds):
    assert open_streets(street(**edge)).seconds == pytest.approx([seconds] * 2)


def test_the_cap_is_applied_before_choosing_among_parallel_edges():
    graph = nx.MultiDiGraph()
    graph.add_edge(1, 2, length=2000, speed_kph=100)
    graph.add_edge(1, 2, length=1000, speed_kph=30)
    graph.add_edge(2, 1, length=500)
    assert open_streets(graph).metres.tolist() == [2000, 500]
    assert open_streets(graph, max_speed_kmh=18).seconds.tolist() == [200, 100]


@pytest.mark.parametrize(
    ("a", "b", "crs", "metres", "on_earth"),
    [
        ({"x": 0, "y": 0}, {"x": 0, "y": 0.01}, "EPSG:4326", 1111.95, True),
        ({"x": 24.9, "y": 60}, {"x": 24.9, "y": 60.01}, None, 1111.95, True),
        ({"lon": 0, "lat": 0}, {"lon": 0, "lat": 0.01}, None, 1111.95, True),
        ({"x": 385e3, "y": 6e6}, {"x": 385e3, "y": 6e6 + 80}, "EPSG:32635", 80, False),
        ({"x": 0, "y": 0}, {"x": 30, "y": 40}, None, 50, False),
        ({"pos": (0.1, 0.1)}, {"pos": (0.4, 0.5)}, None, 0.5, False),
    ],
)
def test_coordinates_may_be_degrees_or_metres(a, b, crs, metres, on_earth):
    streets = open_streets(street(a, b, crs))
    assert streets.metres[0] == pytest.approx(metres, rel=1e-5)
    assert np.linalg.norm(streets.xy[1] - streets.xy[0]) == pytest.approx(metres, rel=1e-5)
    assert (streets.origin is not None) == on_earth


@pytest.mark.parametrize(
    "geometry",
    [
        "LINESTRING (0 0, 0 40, 30 40, 30 0)",
        "LINESTRING Z(30 0 5,30 40 5,\n 0 40 5,0 0 5)",
        Shapely(),
    ],
)
def test_a_geometry_gives_the_shape_and_length_in_both_directions(geometry):
    streets = open_streets(street({"x": 0, "y": 0}, {"x": 30, "y": 0}, geometry=geometry))
    assert streets.metres.tolist() == [110, 110]
    assert streets.shape(0).tolist() == [[0, 0], [0, 40], [30, 40], [30, 0]]
    assert np.array_equal(streets.shape(1), streets.shape(0)[::-1])


def test_a_graph_without_coordinates_is_laid_out_like_its_roads():
    streets = open_streets(nx.grid_2d_graph(8, 8))
    cells = np.array(streets.junction_ids.tolist())
    true, drawn = (np.linalg.norm(xy[:, None] - xy, axis=2).ravel() for xy in (cells, streets.xy))
    assert np.corrcoef(true, drawn)[0, 1] > 0.95
    assert np.array_equal(streets.shape(0), streets.xy[[streets.tail[0], streets.head[0]]])


def test_graphml_gives_the_same_map_as_its_graph(tmp_path):
    graph = street({"x": 0.0, "y": 0.0}, {"x": 30.0, "y": 40.0}, speed_kph=18.0)
    nx.write_graphml(graph, tmp_path / "town.graphml.gz")
    streets = open_streets(tmp_path / "town.graphml.gz")
    assert (streets.junction_ids.tolist(), streets.seconds.tolist()) == (["a", "b"], [10, 10])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.Graph(), "no edges"),
        (street(length="far"), "from a to b has length='far'"),
        (street(travel_time=-1), "travel_time=-1"),
        (street(speed_kph=0), "not a speed above 0"),
        (street({"x": 0, "y": 0}), "node b has x=None"),
        (street({"lon": 0, "lat": 0}, {"lon": 40, "lat": 116}), "latitude 116"),
        (street({"x": 0, "y": 0}, {"x": 9, "y": 9}, geometry="road"), "not a LineString"),
        (nx.Graph([(1, 2, {"length": 50}), (2, 3, {})]), "from 2 to 3 .* gives no value"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        open_streets(graph)


@pytest.mark.parametrize("name", ["a.graphml", "a.graphml.gz"])
def test_a_broken_graphml_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text("<graphml><graph>")
    with pytest.raises(InputError, match="cannot be read"):
        open_streets(tmp_path / name)


def test_a_graphml_file_of_many_chunks_loses_nothing(tmp_path):
    graph = nx.cycle_graph(2_000, nx.DiGraph)
    nx.set_edge_attributes(graph, {(u, v): u + 1 for u, v in graph.edges}, "travel_time")
    nx.write_graphml(graph, tmp_path / "ring.graphml")
    assert open_streets(tmp_path / "ring.graphml").seconds.tolist() == list(range(1, 2_001))


def test_graphml_defaults_and_per_edge_directions_are_respected(tmp_path):
    (tmp_path / "town.graphml").write_text(
        """<graphml>
        <key id="t" for="edge" attr.name="travel_time"><default>5</default></key>
        <graph edgedefault="directed">
          <edge source="1" target="2" directed="false"/>
          <edge source="2" target="3"><data key="t">7</data></edge>
          <edge source="3" target="1"/>
        </graph></graphml>"""
    )
    streets = open_streets(tmp_path / "town.graphml")
    edges = list(zip(streets.tail, streets.head, streets.seconds, strict=True))
    assert edges == [(0, 1, 5), (1, 0, 5), (1, 2, 7), (2, 0, 5)]


def edges_of(streets):
    ids = streets.junction_ids
    return set(zip(ids[streets.tail].tolist(), ids[streets.head].tolist(), strict=True))


def test_a_graph_knows_the_spellings_of_a_table():
    graph = street({"X_COORD": 0, "Y_COORD": 0}, {"X_COORD": 0, "Y_COORD": 800}, miles=0.5, mph=45)
    streets = open_streets(graph)
    assert streets.seconds == pytest.approx([40, 40])
    assert not streets.invented_positions


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (street(length=500, drive_time=3), "'drive_time' could be it"),
        (street({"gps_lat": 1}, {"gps_lat": 2}, length=500), "'gps_lat' could be one"),
        (street(length=0.4), "'length' is in doubt"),
    ],
)
def test_no_default_replaces_what_a_graph_may_hold(graph, message):
    with pytest.raises(InputError, match=message):
        open_streets(graph)


@pytest.mark.parametrize("places", [({}, {}), ({"pos": "(0, 0)"}, {"pos": "(1, 1)"})])
def test_orders_are_not_placed_on_a_layout_that_is_only_a_picture(places):
    with pytest.raises(InputError, match="does not say where its junctions are"):
        require_true_positions(open_streets(street(*places, length=500)))


@pytest.mark.parametrize("crs", ["EPSG:32632", "EPSG:3857", "+proj=utm +zone=32 +units=us-ft"])
def test_a_projected_graph_is_in_true_metres_and_has_its_place_on_earth(crs):
    lon, lat = np.array([11, 11.01]), np.array([48.0, 48.0])
    points = transformed(np.column_stack([lon, lat]), "EPSG:4326", crs)
    streets = open_streets(street(*({"x": x, "y": y} for x, y in points), crs))
    assert streets.metres == pytest.approx([744, 744], rel=0.005)
    assert degrees_on_map(streets, lat, lon) == pytest.approx(streets.xy, abs=0.01)


def test_under_all_oneway_the_tags_give_the_directions():
    graph = nx.MultiDiGraph()
    for tail, head, tags in [
        (1, 2, {"oneway": "no"}),
        (2, 3, {"oneway": "-1"}),  # which OSMnx has already turned round
        (3, 4, {"junction": "roundabout"}),
        (4, 1, {}),
    ]:
        graph.add_edge(tail, head, osmid=1, highway="residential", reversed=False, **tags)
    assert edges_of(open_streets(graph)) == {(1, 2), (2, 1), (2, 3), (3, 4), (4, 1), (1, 4)}


def test_an_undirected_osmnx_graph_keeps_its_one_way_streets():
    graph = nx.MultiGraph()
    for tail, head, oneway in (1, 2, False), (3, 1, True), (2, 3, True):
        graph.add_edge(tail, head, oneway=oneway, **{"from": tail, "to": head})
    assert edges_of(open_streets(graph)) == {(1, 2), (2, 1), (3, 1), (2, 3)}


@pytest.mark.parametrize("as_text", [False, True])
def test_attributes_may_be_lists_and_lists_of_lists(as_text):
    lists = {"speed_kph": [30.0, 60.0], "length": [10.0, 20.0], "highway": [["primary"], "trunk"]}
    lists = {key: str(value) for key, value in lists.items()} if as_text else lists
    graph = street({"x": 0, "y": 0}, {"x": 500, "y": 0}, **lists)
    graph.add_node("c", x=900, y=0)
    graph.add_edge("b", "c", highway=str(["residential", "steps"]))
    assert open_streets(graph).seconds == pytest.approx([40, 40])


def test_a_graph_of_footways_alone_is_walked():
    graph = nx.Graph([(1, 2, {"highway": "footway"}), (2, 3, {"highway": "steps"})])
    streets = open_streets(graph)
    assert (streets.roads, streets.seconds.tolist()) == ("foot", [72] * 4)
    with pytest.raises(InputError, match="no roads that are open to motor vehicles"):
        streets.for_vehicle("motor")
