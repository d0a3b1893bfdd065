"""The preparation forecast finds a day's restaurants by id or by place, or refuses the day."""

import numpy as np
import pandas as pd
import pytest

from couriergym.errors import InputError
from couriergym.forecast import preparation
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import project

ORIGIN, LATS, MINUTES = (60.2, 24.9), np.array([60.17, 60.18, 60.19]), [5, 15, 25]


def fitted(tmp_path, *without):
    log = pd.DataFrame(
        {"restaurant_id": ["r1", "r2", "r3"], "restaurant_lat": LATS, "prep_minutes": MINUTES}
    )
    log = pd.concat([log.assign(restaurant_lon=24.94)] * 200).drop(columns=list(without))
    log.assign(order_id=range(len(log))).to_csv(tmp_path / "log.csv", index=False)
    preparation.fit(tmp_path / "log.csv", out=tmp_path / "model")
    return preparation.load(tmp_path / "model")


def orders(ids, lats=LATS):
    xy = project(lats, np.full(3, 24.94), ORIGIN)
    return NewOrders(np.array(ids, object), np.full(3, ""), xy + 900, np.zeros(3), ORIGIN, xy)


def test_restaurants_are_found_by_id_or_else_by_place(tmp_path):
    model = fitted(tmp_path)
    for ids in ["r1", "r2", "r3"], ["a", "b", "c"], ["r3", "r2", "r1"]:
        assert model.minutes(orders(ids)) == pytest.approx(MINUTES, abs=0.2)
    one_is_new = orders(["r1", "r2", "new"], [60.17, 60.18, 60.3])
    assert model.minutes(one_is_new) == pytest.approx([5, 15, 15], abs=0.2)


def test_a_log_with_no_ids_is_learned_by_place(tmp_path):
    told = fitted(tmp_path, "restaurant_id").minutes(orders(["a", "b", "c"]))
    assert told == pytest.approx(MINUTES, abs=0.2)


def test_a_log_with_neither_gives_the_average(tmp_path):
    model = fitted(tmp_path, "restaurant_id", "restaurant_lat", "restaurant_lon")
    assert model.minutes(orders(["a", "b", "c"])) == pytest.approx(15)


@pytest.mark.parametrize(
    ("without", "ids"),
    [((), ["r1", "r2", "r3"]), (("restaurant_lat", "restaurant_lon"), ["a", "b", "c"])],
)
def test_another_citys_restaurants_are_refused(without, ids, tmp_path):
    with pytest.raises(InputError, match="knows none of these orders' restaurants"):
        fitted(tmp_path, *without).minutes(orders(ids, LATS + 1))
