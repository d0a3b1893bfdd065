import numpy as np
import pandas as pd
import pytest

from couriergym.data.tables import read_table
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
        ("metres;tip\n0.5;1,250", 1250),
    ],
)
def test_the_rest_of_the_file_settles_a_number_with_two_readings(read, text, tip):
    assert read(text).numbers("tip").tolist() == [tip]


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
        ("a,1\norder,tip\nb,2", "line 1: this looks like data"),
        ("order,tip,Tip\na,1,2", "two columns named 'tip'"),
        ("order,fee\na,1", "no column 'tip'. It has: order, fee"),
        ("a,1\nb,2", "no header.*It begins: a,1"),
        ("order,tip\n,\n", "no rows"),
        ("\n", "is empty"),
        ("order,tip\nå,1".encode("latin-1"), "line 2: not UTF-8"),
        ("order,tip\na,1".encode("utf-16-le"), "Save it as CSV UTF-8"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("tip")


def test_parquet_reads_like_csv(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"Order": [7, 8], "tip": [1.25, None]}).set_index("Order")
    frame.to_parquet(tmp_path / "orders.parquet")
    table = read_table(tmp_path / "orders.parquet", COLUMNS)
    assert table.text("order_id").tolist() == ["7", "8"]
    np.testing.assert_array_equal(table.numbers("tip", allow_blank=True), [1.25, np.nan])
    with pytest.raises(InputError, match="row 2, column 'tip'"):
        table.numbers("tip")


@pytest.mark.parametrize("name", ["absent.csv", "broken.parquet"])
def test_an_unreadable_file_is_refused(tmp_path, name):
    (tmp_path / "broken.parquet").write_text("order,tip")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name, COLUMNS)
