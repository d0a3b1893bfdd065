"""One day worked by hand: read, summarised, written as a solution, and checked."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from couriergym.data import grubhub_checker
from couriergym.data.days import open_day
from couriergym.data.grubhub import write_solution
from couriergym.data.grubhub_checker import check_solution
from couriergym.errors import InputError
from couriergym.world.day import Couriers, Legs, Outcome, Terms
from couriergym.world.day_summary import least_click_to_door, summarise

NAN = np.nan
INSTANCE = {
    "instance_parameters": "meters_per_minute|pickup service minutes|dropoff service minutes|"
    "target click-to-door|maximum click-to-door|pay per order|guaranteed pay per hour\n"
    "100|4|4|40|90|10|15\n",
    "restaurants": "restaurant|x|y\nr1|0|0\nr2|1000|0\n",
    "orders": "order|x|y|placement_time|restaurant|ready_time\no3|1000|250|20|r2|30\n"
    "o1|300|400|5|r1|15\no2|300|0|8|r1|16\no4|0|100|100|r1|130\n",
    "couriers": "courier|x|y|on_time|off_time\nc1|0|250|0|60\nc2|0|0|0|120\n",
}
SOLUTION = {
    "assignments": "assignment_time pickup_time courier orders\n8 16 c1 o1 o2\n35 44 c1 o3\n",
    "orders": "order placement_time ready_time pickup_time dropoff_time courier\n"
    "o1 5 15 16 25 c1\no2 8 16 16 33 c1\no3 20 30 44 51 c1\n",
    "couriers": "courier departure_time origin destination\n"
    "c1 8 0 r1\nc1 18 r1 o1\nc1 27 o1 o2\nc1 35 o2 r2\nc1 46 r2 o3\n",
}


def minutes(*values):
    return np.array(values) * 60.0


OUTCOME = Outcome(
    courier=[0, 0, 0, -1],
    assigned_at=minutes(5, 8, 35, NAN),
    arrived_at=minutes(11, 11, 42, NAN),
    picked_up_at=minutes(16, 16, 44, NAN),
    delivered_at=minutes(25, 33, 51, NAN),
    legs=Legs(
        [0] * 5,
        minutes(8, 18, 27, 35, 46),
        minutes(11, 23, 31, 42, 49),
        to_restaurant=[0, -1, -1, 1, -1],
        to_order=[-1, 0, 1, -1, 2],
    ),
)
NOTHING = Outcome([-1] * 4, *[[NAN] * 4] * 4, Legs([], [], [], [], []))


@pytest.fixture
def folder(tmp_path):
    def write(*edits):
        files = {name: text.replace("|", "\t") for name, text in INSTANCE.items()}
        files |= {f"solution_info_{name}": text for name, text in SOLUTION.items()}
        for old, new in edits:
            assert any(old in text for text in files.values())
            files = {name: text.replace(old, new) for name, text in files.items()}
        for name, text in files.items():
            (tmp_path / f"{name}.txt").write_text(text)
        return tmp_path

    return write


def trips(day):
    metres = np.linalg.norm(day.restaurants.xy[day.orders.restaurant] - day.orders.xy, axis=1)
    return np.ceil(metres / day.terms.metres_per_minute) * 60


def test_an_instance_is_read_in_seconds_and_sorted(folder):
    day = open_day(folder(), pay_per_order=12)
    assert list(day.orders.ids) == ["o1", "o2", "o3", "o4"]
    assert list(day.orders.restaurant) == [0, 0, 1, 0]
    assert list(day.orders.ready_at) == [900, 960, 1800, 7800]
    assert list(trips(day)) == [300, 180, 180, 60]
    assert day.terms.one_restaurant_bundles and day.terms.pay_per_order == 12


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("r2\t30", "r9\t30"), "orders.txt, line 2: restaurant 'r9'"),
        (("r2\t30", "r2\tsoon"), "line 2: ready_time 'soon' is not a number"),
        (("r2\t30", "r2"), "line 2: 5 tab-separated cells, not 6"),
        (("r2\t30", "r2\t10"), "'o3' is ready before it is placed"),
        (("o3\t", "o1\t"), "'o1' appears twice"),
        (("r2\t1000", "r2\t1.250"), "line 3: x '1.250' is not a whole number"),
    ],
)
def test_a_damaged_instance_is_refused(folder, edit, message):
    with pytest.raises(InputError, match=message):
        open_day(folder(edit))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"capasity": 2}, "did you mean 'capacity'"),
        ({"capacity": 0}, "capacity must be"),
        ({"streets": "generated"}, "takes no streets"),
    ],
)
def test_bad_settings_are_refused(folder, settings, message):
    with pytest.raises(InputError, match=message):
        open_day(folder(), **settings)


def test_an_outcome_must_be_consistent():
    with pytest.raises(InputError, match="row 3 needs both a courier and delivered_at"):
        replace(OUTCOME, courier=[0, 0, 0, 0])
    with pytest.raises(InputError, match=r"must have shape \(4,\)"):
        replace(OUTCOME, arrived_at=[0])


def test_the_summary_of_the_worked_day(folder):
    day = open_day(folder())
    expected = {
        "orders": 4,
        "delivered": 3,
        "mean_click_to_door": (20 + 25 + 31) / 3,
        "penalised_click_to_door": (20 + 25 + 31 + 90) / 4,
        "p50_click_to_door": 25,
        "mean_ready_to_pickup": (1 + 0 + 14) / 3,
        "share_within_promise": 0.75,
        "orders_per_bundle": 1.5,
        "utilisation": (22 + 2 * 4 + 3 * 4) / 180,
        "pay": 30 + 30,
        "floor_click_to_door": (19 + 15 + 17 + 90) / 4,
        "floor_share_undelivered": 0.25,
    }
    summary = summarise(day, OUTCOME, trips(day))
    assert {name: summary[name] for name in expected} == pytest.approx(expected)


def test_the_floor_waits_for_a_shift_and_respects_the_cap(folder):
    day = open_day(folder())
    late = Couriers(["a", "b"], np.zeros((2, 2)), minutes(0, 88), minutes(15, 200))
    day = replace(day, couriers=late)
    assert list(least_click_to_door(day, trips(day)) / 60) == [19, 89, 77, 35]
    day = replace(day, terms=replace(day.terms, max_click_to_door=88 * 60))
    assert least_click_to_door(day, trips(day))[1] == np.inf


def test_a_day_with_no_deliveries(folder, tmp_path):
    day = open_day(folder())
    summary = summarise(day, NOTHING, trips(day))
    assert summary["penalised_click_to_door"] == 90 and np.isnan(summary["mean_click_to_door"])
    write_solution(day, NOTHING, tmp_path / "out")
    assert check_solution(tmp_path, tmp_path / "out") == []


def test_the_solution_is_written_as_published_and_never_over_another(folder, tmp_path):
    day = open_day(folder())
    write_solution(day, OUTCOME, tmp_path / "out")
    first = tmp_path / "out" / "solution_info_assignments.txt"
    for name, text in SOLUTION.items():
        assert first.with_stem(f"solution_info_{name}").read_text() == text
    first.unlink()
    with pytest.raises(InputError, match="File exists"):
        write_solution(day, NOTHING, tmp_path / "out")
    assert not first.exists()
    assert first.with_stem("solution_info_orders").read_text() == SOLUTION["orders"]


def test_the_worked_solution_is_feasible(folder):
    assert check_solution(folder(), folder()) == []


@pytest.mark.parametrize(
    ("edits", "violation"),
    [
        ([("8 16 c1", "7 16 c1")], "o2 is assigned at 7, before it is placed"),
        (
            [("r1\t16", "r1\t17"), ("o2 8 16", "o2 8 17")],
            "o2 is picked up at 16, before it is ready",
        ),
        ([("0\t60", "0\t43")], "picked up at 44, after off_time"),
        ([("c1 8 0", "c1 9 0"), ("0\t60", "9\t60")], "assigned at 8, before on_time"),
        ([("c1 8 0", "c1 12 0")], "arrives at 15, so cannot pick up o1+o2 at 16"),
        ([("c1\t0\t250", "c1\t0\t601")], "arrives at 15, so cannot pick up"),
        ([("c1 18 r1", "c1 17 r1"), ("16 25", "16 24")], "before the pick-up service ends at 18"),
        ([("44 51", "44 50")], "arrives at 49, so cannot drop off o3 at 50"),
        ([("44 51", "44 52")], "arrives at 49, so cannot drop off o3 at 52"),
        ([("c1 27 o1", "c1 26 o1"), ("16 33", "16 32")], "before the drop-off service ends at 27"),
        ([("c1 46 r2", "c1 106 r2"), ("44 51", "44 111")], "o3 takes longer than the maximum"),
        ([("r1\t16", "r2\t16")], "o1+o2 comes from more than one restaurant"),
        ([("r2\t30", "r1\t30")], "picks up o3 at r2, the wrong restaurant"),
        ([("35 o2 r2", "35 o1 r2")], "leaves o1 at 35, but is at o2"),
        ([("c1 o1 o2", "c1 o2 o1")], "goes to o1, but has o2+o1 on board"),
        ([("c1 46 r2 o3\n", "c1 46 r2 o3\nc1 53 o3 o4\n")], "has nothing on board"),
        ([("c1 35 o2 r2\nc1 46 r2 o3\n", "")], "never travels to o3"),
        ([("35 44 c1 o3", "35 44 c1 o3 o1")], "o1 is assigned more than once"),
        ([("35 44 c1 o3", "45 44 c1 o3")], "before its assignment"),
        ([("o3 20 30 44 51 c1\n", "")], "o3 must be listed once"),
        ([("o3 20 30", "o3 21 30")], "the row for o3 disagrees"),
        ([("35 44 c1", "35 44 c9")], "c9 is not a courier"),
        ([("o2 r2", "o2 r9")], "r9 is not a place"),
        ([("c1 o3", "c1 o9"), ("o3 20", "o9 20")], "o9 is not an order"),
        ([("c1 27", "c2 0 0 r1\nc1 27")], "not listed together"),
        ([("c1 27", "c1 nan")], "line 4 is malformed"),
        ([("0\t120", "5\t120"), ("c1 8 0", "c2 4 0 r1\nc1 8 0")], "leaves 0 at 4, before on_time"),
    ],
)
def test_each_broken_rule_is_the_one_reported(folder, edits, violation):
    path = folder(*edits)
    [found] = check_solution(path, path, repositioning=True)
    assert violation in found


@pytest.mark.parametrize(
    ("edit", "violation"),
    [
        (("c1 8 0 r1", "c1 7 0 r1"), "sets off for o1+o2 at 7, ahead of its assignment"),
        (("c1 8 0 r1", "c1 0 0 r1\nc1 8 r1 r1"), "goes to r1 at 0 without a pick-up"),
    ],
)
def test_repositioning_must_be_allowed(folder, edit, violation):
    path = folder(edit)
    [found] = check_solution(path, path)
    assert violation in found
    assert check_solution(path, path, repositioning=True) == []


def test_the_checker_imports_nothing_of_ours():
    tree = ast.parse(Path(grubhub_checker.__file__).read_text())
    imports = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert imports and not any("couriergym" in line or "from ." in line for line in imports)


def test_published_instances_match_their_own_statistics_and_the_known_floor(shared_data):
    floors = []
    for path in sorted((shared_data / "grubhub-mdrp" / "instances").iterdir()):
        day, lines = open_day(path), (path / "instance_characteristics.txt").read_text().split("\n")
        counts = [int(line.split()[-1]) for line in lines[:3]]
        assert [len(day.orders), len(day.restaurants), len(day.couriers)] == counts
        mean_trip = float(next(line for line in lines if line.startswith("mean")).split()[-1])
        assert trips(day).mean() / 60 == pytest.approx(mean_trip, abs=0.0051)
        assert day.terms.max_click_to_door == Terms().max_click_to_door
        least = least_click_to_door(day, trips(day)) / 60
        floors.append([np.minimum(least, 90).mean(), 100 * np.isinf(least).mean()])
    assert len(floors) == 144
    assert list(np.mean(floors, axis=0).round(2)) == [30.72, 0.37]
