import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from couriergym.cli.main import main
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError
from couriergym.forecast import handover, preparation
from couriergym.forecast.fitted_on import on_fitted_plane
from couriergym.forecast.handover.addresses import parse, parse_all
from couriergym.forecast.handover.drop_offs import DropOffs
from couriergym.forecast.handover.lstm import Lstm
from couriergym.forecast.handover.model import MODELS
from couriergym.forecast.handover.retrieval import index_sites
from couriergym.forecast.handover.tree import grow
from couriergym.world.day_identity import day_identity, share_orders
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import project, unproject

TOWN = {"addresses": "chinese", "num_orders": 100}
ORIGIN = (39.9, 116.4)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("望京路12号阳光小区3号楼2单元1203", ("望京路12号阳光小区", "3", "2", 12)),
        ("阳光小区 十二栋 二单元 \uff15层(放前台)", ("阳光小区", "12", "2", 5)),
        ("北京市 朝阳区 望京路120号 谢谢", ("北京市朝阳区望京路120号", "", "", None)),
        ("Elm Court, Blk. B, Stair 2, Apt 503 - thanks", ("elmct", "b", "2", 5)),
        ("Flat 12C, 7 Tower Road, London", ("7towerrd", "", "", 12)),
        ("7 TOWER RD. 3rd floor", ("7towerrd", "", "", 3)),
        ("900 NE Oak St, Bldg 4, 204", ("900neoakst", "4", "", 2)),
        ("Calle Mayor, 204", ("callemayor204", "", "", None)),
        ("12 Ocean Drive, Miami, FL 33139", ("12oceandr", "", "", None)),
        ("1 23rd Street", ("1_23rdst", "", "", None)),
        ("", ("", "", "", None)),
    ],
)
def test_addresses_come_apart(text, parts):
    site, building, unit, floor, _ = parse(text)
    assert (site, building, unit, None if math.isnan(floor) else floor) == parts


