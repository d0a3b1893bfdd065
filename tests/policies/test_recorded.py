"""`recorded`, on worked days: couriers ride 100 m a minute, and a service takes 2 + 2 minutes."""

import numpy as np
import pytest

from couriergym import InputError, replay
from couriergym.baselines.dispatch.recorded import RecordedDispatcher
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms
from couriergym.world.history import History


def play(couriers, capacity=4, **minutes):
    """Two orders, ready at minute 0 for customers at 100 and 900 m. `far` is 500 m away."""
    zero, times = np.zeros(2), {name: np.array(at) * 60.0 for name, at in minutes.items()}
    day = Day(
        "worked",
        Terms(metres_per_minute=100, time_step=60, capacity=capacity),
        Restaurants(["r"], [(0, 0)]),
        Orders(["a", "b"], [0, 0], [(100, 0), (900, 0)], zero, zero, zero + 2400, zero),
        Couriers(["near", "far"], [(0, 0), (-500, 0)], zero, zero + 36_000),
        history=History.of(2, courier_id=np.array(couriers, object), **times),
    )
    dispatcher = RecordedDispatcher()
    return replay(dispatcher, day).days[0].outcome, dict(+dispatcher.counts)


def test_the_logged_courier_gets_an_order_at_the_first_tick_from_its_logged_time():
    outcome, counts = play(["far", "near"], assigned_at=[9.5, 3])
    assert list(outcome.courier) == [1, 0] and list(outcome.assigned_at / 60) == [10, 3]
    assert list(outcome.delivered_at / 60) == [10 + 5 + 4 + 1 + 2, 3 + 4 + 9 + 2]
    assert counts == {"followed": 2}


def test_the_logged_sequence_is_kept_unless_it_breaks_a_rule():
    stages = {"picked_up_at": [2, 2], "delivered_at": [30, 20]}
    assert list(play(["near", "near"])[0].delivered_at / 60) == [7, 19]
    assert list(play(["near", "near"], **stages)[0].delivered_at / 60) == [27, 15]
    outcome, counts = play(["near", "near"], capacity=1, **stages)
    assert outcome.delivered.all() and counts == {"followed": 2, "resequenced": 1}


def test_what_cannot_be_followed_is_counted_and_told(caplog):
    outcome, counts = play(["gone", "far"], assigned_at=[0, 85])
    assert list(outcome.courier) == [0, -1] and counts == {"reassigned": 1, "undelivered": 1}
    assert "Of the log's 2 assignments, 1 went to the courier" in caplog.text


def test_an_order_with_no_courier_is_given_out_unless_the_log_shows_that_it_never_was():
    assert play(["far", ""])[1] == {"followed": 1, "unlogged": 1}
    assert list(play(["far", ""], delivered_at=[20, np.nan])[0].delivered) == [True, False]


def test_our_own_log_replays_to_the_same_outcome(tmp_path):
    settings = {"num_orders": 120, "num_couriers": 10}
    played = replay("matching", "town", settings, out=tmp_path / "log").days[0].outcome
    again = replay("recorded", tmp_path / "log").days[0].outcome
    assert np.array_equal(again.courier, played.courier)
    assert np.nanmean(abs(again.delivered_at - played.delivered_at)) < 30


def test_a_day_with_no_record_is_refused():
    with pytest.raises(InputError, match="the day town has no such record"):
        replay("recorded", "town")
