"""Plans for the tables that a dispatch team has. Couriers ride 320 m a minute."""

import io

import numpy as np
import pandas as pd
import pytest

import couriergym
from couriergym.cli.main import main

ORDERS = """\
order_id,placed_at,expected_ready_at,restaurant_id,restaurant_x,restaurant_y,customer_x,customer_y,courier_id,status
001,12:00,12:10,R,0,0,3200,0,ann,picked up
002,12:10,12:30,R,0,0,0,1600,bob,assigned
=3,12:15,12:20,S,9600,0,9600,3200,,new
004,11:00,11:10,R,0,0,0,1600,ann,delivered
005,10:00,10:10,R,0,0,0,1600,,
"""
COURIERS = """\
courier_id,x,y,off_at
ann,1600,0,20:00
bob,0,640,20:00
cy,9600,960,
"""


def frames():
    return [pd.read_csv(io.StringIO(text), dtype={"order_id": str}) for text in (ORDERS, COURIERS)]


def stops(result):
    rows = result.table.dropna(subset="courier_id")
    return rows[["courier_id", "action", "order_id", "expected_at"]].to_numpy().tolist()


class Idle(couriergym.Dispatcher):
    def plan(self, snapshot):
        return None


def test_a_worked_state_from_the_command_line(tmp_path, capsys):
    (tmp_path / "orders.csv").write_text(ORDERS)
    (tmp_path / "couriers.csv").write_text(COURIERS)
    out = tmp_path / "plan.csv"
    command = ["plan", "nearest", str(tmp_path), "--at", "12:20", "--out", str(out)]
    assert main(command) == 0
    assert capsys.readouterr().out.splitlines()[:9] == [
        "Courier ann",
        "   1  12:27:00  drop off 001",
        "Courier bob",
        "   1  12:30:00  pick up 002 at R",
        "   2  12:39:00  drop off 002",
        "Courier cy",
        "   1  12:25:00  pick up =3 at S  (new)",
        "   2  12:39:00  drop off =3  (new)",
        "Too late to deliver within max_click_to_door, or declined too often: 005",
    ]
    written = pd.read_csv(out, dtype=str)
    assert written["order_id"].tolist() == ["001", "002", "002", "'=3", "'=3", "005"]
    assert written["action"].iloc[-1] == "too_late"
    assert main(command) == 2  # it would overwrite
    assert stops(couriergym.plan("nearest", frames(), "12:20")) == stops(
        couriergym.plan("nearest", tmp_path, "12:20")
    )


@pytest.mark.parametrize("name", ["nearest", "annealing", "matching", "random"])
def test_a_loaded_state_is_not_changed_by_plans(name):
    state = couriergym.load_state(frames(), "12:20")
    before = [array.tobytes() for array in state.snapshot.platforms[1:-3]]
    assert couriergym.plan(name, state).plan == couriergym.plan(name, state).plan
    assert [array.tobytes() for array in state.snapshot.platforms[1:-3]] == before


def test_sequence_free_time_declines_and_movable_orders():
    orders, couriers = frames()
    orders.loc[1, "courier_id"] = "ann"
    orders["pick_up_stop"], orders["drop_off_stop"] = [None, 1, *[None] * 3], [3, 2, *[None] * 3]
    orders["declined_by"] = [None, None, ["cy", "gone"], None, None]
    couriers["free_at"] = ["12:30", None, None]
    result = couriergym.plan("matching", (orders, couriers), "12:20")
    assert stops(result)[:2] == [
        ["ann", "pick_up", "002", "12:37:00"],
        ["ann", "drop_off", "002", "12:46:00"],
    ]
    assert result.assignments == {"=3": "bob"}
    orders["movable"], orders["declined_by"] = True, None
    result = couriergym.plan("matching", (orders, couriers), "12:20")
    assert result.assignments == {"002": "bob", "=3": "cy"}
    assert set(result.table["taken_from"].dropna()) == {"ann"}


def test_a_plan_is_validated_and_refusals_and_moves_are_listed():
    class Fixed(couriergym.Dispatcher):
        def __init__(self, plan):
            self.given = plan

        def plan(self, snapshot):
            return self.given

    state = couriergym.load_state(frames(), "12:20")
    with pytest.raises(couriergym.InfeasiblePlan, match=r"'001'.*stays with the courier"):
        couriergym.plan(Fixed({"001": "cy"}), state)
    result = couriergym.plan(Fixed(couriergym.Plan(refuse=["=3"], moves={"cy": "S"})), state)
    assert (result.refused, result.waiting, result.moves) == (["=3"], [], {"cy": "S"})
    assert "1  12:23:00  move to S" in str(result)
    assert couriergym.plan(Idle, state).waiting == ["=3"]


def test_settings_of_a_day_apply():
    slow = couriergym.plan(Idle, frames(), "12:20", {"traffic": [0.5] * 24})
    assert stops(slow)[0][-1] == "12:32:00"
    orders, couriers = frames()
    walking = couriergym.plan(Idle, (orders, couriers.assign(vehicle="walking")), "12:20")
    assert stops(walking)[0][-1] == "12:41:12"


def test_a_courier_who_is_away_finishes_its_queue_and_gets_nothing_new():
    orders, couriers = frames()
    couriers["status"] = ["offline", "busy", "On break"]
    result = couriergym.plan("nearest", (orders, couriers), "12:20")
    assert result.waiting == ["=3"] and stops(result)[0] == ["ann", "drop_off", "001", "12:27:00"]


