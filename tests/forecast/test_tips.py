import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from couriergym.cli.main import main
from couriergym.data.district import open_district
from couriergym.data.survey import expand, open_survey
from couriergym.errors import InputError
from couriergym.experiments.tip_study.peak_scenarios import draw_peak_scenario
from couriergym.experiments.tip_study.study import Market, check_advice, study_tips
from couriergym.forecast import tips
from couriergym.forecast.tips.regressions import (
    linear_regression,
    logistic_regression,
    seven_factors,
)

ORDER = {"hour": 12.5, "km": 2.0, "couriers": 100}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tips")


@pytest.fixture(scope="module")
def study(folder):
    return study_tips(orders=1000, couriers=(70, 140), lunches=14, check_lunches=2, out=folder)


@pytest.fixture
def street(tmp_path):
    """Restaurants 4, 12 and 40 minutes from one home."""
    city, places = tmp_path / "roads.csv", tmp_path / "places.csv"
    roads = "from,to,minutes,km,oneway\nhome,a,4,1,no\na,b,8,2,no\nb,c,28,7,no\n"
    city.write_text(roads)
    places.write_text("Junction;Sales;Population\nhome;;50\na;100;\nb;300;\nc;900;\n")
    return city, places


def random_orders(count, seed=0):
    rng = np.random.default_rng(seed)
    ranges = {"hour": (11, 14), "km": (0, 8), "couriers": (70, 140), "average_tip": (4, 14)}
    ranges |= {"tipped_share": (0.2, 0.6), "tip": (0, 30), "deadline": (1, 90)}
    return pd.DataFrame({name: rng.uniform(*ends, count) for name, ends in ranges.items()})


def test_an_expanded_survey_keeps_its_proportions_and_stated_times(street, tmp_path):
    (path := tmp_path / "survey.csv").write_text("Wait,Tip,Responses\n2,,1\n15,¥5,2\n60,8,1\n")
    district = open_district(*street)
    np.testing.assert_allclose(district.ride_minutes, [[4, 12, 40]])
    np.testing.assert_allclose(district.ride_km, [[1, 3, 10]])
    orders = expand(open_survey(path), district, 8000)
    assert pd.Series(orders.tip).value_counts().to_dict() == {0: 2000, 5: 4000, 8: 2000}
    for minutes, shares in (2, [1, 0, 0]), (15, [0.25, 0.75, 0]), (60, np.array([1, 3, 9]) / 13):
        chosen = orders.restaurant[orders.minutes == minutes]
        np.testing.assert_allclose(
            np.bincount(chosen, minlength=3) / len(chosen), shares, atol=0.03
        )


def test_a_lone_order_waits_for_its_kitchen_and_its_ride(street, tmp_path):
    (path := tmp_path / "survey.csv").write_text("minutes,tip\n5,0\n")
    lunch = draw_peak_scenario(open_district(*street), open_survey(path), 1, 1, seed=0)
    # Up to a minute until the next tick, 4 to come, 3 at the counter, 4 to ride and 2 to the door.
    assert 13 <= lunch.simulate()[0] <= 14


def test_the_built_in_district_has_two_way_roads_and_couriers_by_population():
    district = open_district()
    streets = district.streets
    assert district.ride_minutes.shape == (10, 10)
    assert set(zip(streets.tail, streets.head, strict=True)) == set(
        zip(streets.head, streets.tail, strict=True)
    )
    np.testing.assert_allclose(district.ride_km / district.ride_minutes * 60, 15.5)
    starts = draw_peak_scenario(district, open_survey(), 100, 900, seed=0).day.couriers.xy
    counts = [(starts == xy).all(axis=1).sum() for xy in streets.xy[district.destinations]]
    np.testing.assert_allclose(
        counts, 900 * district.population / district.population.sum(), atol=1
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("junction,sales,population\nnowhere,1,1\n", "'nowhere' is not a connected junction"),
        ("junction,sales,population\na,1,\n", "a place with a population"),
        ("junction,sales,population\na,1,1\nb,,\n", "line 3.*no sales or population"),
        ("lat,lon,sales,population\n1,1,1,1\n", "where its junctions are"),
    ],
)
def test_bad_places_are_named(street, rows, message):
    street[1].write_text(rows)
    with pytest.raises(InputError, match=message):
        open_district(*street)


def test_places_may_be_given_in_degrees(street):
    city, places = street
    city.write_text(
        "from,to,from_lat,from_lon,to_lat,to_lon,oneway\na,b,23.1,113.3,23.11,113.3,no\n"
    )
    places.write_text("lat,lon,sales,population\n23.1001,113.3,5,\n23.1099,113.3,,9\n")
    assert open_district(city, places).ride_km[0, 0] == pytest.approx(1.112, abs=0.01)
    places.write_text("lat,lon,sales,population\n24,113.3,5,9\n")
    with pytest.raises(InputError, match="from any junction"):
        open_district(city, places)


