import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from couriergym.data.tables.table import read_table
from couriergym.data.tables.times import read_times
from couriergym.errors import InputError

COLUMNS = {"order_id": ["order"], "tip": [], "metres": []}


@pytest.fixture
def read(tmp_path):
    def read(content, renames=None):
        path = tmp_path / "orders.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, COLUMNS, renames)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "order_id,tip\nå1,1.5\nNA,1200\n",
        "\ufefforder_id,tip\r\nå1,1.5\r\nNA,1200",
        "order_id,tip\rå1,1.5\rNA,1200\r",
        "order_id;tip\nå1;1,5\nNA;1.200\n",
        "order_id\ttip\nå1\t1,5\nNA\t1\u00a0200\n",
        "order_id  tip\nå1   1.5\nNA   1200\n",
        ' Order ID , TIP \n å1 , "1.5"\nNA,"1,200"\n',
        'order,tip\n"å1","1,5"\nNA,12e2\n',
        "sep=;\norder_id;tip\nå1;1.5\nNA;1200\n",
        "Tip for each order\nMay 2024\n\norder_id,tip\nå1,1.5\nNA,1200\n",
        "\n,\norder_id,tip\n\nå1,1.5\n,\n  \nNA,1200\n,\n\n",
        "order_id,tip\nå1,1.5,\nNA,1200,\n",
        "order_id,tip\nå1,1.5\nNA,1200\n".encode("utf-16"),
        '"Order\nID",tip\nå1,1.5\nNA,1200\n',
        "order_id,tip\nå1,1.5\n\ufefforder_id,tip\nNA,1200\n",
        "order_id,tip\nå1,1.5\nNA,1200\nTotal,1201.5\n",
        "order_id;note;tip\nå1;x;1,5\nNA;y;1200\n\nGrand total:;;1.201,50 €\n",
        "order_id,tip\nå1,1.5\nNA,1200\n".encode("cp1252"),
        "order_id,tip\n\u200ba\u030a1\u00a0,1.5\nNA,1200\n",
        ',tip,note,order_id\n0,1.5,"two\nlines",å1\n1,1200,,NA\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    table = read(text)
    assert table.text("order_id").tolist() == ["å1", "NA"]
    assert table.numbers("tip").tolist() == [1.5, 1200]
    assert "metres" not in table


@pytest.mark.parametrize(
    ("text", "tip"),
    [
        ("order,tip\na,1.250", 1.25),
        ("metres;tip\n0,5;1,250", 1.25),
        ("metres;tip\n0,5;1.250", 1250),
        ("metres\ttip\n0,5\t1.250", 1250),
        ("metres;tip\n0.5;1,250", 1250),
    ],
)
def test_the_rest_of_the_file_settles_a_number_with_two_readings(read, text, tip):
    assert read(text).numbers("tip").tolist() == [tip]


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["7.0", "8", "007", '="009"'], ["7", "8", "007", "009"]),
        (["1.0", "1.1"], ["1.0", "1.1"]),
        (["Old\u00a0Town", "Old Town"], ["Old Town", "Old Town"]),
        (["'=1", "'twas", "1E5"], ["=1", "'twas", "1E5"]),
        (["Total", "Max", "Total"], ["Total", "Max", "Total"]),
    ],
)
def test_ids_are_as_they_were_before_a_spreadsheet_had_them(read, cells, ids):
    assert read("order,tip\n" + ",1\n".join([*cells, ""])).ids("order_id").tolist() == ids


@pytest.mark.parametrize("cell", ["1E+05", "1.23457E+11", "1e+05"])
def test_a_rounded_id_is_refused(read, cell):
    with pytest.raises(InputError, match=r"line 2.*a spreadsheet has rounded"):
        read(f"order,tip\n{cell},1").ids("order_id")


def test_a_workbook_reads_like_csv(tmp_path):
    path, start = tmp_path / "orders.xlsx", datetime.datetime(1971, 1, 1)
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Read me").write("A1", "Tip")
        sheet = book.add_worksheet()
        book.add_worksheet("Empty")
        stamp, hours = (book.add_format({"num_format": f}) for f in ("d/m/yy h:mm", "[h]:mm"))
        sheet.write("B2", "Monday's orders")
        sheet.write_row("B4", ["Order", "Tip", "At", "Clock", "Metres"])
        sheet.write_column("B5", ["007", 100_000, "Total"])
        sheet.write_column("C5", [1.125, 2, 3.125])
        sheet.write_column("D5", [start, start + datetime.timedelta(minutes=1_051)], stamp)
        sheet.write_column("E5", [0.75, 1.125], hours)
        sheet.write_formula("F6", "=1/0", None, "#DIV/0!")
    table = read_table(path, COLUMNS | {"at": [], "clock": []})
    assert table.ids("order_id").tolist() == ["007", "100000"]
    assert table.numbers("tip").tolist() == [1.125, 2]
    assert (read_times(table, "at").values / 60 - 365 * 1_440).tolist() == [0, 1_051]
    assert (read_times(table, "clock").values / 3_600).tolist() == [18, 27]
    with pytest.raises(InputError, match="line 6, column 'Metres': '#DIV/0!'"):
        table.numbers("metres", allow_blank=True)