PIECES = [
    *"0 1 12 1203 ٣ ² b 十 二 零 楼 层 号楼 单元 室 # , ( ) - . /f th flat block floor".split(),
    " ",
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_is_an_address_whose_parts_make_a_path(text):
    site, building, unit, floor, is_flat = parse(text)
    assert not {"/", "("} & set(site + building + unit)
    assert math.isnan(floor) or (is_flat and 0 <= floor <= 120)


def tree_of(rows, weights=None):
    texts, minutes = zip(*rows, strict=True)
    return grow(parse_all(texts), np.array(minutes, float), weights or np.ones(len(rows)))


def test_the_tree_learns_floors_and_falls_back_to_the_parent():
    stairs = [(f"Elm Court, Block 1, Floor {f}", 2 + f / 2) for f in (1, 2, 3, 5, 6) * 40]
    far = [(f"Elm Court, Block 2, Floor {f}", 6 + f / 2) for f in (1, 2, 3, 5, 6) * 40]
    lift = [(f"Oak Plaza, Floor {f}", 1) for f in (1, 2, 3, 5, 6) * 40]
    tree = tree_of(stairs + far + lift)
    asked = "Elm Court Block 1 Floor 4", "Elm Ct, Block 9, Floor 4", "Oak Plaza 4/F", "Ash Way 4/F"
    minutes, covered = tree.answer(parse_all(asked))
    assert minutes == pytest.approx([4, 6, 1, 13 / 3], abs=0.05)
    assert covered.tolist() == [True, True, True, False]


def test_the_tree_does_not_split_on_noise():
    noise = np.random.default_rng(0).normal(4, 1, 2000)
    tree = tree_of([(f"{n % 200} Elm Road", minutes) for n, minutes in enumerate(noise)])
    assert not tree.answer([parse("7 Elm Road")])[1][0]


def test_recent_orders_count_most():
    rows = [("1 Elm Road", 8)] * 50 + [("1 Elm Road", 2)] * 50 + [("2 Oak Road", 20)] * 50
    tree = tree_of(rows, [0.05] * 50 + [1] * 100)
    assert tree.minutes(parse("1 Elm Road")) == pytest.approx((0.05 * 8 + 2) / 1.05, abs=0.1)


def test_retrieval_finds_a_misspelt_site_by_name_and_place():
    rows = [("Maple Gardens North", 2), ("Maple Gardens South", 9), ("Harbour Plaza", 5)] * 30
    xy = np.array([[0, 0], [5000, 0], [0, 3e6]] * 30, float)
    tree = tree_of(rows)
    retrieval = index_sites(tree, parse_all([text for text, _ in rows]), xy)
    retrieval.reach = 1.5
    asked = parse_all(["Mapel Gardens", "Mapel Gardens", "Harbor Plaza", "Harbor Plaza"])
    places = np.array([[20, 0], [5020, 0], [np.nan, np.nan], [0, 2e6]])
    minutes, covered = retrieval.answer(tree, asked, places)
    assert minutes == pytest.approx([2, 9, 5, 16 / 3], abs=0.15)
    assert covered.tolist() == [True, True, True, False]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    scenario, days = make_task("Dispatch-v0", **TOWN).scenario, []
    for number in range(40):
        day = scenario.day(number, 0).day
        orders, midnight = day.orders, pd.Timestamp("2025-01-01") + pd.Timedelta(days=number)
        lat, lon = unproject(orders.xy, ORIGIN)
        columns = {
            "placed_at": midnight + pd.to_timedelta(orders.placed_at, "s"),
            "restaurant_id": day.restaurants.ids[orders.restaurant],
            "prep_minutes": (orders.ready_at - orders.placed_at) / 60,
            "Where to": orders.address,
            "customer_lat": lat,
            "customer_lon": lon,
            "hand_over_minutes": orders.hand_over / 60,
        }
        days.append(pd.DataFrame(columns))
    path = tmp_path_factory.mktemp("log") / "log.csv"
    pd.concat(days).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def fitted(log):
    return handover.fit(log, {"address": "Where to"}, lstm_steps=250, out=log.with_name("model"))


def test_every_model_beats_the_average_on_later_orders(fitted):
    metric = fitted.report.metric
    for name in (*MODELS[1:], "selected"):
        assert metric(name, "mae") < 0.9 * metric("benchmark", "mae")
    assert (
        metric("tree", "coverage") < metric("retrieval", "coverage") <= metric("lstm", "coverage")
    )
    orders = {row["addresses"]: row["orders"] for row in fitted.report.metrics}
    assert orders["seen"] + orders["unseen"] == orders["all"] == 600


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_answers_each_order_alone_as_in_a_table(fitted, log, name):
    loaded, rows = handover.load(log.with_name("model")), pd.read_csv(log).tail(12)
    rows["Where to"] = [text[1:] for text in rows["Where to"]]  # not in the tree
    rows.to_csv(new := log.with_name("new.csv"), index=False)
    together = fitted.predict_table(new, model=name)["hand_over_minutes"]
    hours = (pd.to_datetime(rows["placed_at"]) - pd.Timestamp(0)) / pd.Timedelta(hours=1) % 24
    places = rows[["customer_lat", "customer_lon"]].to_numpy()
    alone = [
        loaded.predict(text, lat_lon=place, hour=hour, model=name)[0]
        for text, place, hour in zip(rows["Where to"], places, hours, strict=True)
    ]
    assert alone == pytest.approx(together.tolist(), abs=0.006)
    assert np.isfinite(loaded.predict(["", "🙂" * 9999], model=name)).all()
    assert len(loaded.predict([], model=name)) == 0


def test_an_hour_changes_nothing_if_the_log_had_none(log, tmp_path):
    pd.read_csv(log).head(200).drop(columns="placed_at").to_csv(path := tmp_path / "log.csv")
    model = handover.fit(path, {"address": "Where to"}, lstm_steps=5)
    told = model.predict(["阳光小区"] * 3, hour=[np.nan, 3, 19], model="lstm")
    assert np.ptp(told) < 1e-5
    with pytest.raises(InputError, match="give lat_lon"):
        model.predict("阳光小区", xy=(0, 0))


def test_dispatchers_plan_with_saved_models(fitted, log, tmp_path):
    assert main(["preparation", "fit", str(log), "--out", str(tmp_path)]) == 0
    errors = []
    for kitchens, doors in ("average", "average"), (tmp_path, str(log.with_name("model"))):
        plans = {"preparation_forecast": kitchens, "hand_over_forecast": doors}
        placed = make_task("Dispatch-v0", **TOWN, **plans).scenario.day(999, 0)
        orders = placed.day.orders
        ready, door = placed.expected_ready_at, placed.expected_hand_over
        errors.append(np.abs([ready - orders.ready_at, door - orders.hand_over]).mean(axis=1))
    assert (errors[1] < 0.95 * errors[0]).all()
    assert preparation.load(tmp_path).predict("new").tolist() == pytest.approx([16], abs=4)
    with pytest.raises(InputError, match="needs addresses or places in degrees"):
        make_task("Dispatch-v0", hand_over_forecast=fitted)
    with pytest.raises(InputError, match="from `preparation`"):
        make_task("Dispatch-v0", **TOWN, hand_over_forecast=tmp_path)


def new_orders(log, **changes):
    rows = pd.read_csv(log).tail(100)
    xy = project(rows["customer_lat"], rows["customer_lon"], ORIGIN)
    ids, addresses = (rows[name].to_numpy(object) for name in ("restaurant_id", "Where to"))
    return NewOrders(ids, addresses, xy, np.full(100, 45_000.0), ORIGIN)._replace(**changes)


def test_a_forecast_from_another_city_is_refused(fitted, log):
    abroad = np.array([f"{number} Elm Road" for number in range(100)], object)
    with pytest.raises(InputError, match="knows none of these orders' places"):
        fitted.minutes(new_orders(log, origin=(31.2, 121.5)))
    with pytest.raises(InputError, match="knows none of these orders' addresses"):
        fitted.minutes(new_orders(log, address=abroad, origin=None))
    by_position, _ = fitted.nearby.answer(
        on_fitted_plane(new_orders(log).xy, ORIGIN, fitted.reading.origin), fitted.tree.mean
    )
    for addresses in abroad, np.full(100, "", object):
        assert fitted.minutes(new_orders(log, address=addresses)) == pytest.approx(by_position)


def test_positions_stand_in_for_addresses(log, tmp_path):
    pd.read_csv(log).drop(columns="Where to").to_csv(path := tmp_path / "log.csv", index=False)
    report = handover.fit(path, lstm_steps=20, out=tmp_path / "model").report
    assert report.metric("selected", "mae") < 0.9 * report.metric("benchmark", "mae")
    model, rows = handover.load(tmp_path / "model"), pd.read_csv(log).tail(100)
    assert model.models == ["benchmark", "nearby", "lstm", "blend"]
    told = model.predict(lat_lon=rows[["customer_lat", "customer_lon"]], hour=12.5)
    assert model.minutes(new_orders(log)) == pytest.approx(told, abs=1e-4)
    with pytest.raises(InputError, match="needs places in degrees"):
        model.minutes(new_orders(log, origin=None))


def test_forecasts_remember_their_days(fitted, log):
    scenario = make_task("Dispatch-v0", **TOWN).scenario
    days = [day_identity(scenario.day(seed, 0).day.orders.placed_at) for seed in (0, 39, 40)]
    for model in handover.load(log.with_name("model")), preparation.fit(log):
        assert share_orders([model.fitted_days], days).tolist() == [[True, True, False]]


def test_the_commands_lose_nothing_and_name_what_is_wrong(fitted, log, tmp_path, capsys):
    model, out, short = log.with_name("model"), tmp_path / "out.csv", tmp_path / "short.csv"
    pd.read_csv(log).head(30).rename(columns={"Where to": "address"}).to_csv(short, index=False)
    pd.read_csv(log).iloc[:, [0, -1]].to_csv(nowhere := tmp_path / "nowhere.csv", index=False)
    predict = ["handover", "predict", model, short, "--out", out]
    assert main(list(map(str, predict))) == 0 and len(pd.read_csv(out)) == 30
    damaged = shutil.copytree(model, tmp_path / "damaged")
    saved = json.loads((damaged / "model.json").read_text(encoding="utf-8"))
    saved["settings"]["paths"].pop()
    (damaged / "model.json").write_text(json.dumps(saved))
    for words, cause in (
        (predict, "already exists"),
        ([*predict[:-1], tmp_path / "out.xlsx"], "must end in .csv"),
        ([*predict[:-1], out / "inside.csv"], "cannot be written"),
        (["handover", "fit", log, "--out", model], "already holds"),
        (["handover", "fit", nowhere, "--out", tmp_path / "a"], "needs address, or customer_lat"),
        (["handover", "fit", short, "--out", tmp_path / "a"], "too little data"),
        (["handover", "predict", damaged, short], "damaged model"),
        (["handover", "predict", model, short, "--model", "lsmt"], "did you mean 'lstm'"),
    ):
        assert main(list(map(str, words))) == 2 and cause in capsys.readouterr().err


def test_the_dasher_log_is_read_and_called_short(shared_data):
    log = shared_data / "dasher-log" / "deliveries_masked.csv"
    columns = {"left_customer_at": "Return From Dropoff"}
    with pytest.raises(InputError, match="another clock"):
        handover.fit(log, columns)
    model = handover.fit(log, columns | {"placed_at": "Time"})
    assert model.tree.mean == pytest.approx(2.6, abs=0.1)
    assert "too little data" in str(model.report)


def test_the_lstm_answers_on_one_thread_and_gives_the_others_back():
    network, used, usual = Lstm("abc"), [], torch.get_num_threads()
    network.register_forward_hook(lambda *_: used.append(torch.get_num_threads()))
    torch.set_num_threads(3)
    try:
        network.minutes(DropOffs(np.array(["cab"], object), np.zeros((1, 2)), np.zeros(1)))
        assert used == [1] and torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(usual)
