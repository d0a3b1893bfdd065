import json
import sys

import pytest

from couriergym.data.street_maps import open_streets
from couriergym.errors import InputError

pyogrio = pytest.importorskip("pyogrio", reason="needs the gis extra")

STEP_METRES = 111.195  # points are in thousandths of a degree, at the equator


def feature(*points, kind="LineString", **properties):
    points = [[30 + x / 1000, y / 1000] for x, y in points]
    coordinates = {"Point": points[0], "MultiLineString": [points[:2], points[2:]]}.get(
        kind, points
    )
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


@pytest.fixture
def write(tmp_path):
    def write(*features):
        path = tmp_path / "roads.geojson"
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return path

    return write


def steps(streets):
    return sorted((streets.metres / STEP_METRES).round(2).tolist())


def test_lines_meet_where_they_share_a_point_and_not_where_they_cross(write):
    main, side, bridge = (
        feature((0, 0), (1, 0), (4, 0)),
        feature((1, 0), (1, 2)),
        feature((3, -1), (3, 1)),
    )
    streets = open_streets(write(main, side, bridge, feature((0, 0), kind="Point")))
    assert steps(streets) == [1, 1, 2, 2, 3, 3]
    assert "1 feature(s) are not lines" in streets.notes[0]
    assert "2 of 6 nodes" in streets.dropped


def test_a_features_time_is_shared_among_its_parts(write):
    parts = feature((0, 0), (1, 0), (1, 0), (4, 0), kind="MultiLineString", seconds=40)
    streets = open_streets(write(parts, feature((1, 0), (1, 1), seconds=7)))
    assert sorted(streets.seconds) == pytest.approx([7, 7, 10, 10, 30, 30])


@pytest.mark.parametrize(
    "properties",
    [
        [{"oneway": "yes"}, {"oneway": "-1"}, {"oneway": None}],
        [{"oneway": "F"}, {"oneway": "T"}, {"oneway": "B"}],
        [{"other_tags": '"oneway"=>"yes"'}, {"other_tags": '"lit"=>"no","oneway"=>"-1"'}, {}],
    ],
)
def test_one_way_streets_follow_their_lines(write, properties):
    lines = [(0, 0), (3, 0)], [(3, 4), (3, 0)], [(3, 4), (0, 0)]
    streets = open_streets(
        write(*(feature(*a, **b) for a, b in zip(lines, properties, strict=True)))
    )
    assert steps(streets) == [3, 4, 5, 5]


def test_what_is_no_highway_in_an_osm_export_is_no_street(write):
    road = feature((0, 0), (1, 0), osm_id=1, highway=["primary", "trunk"])
    assert steps(open_streets(write(road, feature((1, 0), (9, 0), osm_id=2)))) == [1, 1]


def test_a_geopackage_gives_its_layer_of_edges(write, tmp_path):
    meta, table = pyogrio.read_arrow(write(feature((0, 0), (2, 0), u=7, v=9, oneway=False)))
    path = tmp_path / "town.gpkg"

    def add(layer):
        geometry = {"geometry_name": "wkb_geometry", "geometry_type": "LineString"}
        pyogrio.write_arrow(table, path, layer=layer, crs=meta["crs"], **geometry)

    add("rivers"), add("fences")
    with pytest.raises(InputError, match="several layers of lines"):
        open_streets(path)
    add("edges")
    streets = open_streets(path)
    assert (streets.junction_ids.tolist(), steps(streets)) == ([7, 9], [2, 2])


def test_a_length_in_no_known_unit_gives_way_to_the_line(write):
    assert steps(open_streets(write(feature((0, 0), (2, 0), length=0.002)))) == [2, 2]


def test_cross_streets_are_not_taken_for_node_ids(write):
    blocks = [feature((0, y), (2, y), **{"from": "Oak", "to": "Elm"}) for y in (0, 5, 10)]
    with pytest.raises(InputError, match="'from' and 'to' do not name the ends"):
        open_streets(write(*blocks))


def test_a_bad_layer_is_refused(write, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="has no lines"):
        open_streets(write(feature((0, 0), kind="Point")))
    with pytest.raises(InputError, match="feature 1 has speed='fast'"):
        open_streets(write(feature((0, 0), (1, 0), speed="fast")))
    (tmp_path / "broken.gpkg").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="cannot be read"):
        open_streets(tmp_path / "broken.gpkg")
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(InputError, match=r"pip install .*\[gis\]"):
        open_streets(write(feature((0, 0), (1, 0))))
