import struct

import pytest

from couriergym.data.coordinates import degrees_on_map
from couriergym.data.street_maps import open_streets
from couriergym.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "edges.csv").write_text(text)
        return open_streets(tmp_path / "edges.csv")

    return read


def times(streets):
    ends = zip(streets.junction_ids[streets.tail], streets.junction_ids[streets.head], strict=True)
    return dict(zip(ends, streets.seconds.round(3), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "from,to,seconds\n1,2,90\n2,1,120",
        "Source Node,Target Node,Travel time (min)\n1,2,1.5\n2,1,2",
        "u,v,length,speed_kph\n1,2.0,1000,40\n2,1.0,1000,",
        "u,v,km,maxspeed,highway\n1,2,1,40,primary\n2,1,1,,residential",
        "u,v,travel_time,length\n1,2,90,500\n2,1,,1000",
        "u,v,travel_time,oneway\n1,2,90,False\n2,1,120,False",
        "from,to,seconds\n1,2,90\n2,1,120\nTotal,,210",
        "from,to,weight\n1,2,90\n2,1,120",
        "from,to,from_x,from_y,to_x,to_y,speed\n1,2,0,0,600,800,40\n2,1,600,800,0,0,30",
    ],
)
def test_the_same_street_may_be_described_in_many_ways(read, text):
    assert times(read(text)) == {(1, 2): 90, (2, 1): 120}


def test_a_oneway_column_sets_each_rows_directions(read):
    streets = read("from,to,seconds,oneway\na,b,1,No\nb,c,2,YES\na,c,3,-1\nc,NA,4,")
    assert times(streets) == {
        ("a", "b"): 1,
        ("b", "a"): 1,
        ("b", "c"): 2,
        ("c", "a"): 3,
        ("c", "NA"): 4,
        ("NA", "c"): 4,
    }


def test_leading_zeros_keep_ids_apart(read):
    assert read("from,to\n007,7\n7,007").junction_ids.tolist() == ["007", "7"]


def test_nodes_may_be_named_like_the_headings(read):
    assert read("u,v\nu,v\nv,w\nw,u").num_edges == 3


def test_degrees_give_lengths_and_an_origin(read):
    streets = read("from,to,from_lat,from_lon,to_lat,to_lon,oneway\na,b,60,25,60.01,25,no")
    assert streets.metres == pytest.approx([1111.95] * 2, rel=1e-5)
    assert streets.origin == pytest.approx((60.005, 25))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,seconds\n1,2", "no column 'to'"),
        ("from,to,seconds\n1,2,5\nInn,,6", "line 3, column 'to': '' is blank"),
        ("from,to,seconds\n1,2,5\n2,1,", "line 3, column 'seconds': '' gives no value"),
        ("from,to\nInn,Mill\nMill,Inn\nMill,inn", "line 4, column 'to': 'inn' differs"),
        ("from,to,seconds\n1,2,-5", "line 2, column 'seconds': '-5' is less than 0"),
        ("from,to,speed\n1,2,0", "'0' is not a speed above 0"),
        ("from,to,oneway\n1,2,maybe", "'maybe' is not yes, no or -1"),
        ("from,to\n4.24218E+11,2", "a spreadsheet has rounded"),
        ("from,to,from_lat,from_lon\n1,2,0,0", "no column 'to_lon' or 'to_lat'"),
        ("u,v,u_lat,u_lon,v_lat,v_lon\n1,2,116,40,116,41", "'116' is more than 90"),
        ("u,v,u_x,u_y,v_x,v_y\n1,2,0,0,50,0\n2,1,90,0,0,0", "line 3, column 'u_x'.*earlier row"),
        ("from,to\n1,2\n2,3", "an edge in each direction"),
    ],
)
def test_a_bad_edge_list_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "from,to,miles,mph\na,b,0.5,45\nb,a,0.5,45",
        "from,to,Length (ft),speed\na,b,2640,45\nb,a,2640,45",
        "A node,B node,length_in_mile,speed_limit_in_mph,direction\na,b,0.5,45,0",
        "from,to,length,speed (m/s),directed\na,b,804.672,20.1168,FALSE",
        "from,to,length,speed\na,b,0.5 mi,45 mph\nb,a,2640 ft,20.1168 m/s",
        "from,to,miles,speed_limit,oneway\na,b,0.5,45,no",
        "origin,destination,dist_km,duration_min,two_way\na,b,0.804672,0.6666667,1",
    ],
)
def test_units_and_directions_have_many_spellings(read, text):
    streets = read(text)
    assert times(streets) == {("a", "b"): 40, ("b", "a"): 40}
    assert streets.metres == pytest.approx([804.672] * 2)


def test_speeds_that_are_round_only_in_kmh_are_metres_a_second(read):
    streets = read("from,to,length,freespeed\n1,2,1389,13.89\n2,1,833,8.33")
    assert times(streets) == {(1, 2): 100, (2, 1): 100}
    assert "'freespeed' is read as m/s" in streets.notes[0]


