import pandas as pd

from couriergym import load_state


def test_an_order_with_no_estimate_is_not_taken_to_be_ready():
    places = {"restaurant_x": 0, "restaurant_y": 0, "customer_x": 900, "customer_y": 900}
    orders = pd.DataFrame({"placed_at": ["12:15", "12:18"], "expected_ready_at": ["12:25", None]})
    couriers = pd.DataFrame({"courier_id": ["ann"], "current_x": [0], "current_y": [500]})
    snapshot = load_state((orders.assign(**places), couriers), "12:20").snapshot
    assert (snapshot.orders["expected_ready_at"] - snapshot.now).tolist() == [5, 13]
