import datetime

import numpy as np
import pandas as pd
import pytest

from couriergym.data.tables.table import read_table
from couriergym.data.tables.times import read_times
from couriergym.errors import InputError

HALF_PAST_FIVE = datetime.datetime(2024, 7, 29, 17, 30, tzinfo=datetime.UTC).timestamp()


@pytest.fixture
def times(tmp_path):
    def times(*cells, **options):
        path = tmp_path / "log.csv"
        path.write_text("id,at\n" + "".join(f'1,"{cell}"\n' for cell in cells), encoding="utf-8")
        return read_times(read_table(path, {"id": [], "at": []}), "at", **options)

    return times


@pytest.mark.parametrize(
    "cell",
    [
        "2024-07-29 17:30",
        "2024-07-29T17:30:00.000000000",
        "2024/7/29 17:30:00",
        "29/07/2024 17:30",
        "7/29/24 5:30 PM",
        "7/29/2024, 5:30:00\u202fp.m.",
        "29.07.2024 17:30:00,0",
        "29-Jul-24 17:30",
        "29-Jul-2024 17h30",
        "Monday, July 29th, 2024 at 5:30pm",
        "Mon 29/07/2024 17:30",
        "Mon Jul 29 17:30:00 2024",
        "17:30 29-07-2024",
        "2024年7月29日 17:30",
        "20240729 17:30",
    ],
)
def test_spellings_of_one_local_time(times, cell):
    read = times(cell, "", "NaT")
    assert read.kind == "timestamp" and np.isnan(read.utc_offsets).all()
    np.testing.assert_equal(read.values, [HALF_PAST_FIVE, np.nan, np.nan])


@pytest.mark.parametrize(
    "cell",
    [
        "2024-07-29T17:30:00Z",
        "2024-07-29 17:30:00 UTC",
        "2024-07-29 23:00:00+05:30",
        "2024-07-29 12:30:00-05",
        "2024-07-29 20:30 UTC+3",
        "Mon, 29 Jul 2024 10:30:00 -0700",
        "Mon Jul 29 13:30:00 EDT 2024",
        "Mon Jul 29 2024 19:30:00 GMT+0200 (Central European Summer Time)",
        "1722274200",
        "1722274200000",
        "1722274200000000000",
    ],
)
def test_spellings_of_one_instant(times, cell):
    read = times(cell)
    assert read.values - read.utc_offsets == [HALF_PAST_FIVE]


def test_clock_times_dates_and_numbers(times):
    clock = times("12:05 AM", "12:05 pm", "9:00:30", "25:00")
    assert (clock.kind, list(clock.values)) == ("clock", [300, 43_500, 32_430, 90_000])
    assert (times("2 Jan 1970").kind, times("1970-01-02").values) == ("date", [86_400])
    assert (times("12,5").kind, times("12,5").values) == ("number", [12.5])


def test_the_order_of_day_and_month_is_shown_or_given(times):
    february = times("2024-02-01 10:00").values[0]
    assert times("01/02/2024 10:00", "13/02/2024 10:00").values[0] == february
    assert times("02/01/2024 10:00", "02/13/2024 10:00").values[0] == february
    assert times("01/02/2024 10:00", day_first=True).values[0] == february
    assert times("01.02.2024 10:00").values[0] == february


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024 10:00", "01/02/2024 10:00"], "line 3.*Set day_first"),
        (["13/01/2024 10:00", "01/14/2024 10:00"], "line 3.*has not the day first"),
        (["2024-02-30 10:00"], "is not a time written like"),
        (["July 29 10:00"], "is not a time written like"),
        (["10:00", "soon"], "line 3.*is not a time written like"),
        (["2024-07-29 10:00", "2024-07-29"], "line 3.*is not a time written like"),
        (["2024-07-29 10:00", "11:00"], "line 3.*has no date"),
        (["10:61"], "is not a time of day"),
        (["13:00 PM"], "is not a time of day"),
        (["2024-07-29 10:00 CST", "2024-07-29 10:00 IST"], "zone that is unknown or not unique"),
        (["2024-07-29 17:30-18:00"], "zone that is unknown"),
        (["1722274200", "7"], "line 3.*not an epoch time"),
    ],
)
def test_what_has_no_one_meaning_is_refused(times, cells, message):
    with pytest.raises(InputError, match=message):
        times(*cells)


def test_parquet_timestamps_keep_their_zone(tmp_path):
    stamps = pd.to_datetime(["2024-07-29 19:30", None]).tz_localize("Europe/Berlin")
    pd.DataFrame({"at": stamps, "id": [7, None]}).to_parquet(tmp_path / "log.parquet")
    table = read_table(tmp_path / "log.parquet", {"at": [], "id": []})
    read = read_times(table, "at")
    np.testing.assert_equal(read.values - read.utc_offsets, [HALF_PAST_FIVE, np.nan])
    assert list(table.text("id", allow_blank=True)) == ["7", ""]


def test_a_real_log_with_two_clocks(shared_data):
    [path] = (shared_data / "dasher-log").glob("*.csv")
    table = read_table(path, {"date": [], "time": [], "order_created_time": []})
    offered = read_times(table, "date").values + read_times(table, "time").values
    created = read_times(table, "order_created_time").values
    assert np.nanmedian(created - offered) / 3_600 == pytest.approx(7, abs=0.5)