DEGREES = "from_lat,from_lon,to_lat,to_lon"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,length_furlongs\n1,2,5", "no length .* 'length_furlongs' could be it"),
        ("from,to,length,fftt\n1,2,500,2", "no time .* 'fftt' could be it"),
        ("from,to,length,highway,amPeakSpeed\n1,2,500,primary,9", "'amPeakSpeed' could be it"),
        ("from,to,length,car_backward\n1,2,500,1", "no direction .* 'car_backward' could be it"),
        ("from,to,length,p_lat,p_lon\n1,2,500,48,11", "no positions .* 'p_lat' could be one"),
        ("from,to,length\n1,2,0.09\n2,1,0.09", "'length' is in doubt.* 0.09 m"),
        ("from,to,length,travel_time\n1,2,1000,2", "'travel_time' is in doubt.* 1.8e\\+03 km/h"),
        ("from,to,length,speed\n1,2,1000,833", "'speed' is in doubt"),
        (f"from,to,length,{DEGREES}\n1,2,0.7,60,25,60.01,25", "'length' is in doubt.* coordinates"),
        (f"from,to,km,{DEGREES}\n1,2,1112,60,25,60.01,25", "'km' is in doubt"),
        ("from_node_id,to_node_id,length,free_speed\n1,2,277,25", "no config.csv"),
        ("from,to,x1,y1,x2,y2\n1,2,40.1,116.1,40.2,116.2", "x looks like a latitude"),
        ("from,to,oneway\n1,2,T\n2,1,F", "'T' is not yes, no or -1"),
    ],
)
def test_no_default_replaces_what_the_file_may_hold(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_notes_list_what_was_assumed_and_not_used(read):
    streets = read("from,to,length,lanes,last_edit_time\n1,2,500,2,x\n2,1,500,2,x")
    notes = " ".join(streets.notes)
    for part in ("'length' is read as metres", "one direction", "30 km/h", "lanes, last_edit_time"):
        assert part in notes
    assert streets.invented_positions


def test_a_weight_as_long_as_the_street_is_its_length(read):
    streets = read(f"from,to,weight,oneway,{DEGREES}\n1,2,1200,no,60,25,60.01,25")
    assert (streets.metres.tolist(), streets.seconds.tolist()) == ([1200] * 2, [144] * 2)


def test_lines_place_their_nodes_even_if_some_are_drawn_backwards(read):
    lines = {"1,2": "0 0, 300 0", "2,3": "300 400, 300 0", "3,1": "300 400, 0 0"}
    streets = read("u,v,wkt\n" + "\n".join(f'{k},"LINESTRING ({v})"' for k, v in lines.items()))
    assert streets.xy.tolist() == [[0, 0], [300, 0], [300, 400]]
    assert streets.metres.tolist() == [300, 400, 500]
    assert not streets.invented_positions


def test_lines_may_be_hex_wkb_with_heights_as_postgis_writes_them(read):
    wkb = struct.pack("<BIII9d", 1, 0xA0000002, 32632, 3, 0, 0, 7, 30, 0, 7, 30, 40, 7)
    assert read(f"source,target,oneway,geom\n1,2,no,{wkb.hex()}").metres.tolist() == [70, 70]


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def gmns(folder, length, **more):
    """A ring of six links, each a hundredth of a degree along a meridian."""
    rows = [
        f"{n},{a},{b},1,{length},45"
        for n, (a, b) in enumerate(["12", "23", "34", "43", "32", "21"])
    ]
    files = {
        "link_csv": "\n".join(
            ["link_id,from_node_id,to_node_id,directed,length,free_speed", *rows]
        ),
        "node_csv": "node_id,x_coord,y_coord\n" + "\n".join(f"{n},11.5,48.0{n}" for n in "4321"),
        "config_csv": "dataset_name,short_length,long_length,speed,crs\nx,foot,mile,mph,4326",
    }
    return write(folder, **files | more)


@pytest.mark.parametrize("length", [0.7, 3696], ids=["as config.csv says", "in feet despite it"])
def test_gmns_takes_units_from_its_config_and_checks_them_against_its_nodes(tmp_path, length):
    streets = open_streets(gmns(tmp_path, length))
    assert streets.metres == pytest.approx([0.7 * 1609.344] * 6)
    assert streets.seconds == pytest.approx([56] * 6)
    assert streets.origin == pytest.approx((48.025, 11.5))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"node_csv": "node_id,x_coord,y_coord\n1,0,0\n2,0,9"}, "'3' is not in node.csv"),
        ({"node_csv": "node_id,x_coord,y_coord\n1,0,0\n1,0,9"}, "'1' is in an earlier row"),
        ({"config_csv": "long_length,speed\nleague,mph"}, "'league' is not a known unit"),
        ({"config_csv": "long_length,crs\nmile,Atlantis"}, "'Atlantis' is not known"),
        ({"config_csv": "long_length,crs\nmile,32632"}, "do not fit its coordinate system"),
    ],
)
def test_bad_files_beside_the_links_are_refused(tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        open_streets(gmns(tmp_path, 0.7, **more))


def test_gmns_uses_and_shared_geometry_are_read(tmp_path):
    write(
        tmp_path,
        link_csv="from_node_id,to_node_id,directed,geometry_id,dir_flag,allowed_uses\n"
        '1,2,1,g,1,"AUTO, BIKE"\n2,1,1,g,-1,ALL\n2,3,0,h,0,WALK',
        geometry_csv='geometry_id,geometry\nh,"LINESTRING (30 40,30 90)"\n'
        'g,"LINESTRING (0 0,30 0,30 40)"',
    )
    streets = open_streets(tmp_path / "link.csv")
    assert (streets.junction_ids.tolist(), streets.metres.tolist()) == ([1, 2], [70, 70])
    assert streets.for_vehicle("foot").junction_ids.tolist() == [1, 2, 3]


def test_fleetpy_gives_nodes_and_their_projection_in_files_of_their_own(tmp_path):
    write(
        tmp_path / "base",
        edges_csv="from_node,to_node,distance,travel_time,source_edge_id\n0,1,510,60,\n1,0,510,70,",
        nodes_csv="node_index,is_stop_only,pos_x,pos_y\n0,False,500000,0\n1,False,500000,500",
        crs_info="epsg:32632\n",
    )
    streets = open_streets(tmp_path)
    assert times(streets) == {(0, 1): 60, (1, 0): 70}
    assert degrees_on_map(streets, [0.0], [9.0])[0] == pytest.approx(streets.xy[0], abs=0.01)