@pytest.mark.parametrize("model", ["forest", "xgboost"])
def test_a_larger_tip_never_predicts_a_longer_wait(study, model):
    orders, adviser = random_orders(100), study.adviser
    tipped = [orders.assign(tip=tip) for tip in (0, 0.3, 1, 2, 4, 7, 12, 20, 30, 100)]
    chances = np.array([adviser.chance(each, model) for each in tipped])
    waits = np.array([adviser.median_minutes(each, model) for each in tipped])
    assert (chances[1:] >= chances[:-1]).all() and (waits[1:] <= waits[:-1]).all()
    assert np.median(waits[-1]) < np.median(waits[0]) - 2


def test_advice_is_the_smallest_tip_or_that_none_is_enough(study):
    chances = study.adviser.advise(**ORDER, deadline=30).options["chance"]
    wanted = (chances.iloc[0] + chances.iloc[-1]) / 2
    advice = study.adviser.advise(**ORDER, deadline=30, chance=wanted)
    assert advice.tip > 0 and chances[advice.tip] >= wanted > chances[advice.tip - 0.5]
    assert study.adviser.advise(**ORDER, deadline=90, chance=0.5).tip == 0
    hopeless = study.adviser.advise(**ORDER, deadline=3)
    assert hopeless.tip is None and "No tip up to 30" in str(hopeless)


def test_advice_holds_on_new_lunches_and_a_boastful_adviser_is_caught(study):
    class Boastful(tips.Adviser):
        def chance(self, orders, model="selected"):
            return super().chance(orders.assign(deadline=orders["deadline"] + 15), model)

    def check(adviser):
        market = Market(open_district(), open_survey(), 1000, (70, 140))
        table = pd.DataFrame(check_advice(adviser, market, 25, np.random.default_rng(5)))
        table = table[table["advice"] == "tip"]
        names = ["stated", "on_time", "on_time_untipped"]
        return np.average(table[names], axis=0, weights=table["orders"])

    stated, on_time, untipped = check(study.adviser)
    assert on_time == pytest.approx(stated, abs=0.08)  # some 300 orders, from a small study
    assert on_time > untipped + 0.1
    fields = {f.name: getattr(study.adviser, f.name) for f in dataclasses.fields(study.adviser)}
    stated, on_time, _ = check(Boastful(**fields))
    assert on_time < stated - 0.15


def test_the_regressions_recover_known_effects():
    orders, rng = random_orders(20_000), np.random.default_rng(1)
    orders["lunch"] = np.arange(len(orders)) % 40
    orders["minutes"] = (
        40 + 3 * orders["km"] - 0.5 * orders["tip"] + rng.logistic(0, 2, len(orders))
    )
    rows = {row["factor"]: row for row in linear_regression(orders, 1000)[0]}
    assert set(rows) == {*seven_factors(orders), "intercept"} and len(rows) == 8
    assert rows["km"]["minutes"] == pytest.approx(3, abs=0.05) and rows["km"]["p_value"] < 1e-9
    assert rows["couriers"]["p_value"] > 0.01
    weights, _ = logistic_regression(orders, orders, 44, ["tip", "km"])
    assert weights == pytest.approx({"tip": 0.25, "km": -1.5, "intercept": 2}, rel=0.1)


def test_the_command_advises_from_the_saved_study(study, folder, capsys):
    order = ["--at", "12:30", "--km", "2", "--deadline", "30", "--chance", "0.6", "--couriers"]
    assert main(["tips", "advise", str(folder), *order, "100"]) == 0
    expected = str(study.adviser.advise(**ORDER, deadline=30, chance=0.6))
    assert capsys.readouterr().out.strip() == expected and "synthetic" in expected
    assert main(["tips", "advise", str(folder), *order, "900"]) == 2
    assert "from 70" in capsys.readouterr().err
    assert main(["tips", "fit", "--out", str(folder)]) == 2
    assert "already holds something" in capsys.readouterr().err
    assert {path.stem for path in folder.glob("*.png")} == {"cost", "latency", "roc"}


def test_a_damaged_adviser_is_refused(study, folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    saved = json.loads((copy / "model.json").read_text())
    del saved["settings"]["ranges"]
    (copy / "model.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        tips.load(copy)


def test_fleet_size_follows_the_least_squares_line(tmp_path, capsys):
    (path := tmp_path / "cities.csv").write_text("City,GDP,Riders\nA,1,10\nB,2,30\nC,3,20\n")
    estimate = tips.estimate_fleet(path, gdp=4, share=0.8)
    assert (estimate.couriers, estimate.pearson_r) == pytest.approx((24, 0.5))
    assert estimate.extrapolated
    assert main(["tips", "fleet-size", str(path), "--gdp", "2"]) == 0
    assert "About 20 couriers" in capsys.readouterr().out
    path.write_text(path.read_text() + "Total,6,60\n")
    assert tips.estimate_fleet(path, gdp=4, share=0.8) == estimate
    path.write_text(path.read_text().replace("Total", "Nation"))
    with pytest.raises(InputError, match="total of the other rows"):
        tips.estimate_fleet(path, gdp=4)
    path.write_text("gdp,couriers\n1,5\n1,6\n1,7\n")
    with pytest.raises(InputError, match="differ in GDP"):
        tips.estimate_fleet(path, gdp=4)