def test_times_come_back_as_they_were_written():
    orders, couriers = frames()
    for name in "placed_at", "expected_ready_at":
        orders[name] = pd.to_datetime("2024-07-29 " + orders[name]).dt.tz_localize("Europe/Rome")
    for at in "12:20", "2024-07-29 12:20", pd.Timestamp("2024-07-29 10:20", tz="UTC"):
        result = couriergym.plan(Idle, (orders, couriers), at)
        assert "2024-07-29 12:27:00+02:00  drop off 001" in str(result)


def test_nobody_at_work_and_nothing_ordered():
    orders, couriers = frames()
    assert couriergym.plan("matching", (orders[2:3], couriers[:0]), "12:20").waiting == ["=3"]
    for tables, at in ((orders[:0], couriers), "12:20"), ((orders, couriers), "09:00"):
        result = couriergym.plan("matching", tables, at)
        assert result.plan == couriergym.Plan() and "0 new" in str(result)
        assert result.as_csv().count(b"\n") == 1


@pytest.mark.parametrize(
    ("row", "change", "cause"),
    [
        (0, {"courier_id": "zed"}, "row 0, column 'courier_id': 'zed' has an open order"),
        (0, {"courier_id": None}, "'001' is assigned or picked up, but has no courier_id"),
        (0, {"status": "teleported"}, "'teleported' is none of waiting"),
        (0, {"status": "waiting"}, "'ann' has an order that is waiting"),
        (1, {"pick_up_stop": 2, "drop_off_stop": 1}, "is not after the order's pick-up"),
        (1, {"declined_by": "cy;bob"}, "lists the courier who has the order"),
        (3, {"status": "on_board"}, "'ann' has 2 orders on board, and a capacity of 1"),
        (1, {"courier_id": "ann", "pick_up_stop": 1, "drop_off_stop": 2}, None),
    ],
)
def test_an_inconsistent_state_is_refused(row, change, cause):
    orders, couriers = frames()
    for name, value in change.items():
        orders.loc[row, name] = value
    if cause is None:
        orders.loc[0, "drop_off_stop"], cause = 3, "'ann' cannot make its stops in that sequence"
    with pytest.raises(couriergym.InputError, match=cause):
        couriergym.load_state((orders, couriers), "12:20", {"capacity": 1})


@pytest.mark.parametrize(
    ("at", "settings", "cause"),
    [
        (None, {}, "give the time"),
        ("noon", {}, "the time to plan at"),
        (740, {}, "not written like the orders' times"),
        ("12:20", {"fleet_scale": 2}, "does not apply to a live state"),
        ("12:20", {"max_time_on_board": 900}, "no picked_up_at"),
    ],
)
def test_bad_arguments(at, settings, cause):
    with pytest.raises(couriergym.InputError, match=cause):
        couriergym.load_state(frames(), at, settings)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log") / "day"
    settings = {"num_orders": 300, "cancel_rate": 0.05, "preparation_noise": 0.3}
    couriergym.replay("matching", "town", settings, seed=2, out=folder)
    tables = [pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("orders", "couriers")]
    return tables[0].drop(columns="expected_ready_at"), tables[1]


def minutes(column):
    return (
        pd.to_timedelta(column).dt.total_seconds() / 60
        if ":" in "".join(column.dropna())
        else column.astype(float)
    )


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_nothing_later_in_a_whole_log_affects_the_plan(log, share):
    orders, couriers = log
    at = orders["placed_at"].iloc[int(share * len(orders))]
    now = minutes(pd.Series([at]))[0]
    past = orders[minutes(orders["placed_at"]) <= now].copy()
    for name in (
        "ready_at",
        "assigned_at",
        "arrived_at",
        "picked_up_at",
        "delivered_at",
        "cancelled_at",
    ):
        past[name] = past[name].where(minutes(past[name]) <= now)
    past["courier_id"] = past["courier_id"].where(past["assigned_at"].notna())
    cut = past, couriers[minutes(couriers["on_at"]) <= now]
    whole, known = (couriergym.plan("matching", tables, at) for tables in (log, cut))
    pd.testing.assert_frame_equal(whole.table, known.table)
    assert whole.assignments

    on_board = past[past["picked_up_at"].notna() & past["delivered_at"].isna()]["order_id"]
    rows = whole.table[whole.table["order_id"].isin(on_board)].set_index("order_id")
    assert len(rows) == len(on_board) > 0 and set(rows["action"]) == {"drop_off"}
    really = minutes(orders.set_index("order_id")["delivered_at"][rows.index])
    assert np.median(np.abs(minutes(rows["expected_at"].astype(str)) - really)) < 0.5


def test_a_whole_log_that_cannot_say_what_was_known_is_refused(log):
    orders, couriers = log
    at = orders["placed_at"].iloc[150]
    untimed = orders.drop(columns=["assigned_at", "arrived_at", "picked_up_at", "delivered_at"])
    with pytest.raises(couriergym.InputError, match="no time to say how far it had come"):
        couriergym.load_state((untimed, couriers), at)
    plain = couriers.rename(columns={"start_x": "x", "start_y": "y"})
    with pytest.raises(couriergym.InputError, match="could be where the shift began"):
        couriergym.load_state((orders, plain), at)
