import pytest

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
