"""Files past a limit are refused by a process that has no room to hold them."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from couriergym.data import user_files
from couriergym.data.street_maps import open_streets, osm_contents
from couriergym.errors import InputError

CAPPED_READER = """
import resource, sys
from pathlib import Path
import couriergym.data.street_maps.edge_lists, couriergym.data.days.logged_days
import couriergym.data.street_maps.osm
from couriergym.data.days import open_day
from couriergym.data.street_maps import open_streets
from couriergym.errors import InputError

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (300 << 20),) * 2)
for path in map(Path, sys.argv[1:]):
    try:
        print(open_streets(path) if path.stem.startswith("map") else open_day(path.parent))
    except InputError as error:
        print(error)
"""


def sparse(size, start=b""):
    def write(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(size)

    return write


def lines(header, count):
    return lambda path: path.write_bytes(header + b"\n" + b"1\n" * count)


def packed(element, millions):
    member = gzip.compress(element * 100_000, 1)
    return lambda path: path.write_bytes(member * (10 * millions + 1))


def long_parquet(path):
    pd.DataFrame({"placed_at": np.zeros(5_000_001, np.int8)}).to_parquet(path)


def workbook_with_a_far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "placed_at")
        sheet.write("BZ1048576", 1)


TOO_LARGE = [
    *[
        (name, sparse(3 << 30), "over 2,048 MB")
        for name in ("orders.csv", "orders.parquet", "orders.xlsx", "map.graphml", "map.osm")
    ],
    ("map.osm.pbf", sparse(1 << 30), "over 512 MB"),
    ("terms.json", sparse(1 << 30), "over 1 MB"),
    ("orders.csv", sparse(2 << 30, b"placed_at\n"), "line 2: a NUL byte"),
    ("orders.csv", lines(b"placed_at", 5_100_000), "over 5,001,000 lines"),
    ("orders.csv", lines(b"placed_at" + b"," * 999, 500_000), "400,000,000 cells"),
    ("orders.csv", lines(b"placed_at" + b"," * 20_000, 1), "16,384 columns"),
    ("orders.parquet", long_parquet, "over 5,000,000 rows"),
    ("orders.xlsx", workbook_with_a_far_cell, "over 25,000,000 cells"),
    ("instance_parameters.txt", lines(b"x", 1_000_001), "over 1,000,000 lines"),
    ("map.csv", lines(b"from,to", 8_100_000), "over 8,001,000 lines"),
    ("map.graphml.gz", packed(b'<node id="1"/>', 2), "over 2,000,000 nodes"),
    ("map.graphml.gz", packed(b'<edge source="1" target="2"/>', 8), "over 8,000,000 edges"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_file_past_a_limit_is_refused_in_little_memory(tmp_path):
    paths = [tmp_path / str(number) / name for number, (name, _, _) in enumerate(TOO_LARGE)]
    for path, (_, write, _) in zip(paths, TOO_LARGE, strict=True):
        path.parent.mkdir()
        write(path)
        if path.name == "terms.json":
            path.with_name("orders.csv").touch()
    run = subprocess.run(
        [sys.executable, "-c", CAPPED_READER, *paths], capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    for message, (_, _, expected) in zip(run.stdout.splitlines(), TOO_LARGE, strict=True):
        assert expected in message


def test_packed_files_are_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(user_files.check_size, "__defaults__", (1 << 20,))
    (tmp_path / "map.graphml.gz").write_bytes(gzip.compress(b" " * (2 << 20)))
    with xlsxwriter.Workbook(tmp_path / "map.xlsx") as book:
        book.add_worksheet().write_column("A1", [f"{row:30000}." for row in range(50)])
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="over 1 MB"):
            open_streets(path)


def test_osm_roads_are_counted_as_they_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(osm_contents, "MAX_ROAD_POINTS", 3)
    way = '<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way>'
    (tmp_path / "map.osm").write_text(f'<osm version="0.6">{way * 2}</osm>')
    with pytest.raises(InputError, match="over 3 road points"):
        open_streets(tmp_path / "map.osm")
