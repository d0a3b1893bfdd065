"""Damaged files give a result or an InputError, and whole ones the values that were written."""

import csv
import datetime
import io
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from couriergym.data.days import open_day
from couriergym.data.freight_logs import read_market
from couriergym.data.grubhub import PARAMETERS
from couriergym.data.grubhub_checker import check_solution
from couriergym.data.street_maps import open_streets
from couriergym.data.tables.table import read_table
from couriergym.data.tables.timeline import TimeOptions
from couriergym.data.tables.times import read_times
from couriergym.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)

LOG = {
    "orders.csv": "id,date,placed_at,ready_at,restaurant,pickup_lat,pickup_lon,customer_lat,"
    "customer_lon,tip,address,hand_over_minutes\n"
    '1,29/07/2024,5:30 PM,17:45,Inn,60.17,24.94,60.18,24.93,$3.50,"1 Quay, B",2\n'
    "2,29/07/2024,23:55,00:10,Mill,60.16,24.95,60.17,24.92,0,2 Quay,3.5\n",
    "couriers.csv": "courier;on_at;off_at\nx;2024-07-29 17:00;2024-07-30 02:00\n",
    "terms.json": '{"version": 1, "time_unit": "minutes", "terms": {"capacity": 2}}',
}
PLAIN_LOG = {
    "orders.csv": "placed_at,ready_at,pickup_x,pickup_y,customer_x,customer_y\n"
    "600,615,0,0,300,400\n700,720,900,0,10,10\n",
    "couriers.csv": "on_at,off_at,x,y\n540,900,5,5\n",
}
FREIGHT = {
    "orders.csv": "order_id,origin_lat,origin_lon,dest_lat,dest_lon,placed_at,deadline,fallback\n"
    "1,41.8,-87.6,39.7,-104.9,2024-03-09T08:00-06:00,2024-03-11 09:00 CDT,3200\n"
    "2,34.1,-118.2,47.6,-122.3,2024-03-14T10:30Z,Mar 15 2024 12:00 UTC,2800.5\n",
    "offers.csv": "order_id,offered_at,rate\n1,1710000000,2900\n2,1710420000,2500\n",
    "places.csv": "lat,lon,rain\n40,-100,2.5\n45,-120,9\n",
}
GRUBHUB = {
    "instance_parameters.txt": "\t".join(heading for heading, _ in PARAMETERS.values())
    + "\n320\t4\t4\t40\t90\t10\t15\n",
    "restaurants.txt": "restaurant\tx\ty\nr1\t0\t0\n",
    "orders.txt": "order\tx\ty\tplacement_time\trestaurant\tready_time\no1\t320\t0\t5\tr1\t10\n",
    "couriers.txt": "courier\tx\ty\ton_time\toff_time\nc1\t0\t0\t0\t60\n",
}
SOLUTION = GRUBHUB | {
    "solution_info_assignments.txt": "-\n5 10 c1 o1\n",
    "solution_info_orders.txt": "-\no1 5 10 10 15 c1\n",
    "solution_info_couriers.txt": "-\nc1 5 0 r1\nc1 12 r1 o1\n",
}
EDGES = "u,v,u_lat,u_lon,v_lat,v_lon,km,oneway,maxspeed\n1,2,60,25,60.01,25,1.2,no,25 mph\n"
GRAPHML = """<graphml><key id="g" attr.name="geometry"/><key id="x"/><key id="y"/>
<key id="speed"><default>30</default></key><graph edgedefault="undirected">
<node id="1"><data key="x">24.9</data><data key="y">60.1</data></node>
<node id="2"><data key="x">24.91</data><data key="y">60.11</data></node>
<edge source="1" target="2"><data key="g">LINESTRING (24.9 60.1, 24.9 60.11, 24.91 60.11)</data>
</edge></graph></graphml>"""
OSM = """<osm version="0.6"><node id="1" lat="60.1" lon="24.9"><tag k="amenity" v="cafe"/></node>
<node id="2" lat="60.11" lon="24.9"/><node id="3" lat="60.11" lon="24.91"/>
<way id="1"><nd ref="1"/><nd ref="2"/><nd ref="3"/><tag k="highway" v="primary"/>
<tag k="maxspeed" v="25 mph"/></way></osm>"""