def test_a_workbook_with_two_sheets_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "orders.xlsx") as book:
        for name in ("Monday", "Tuesday"):
            book.add_worksheet(name).write_column("A1", ["tip", 1])
    with pytest.raises(InputError, match="Monday, Tuesday"):
        read_table(tmp_path / "orders.xlsx", COLUMNS)


def test_blanks_are_nan_where_allowed(read):
    tips = read("order,tip\na,\nb,N/A\nc,2").numbers("tip", allow_blank=True)
    np.testing.assert_array_equal(tips, [np.nan, np.nan, 2])


def test_a_rename_overrides_the_usual_heading(read):
    table = read("order,tip,Gratuity ($)\na,1,2", {"tip": "gratuity"})
    assert table.numbers("tip").tolist() == [2]


@pytest.mark.parametrize(
    ("renames", "message"),
    [({"tip": "bonus"}, "has no column 'bonus'"), ({"tips": "tip"}, "no column 'tips'. Choose")],
)
def test_a_bad_rename_is_refused(read, renames, message):
    with pytest.raises(InputError, match=message):
        read("order,tip\na,1", renames)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Title\n\norder,Tip\n"a\nb",1\n\nc,lots\nd,x', "line 7, column 'Tip': 'lots'.*1 more row"),
        ("order,tip\na,inf", "'inf' is not a number"),
        ("order,tip\na,1\nb", "line 3, column 'tip': '' is not a number"),
        ("order;tip\na;1,5\nb;2.5", "line 3.*written like 1234,5"),
        ("order;tip\na;1.250", "'1.250' could have decimals or thousands"),
        ('order,tip\na,"1,250"', "'1,250' could have decimals or thousands"),
        ("order,tip\na,1,5", "line 2: more cells than the header"),
        ("order,tip\na,1\nb,1,5,6", "line 3: more cells than the header"),
        ('order,tip\na,1\n"b,2\nc,3', "line 3: a quotation mark is never closed"),
        ("order,tip,note\na,1,\nb,1,5,", "line 3: more cells than the header"),
        ('order,note,tip\na,"Jo,1\nb,"Al,2\nc,x,3', "line 2: a quotation mark is never closed"),
        ('order,tip,note\na,1,"Jo\nb,2,Al', "line 2: a quotation mark is never closed"),
        ("order,tip\n" + "a,1\n" * 2**18 + "b,1,5", "line 262146: more cells than the header"),
        ("order,tip\na,1\ntip,order\n2,b", "line 3: a second header"),
        ("order,tip\na,1\nb,2\n,3", "line 4: this looks like a row of totals"),
        ("order,tip\na,1\nb,2\nAverage,1.5", "line 4: this looks like a row of totals"),
        ("order,at,tip\na,x,1\nMonday Total,,1\nb,y,2", "line 3.*totals among the data"),
        ("order,at,tip\na,x,1\nb,y,2\nSumme,,3", "line 4: this looks like a row of totals"),
        ("order,at,tip\na,x,1\nb,y,2\n,2,3", "line 4: this looks like a row of totals"),
        ('metres,tip\n"0,5",1.250', "could have decimals or thousands"),
        ("order,tip,metres\n,-,(km)\na,1,2", "line 2: a row of units"),
        ("order,tip\na,1_0", "'1_0' is not a number"),
        ("a,1\norder,tip\nb,2", "line 1: this looks like data"),
        ("order,tip,Tip\na,1,2", "two columns named 'tip'"),
        ("order,fee\na,1", "no column 'tip'. It has: order, fee"),
        ("a,1\nb,2", "no header.*It begins: a,1"),
        ("order,tip\n,\n", "no rows"),
        ("\n", "is empty"),
        ("order,tip\na,1".encode("utf-16-le"), "Save it as CSV UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("tip")


def test_parquet_reads_like_csv(tmp_path):
    frame = pd.DataFrame({"Order": [7, 8], "tip": [1.25, None]}).set_index("Order")
    frame.to_parquet(tmp_path / "orders.parquet")
    table = read_table(tmp_path / "orders.parquet", COLUMNS)
    assert table.text("order_id").tolist() == ["7", "8"]
    np.testing.assert_array_equal(table.numbers("tip", allow_blank=True), [1.25, np.nan])
    with pytest.raises(InputError, match="row 2, column 'tip'"):
        table.numbers("tip")


@pytest.mark.parametrize("name", ["absent.csv", "broken.parquet", "broken.xlsx"])
def test_an_unreadable_file_is_refused(tmp_path, name):
    for suffix in ("parquet", "xlsx"):
        (tmp_path / f"broken.{suffix}").write_text("order,tip")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name, COLUMNS)
