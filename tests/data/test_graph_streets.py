import networkx as nx
import numpy as np
import pytest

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