def open_map(folder):
    return open_streets(next(folder.iterdir()))


READERS = {
    "log": (LOG, open_day),
    "plain log": (PLAIN_LOG, open_day),
    "freight": (FREIGHT, lambda f: read_market(f, {}, TimeOptions(time_zone="America/Chicago"))),
    "instance": (GRUBHUB, open_day),
    "solution": (SOLUTION, lambda folder: check_solution(folder, folder)),
    "edge list": ({"a.csv": EDGES}, open_map),
    "bare edge list": ({"a.txt": "from to seconds\n1 2 5\n2 3 0\n3 1 7\n"}, open_map),
    "graphml": ({"a.graphml": GRAPHML}, open_map),
    "osm": ({"a.osm": OSM}, open_map),
}
PIECES = [
    *",;\t\n\r\"' .:-/<>0129\0\ufeff\u00a0\u0663é",
    *["", "", "nan", "inf", "1e308", "-1e308", "1e-320", "9" * 25, "-1", "90", "180", "Total"],
    *["24:00", "99:99", "0001-01-01 00:00", "9999-12-31 23:59Z", "2024-03-10 02:30", "+19:59"],
    *["45502.7291666667", "1722211200", "Feb 30", "Mon", "null", "[]", "true"],
]


def read_damaged(reader, edits):
    """Each edit replaces one word, number or mark of one file."""
    files, read = READERS[reader]
    words = [re.findall(r"[\w.]+|\W", text) for text in files.values()]
    for file, place, piece in edits:
        damaged = words[file % len(words)]
        damaged[-1 - place % len(damaged)] = piece
    with tempfile.TemporaryDirectory() as folder:
        for name, content in zip(files, words, strict=True):
            Path(folder, name).write_bytes("".join(content).encode())
        return read(Path(folder))


@pytest.mark.parametrize("reader", READERS)
def test_the_undamaged_files_are_read(reader):
    assert bool(read_damaged(reader, [])) != (reader == "solution")  # which breaks no rule


@pytest.mark.parametrize("reader", READERS)
@seeded
@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 250), st.sampled_from(PIECES)), max_size=3)
)
def test_a_damaged_file_gives_a_result_or_names_the_cause(reader, edits):
    try:
        assert read_damaged(reader, edits) is not None
    except InputError as error:
        assert len(str(error)) < 1_000


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.text('aé1 ,;|\t"\n', max_size=6).map("x{}x".format),
            st.integers(-(10**9), 10**9),
            st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2090, 1, 1)),
        ),
        min_size=1,
        max_size=4,
    ),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u202f", ",")]),
    pattern=st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]),
)
def test_a_table_in_any_locale_gives_back_its_values(
    rows, separator, line_end, encoding, marks, pattern
):
    text, local = io.StringIO(), str.maketrans(dict(zip(",.", marks, strict=True)))
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerow(["name", "amount", "at"])
    writer.writerows(
        (n, f"{c / 100:,.2f}".translate(local), at.strftime(pattern)) for n, c, at in rows
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.csv").write_bytes(text.getvalue().encode(encoding))
        table = read_table(Path(folder, "a.csv"), {"name": [], "amount": [], "at": []})
    names, cents, stamps = zip(*rows, strict=True)
    assert table.text("name").tolist() == list(names)
    assert table.numbers("amount").tolist() == [amount / 100 for amount in cents]
    seconds = [at.replace(microsecond=0, tzinfo=datetime.UTC).timestamp() for at in stamps]
    assert read_times(table, "at").values.tolist() == seconds
