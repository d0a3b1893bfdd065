"""Public extracts against their known sizes, and against graphs built here with networkx alone."""

import math
import re
from itertools import pairwise

import networkx as nx
import numpy as np
import osmium
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from couriergym.data.street_maps import open_streets
from couriergym.data.street_maps.osm import read_osm_network
from couriergym.data.street_maps.speed_limits import KMH_BY_ROAD_CLASS

OSM_FILES = [
    "West-Oakland.osm.bz2",
    "Helsinki.osm.pbf",
    "monaco.osm.gz",
    "campo-grande.osm.gz",
    "spo_osm.pbf",
]
MANHATTAN = "nyc_usa_drive_2000.graphml"


def metres_between(*locations):
    """By the chord through the Earth, which is not the product's formula."""
    points = []
    for location in locations:
        lat, lon = math.radians(location.lat), math.radians(location.lon)
        points.append([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)])
    return 2 * 6_371_009 * math.asin(math.dist(*points) / 2)


def seconds(metres, maxspeed, road_class):
    limits = [int(n) * (1.609344 if "mph" in maxspeed else 1) for n in re.findall(r"\d+", maxspeed)]
    usual = [KMH_BY_ROAD_CLASS.get(name, 30) for name in re.findall(r"\w+", road_class)]
    speeds = limits or usual
    return metres * 3.6 * len(speeds) / sum(speeds)


def osm_reference(path):
    graph = nx.MultiDiGraph()
    for way in osmium.FileProcessor(path).with_locations():
        if not way.is_way() or way.tags.get("highway") not in KMH_BY_ROAD_CLASS:
            continue
        tags = dict(way.tags)
        access = [tags[key] for key in ("motorcar", "motor_vehicle", "access") if key in tags]
        if access[:1] in (["no"], ["private"]):
            continue
        implied = (
            tags.get("junction") in ("roundabout", "circular") or tags["highway"] == "motorway"
        )
        oneway = tags.get("oneway", "yes" if implied else "no")
        for a, b in pairwise(way.nodes):
            if not (a.location.valid() and b.location.valid()):
                continue
            for start, end, side, barred in [
                (a, b, "forward", ["-1"]),
                (b, a, "backward", ["yes", "true", "1"]),
            ]:
                if oneway not in barred:
                    limit = tags.get(f"maxspeed:{side}", tags.get("maxspeed", ""))
                    time = seconds(metres_between(a.location, b.location), limit, tags["highway"])
                    graph.add_edge(start.ref, end.ref, weight=time)
    return graph


def graphml_reference(path):
    graph = nx.read_graphml(path, node_type=int)
    for _, _, edge in graph.edges(data=True):
        edge["weight"] = seconds(float(edge["length"]), edge.get("maxspeed", ""), edge["highway"])
    return graph


@pytest.mark.parametrize("name", [*OSM_FILES, MANHATTAN])
def test_travel_times_agree_with_networkx(shared_data, name):
    path = shared_data / "street-networks" / name
    reference = graphml_reference(path) if name == MANHATTAN else osm_reference(path)
    streets = open_streets(path)
    ids = streets.junction_ids.tolist()
    every_node = (
        streets if name == MANHATTAN else read_osm_network(path).segments_for("motor", None)
    )
    assert set(every_node.junction_ids) == max(nx.strongly_connected_components(reference), key=len)
    roads = csr_array((streets.seconds, (streets.tail, streets.head)))
    for start in np.random.default_rng(0).choice(len(ids), 4):
        expected = nx.single_source_dijkstra_path_length(reference, ids[start])
        np.testing.assert_allclose(
            dijkstra(roads, indices=start), [expected[end] for end in ids], rtol=1e-6
        )


# Road nodes, those strongly connected and those missing, in the files that have no closed road.
@pytest.mark.parametrize(
    ("name", "nodes", "connected", "missing"),
    [("West-Oakland.osm.bz2", 111, 78, 0), ("campo-grande.osm.gz", 13252, 12939, 1168)],
)
def test_node_counts_are_the_known_ones(shared_data, name, nodes, connected, missing):
    streets = read_osm_network(shared_data / "street-networks" / name).segments_for("motor", None)
    assert streets.num_junctions == connected
    assert f"{nodes - connected:,} of {nodes:,} nodes" in streets.dropped
    assert (f"{missing:,} node(s) missing" in streets.dropped) == (missing > 0)


def test_manhattan_keeps_its_junctions_shapes_and_credit(shared_data):
    streets = open_streets(shared_data / "street-networks" / MANHATTAN)
    assert streets.num_junctions == 1238
    assert streets.origin == pytest.approx((40.73, -73.99), abs=0.02)
    assert "OpenStreetMap" in streets.credit
    steps = [np.diff(streets.shape(edge), axis=0) for edge in range(streets.num_edges)]
    drawn_metres = [np.hypot(*step.T).sum() for step in steps]
    np.testing.assert_allclose(drawn_metres, streets.metres, rtol=0.002)


def test_helsinki_has_its_food_places(shared_data):
    assert len(open_streets(shared_data / "street-networks" / "Helsinki.osm.pbf").food_xy) == 355
