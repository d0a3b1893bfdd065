"""`Offers-v0`, its brokers, and the forecasts that they act on."""

import copy
import dataclasses
import io
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import couriergym
from couriergym import InputError, compare, make_task
from couriergym.agents.catalogue import training_task
from couriergym.cli.main import main
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.experiments.sweeps.job_files import pack, sources_of, unpacked
from couriergym.experiments.sweeps.studies import Job
from couriergym.forecast import offers
from couriergym.forecast.offers.fitting import learn
from couriergym.world.freight.arrivals import DEVIATIONS
from couriergym.world.freight.market import OfferDistributions, Period
from couriergym.world.freight.synthetic import synthetic_market
from couriergym.world.freight.waiting import WaitingCost

ID, TAKE, DECLINE = "couriergym/Offers-v0", 0, 1
ORDERS = """order_id,origin_lat,origin_lon,destination_lat,destination_lon,placed_at,deadline,\
fallback_rate,refrigerated
b,34,-118,41,-87,2024-03-14 08:00,2024-03-14 18:00,500,no
a,34,-118,37,-122,2024-03-13 08:00,2024-03-13 18:00,1000,yes
c,34,-118,33,-84,2024-03-15 08:00,2024-03-15 18:00,300,no
d,34,-118,33,-84,2024-03-16 08:00,2024-03-16 18:00,400,no
"""
OFFERS = """order_id,offered_at,rate
a,2024-03-13 13:00,$700
c,2024-03-15 09:00,350
a,2024-03-13 09:00,900
a,2024-03-13 19:00,1
d,2024-03-16 09:00,200
"""


def small_market(folder, orders=ORDERS, offers=OFFERS):
    (folder / "orders.csv").write_text(orders)
    (folder / "offers.csv").write_text(offers)
    return {"market": folder, "period": "earlier", "num_shipments": 3}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Part of the synthetic market's history, as a broker would save it."""
    folder, market = tmp_path_factory.mktemp("log"), synthetic_market()
    past = market.earlier.shipments.between(0, 1600)
    orders, owner = past.orders, past.owner

    def stamps(rows, share):
        seconds = orders.placed_at[rows] + share * orders.hours[rows] * 3600
        return pd.to_datetime(seconds.round(), unit="s")

    table = pd.DataFrame({"Shipment ID": orders.ids, "Spot": orders.fallback})
    table[["origin_lon", "origin_lat"]] = orders.origin
    table[["dest_lon", "dest_lat"]] = orders.destination
    table = table.assign(reefer=orders.refrigerated, hazmat=orders.hazardous.astype(int))
    for name, share in {"placed_at": 0, "deadline": 1, "closed_at": past.closed_at}.items():
        table[name] = stamps(slice(None), share)
    table.to_csv(folder / "orders.csv", index=False)
    made = {"order_id": orders.ids[owner], "offered_at": stamps(owner, past.offered_at)}
    pd.DataFrame(made).assign(rate=past.rate.round(2)).to_csv(folder / "offers.csv", index=False)
    places = pd.DataFrame(market.places.points, columns=["Longitude", "Latitude"])
    places = places.assign(county="Ash", rain=market.places.values[:, 0])
    places.to_csv(folder / "places.csv", index=False)
    return {"market": str(folder), "columns": {"fallback_rate": "Spot"}}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    return offers.fit(out=folder), folder


def test_a_worked_episode(tmp_path):
    env = gym.make(ID, **small_market(tmp_path))
    seen = dict(zip(env.observation_names, env.reset(seed=0)[0], strict=True))
    shown = [seen[name] for name in ("rate", "time_left", "refrigerated", "wed")]
    assert shown == pytest.approx([0.9, 0.9, 1, 1])
    observation, reward, *_ = env.step(DECLINE)
    assert (observation[:4].tolist(), reward) == (pytest.approx([0.7, 0.8, 1, 0.5]), 0)
    _, reward, over, _, info = env.step(TAKE)
    assert (reward, over, info["elapsed"]) == (300, False, 2)  # b had no offer
    assert env.step(DECLINE)[1:3] == (0, True)
    assert list(env.scores().values()) == pytest.approx([300, (700 + 500 + 300) / 3, 1 / 3])
    rows = compare(["first", "hindsight"], ID, small_market(tmp_path)).summary
    assert [row["mean_return"] for row in rows] == [100 - 50, 300]  # the late offer is not used


def test_an_order_that_closed_early_is_replayed_only_on_request(tmp_path):
    closing = ORDERS.replace("refrigerated", "refrigerated,closed_at").replace("no\n", "no,\n")
    settings = small_market(tmp_path, closing.replace("yes", "yes,2024-03-13 10:00"))
    for skip, saved in (True, 0), (False, 100):
        rows = compare(["hindsight"], ID, settings | {"skip_closed_early": skip}).summary
        assert rows[0]["mean_return"] == saved


def test_an_episode_with_no_offer_takes_one_step(tmp_path):
    env = gym.make(ID, **small_market(tmp_path) | {"num_shipments": 1})
    env.reset(seed=1)
    assert env.step(TAKE)[1:3] == (0, True) and env.scores()["cost_per_shipment"] == 500


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("offers", "c,2024", "z,2024", "line 3.*'z' is not in orders.csv"),
        ("offers", "15 09:00", "15 07:00", "before its order is placed"),
        ("offers", "350", "0", "not an amount above 0"),
        ("orders", "b,34", "a,34", "is there twice"),
        ("orders", "14 18:00", "14 08:00", "not a time after the order"),
        ("orders", "b,34,-118", "b,-118,34", "origin_lat.*less than -90"),
        ("orders", "yes", "perhaps", "is not yes or no"),
        ("orders", "fallback_rate", "other", "no column 'fallback_rate'"),
    ],
)
def test_a_bad_log_names_its_fault(tmp_path, file, old, new, cause):
    text = {"orders": ORDERS, "offers": OFFERS}[file].replace(old, new)
    with pytest.raises(InputError, match=cause):
        make_task(ID, **small_market(tmp_path, **{file: text}))


def test_misfits_are_refused(tmp_path):
    small_market(tmp_path)
    for policy, env, settings, cause in [
        ("optimal", ID, {"market": tmp_path}, "only for a generated market"),
        ("deadline", ID, {"market": tmp_path}, "too little data"),
        ("deadline", ID, {"period": "earlier"}, "plays only"),
        ("first", ID, {"market": "nowhere"}, "or a folder"),
        ("first", "Grid-v0", {}, "use Offers-v0"),
    ]:
        with pytest.raises(InputError, match=cause):
            compare([policy], env, settings)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_native_vector_env_equals_gymnasiums(mode):
    native = gym.make_vec(ID, 3, num_shipments=4, autoreset_mode=mode)
    looped = gym.make_vec(ID, 3, "sync", num_shipments=4, vector_kwargs={"autoreset_mode": mode})
    assert data_equivalence(native.reset(seed=7), looped.reset(seed=7), exact=True)
    for actions in np.random.default_rng(0).integers(2, size=(60, 3)):
        ours, theirs = native.step(actions)[:4], looped.step(actions)[:4]
        assert data_equivalence(ours, theirs, exact=True)


def test_copies_keep_the_future_and_reseeding_changes_only_it():
    def future(env):
        return [env.step(DECLINE)[0].tolist() for _ in range(20)]

    env = gym.make(ID)
    present, state = env.reset(seed=2)[0].tolist(), env.get_state()
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    true = future(env)
    assert [future(twin) for twin in twins] == [true, true]
    env.set_state(state)
    env.reseed(5)
    assert env.set_state(env.get_state())[0].tolist() == present and future(env)[0] != true[0]


@examples(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.booleans(),
    st.fixed_dictionaries(
        {
            "period": st.sampled_from(["earlier", "later"]),
            "num_shipments": st.integers(1, 30),
            "skip_closed_early": st.booleans(),
        }
    ),
    st.integers(0, 2**31),
    st.floats(0, 1),
)
def test_any_play_keeps_the_books(log, is_replayed, chosen, seed, patience):
    env = gym.make(ID, **chosen | (log if is_replayed else {}))
    rng, (observation, info), over = np.random.default_rng(seed), env.reset(seed=seed), False
    saved, taken, longest = 0.0, 0, 1 + chosen["num_shipments"] * 100
    for _ in range(longest):
        assert observation in env.observation_space and info["action_mask"].tolist() == [1, 1]
        for forbidden in -1, 2:
            with pytest.raises(InputError):
                env.step(forbidden)
        (share, _, declined, left, fallback), action = observation[:5], int(rng.random() < patience)
        observation, reward, over, truncated, info = env.step(action)
        takes = action == TAKE and share > 0
        saving = np.expm1(fallback) * (1 - share) * takes
        assert reward == pytest.approx(saving, abs=0.02) and not truncated
        assert info["elapsed"] >= takes
        saved, taken = saved + reward, taken + takes
        if over:
            break
        assert observation[2] == (0 if info["elapsed"] else min(declined + 1, 30))
        assert info["elapsed"] or observation[3] <= left
    scores = env.scores()
    assert over and scores["return"] == pytest.approx(saved)
    if not is_replayed:  # a log's last episode may be short
        assert scores["served_by_an_offer"] * chosen["num_shipments"] == pytest.approx(taken)


def test_shipments_do_not_depend_on_the_policy():
    first, best = (evaluate(as_policy(name), make_task(ID), 50) for name in ("first", "optimal"))
    fallbacks = [each["return"] + 100 * each["cost_per_shipment"] for each in (first, best)]
    np.testing.assert_allclose(*fallbacks)


def test_the_cost_of_waiting_has_its_known_answers():
    def cost(deviations, count, fallback):
        return WaitingCost(np.array(deviations))(
            OfferDistributions(count, 100, 10), np.array(fallback)
        )

    # With one possible rate, the fall-back is paid only if no offer comes.
    assert cost([0.0], 2, [150, 90]) == pytest.approx([100 + 50 * np.exp(-2), 90])
    # With rates of 90 and 110, either will do until waiting costs 110, after log(5) offers.
    assert cost([-1.0, 1], np.log(5) + 2, [150]) == pytest.approx([90 + 20 * np.exp(-1)])


def test_optimal_earns_what_its_equation_says():
    task = make_task(ID)
    fallback = task.played.arrays.fallback
    promised = 100 * (fallback - WaitingCost(DEVIATIONS)(task.played.truth, fallback)).mean()
    earned = evaluate(as_policy("optimal"), task, 4000)["return"].mean()
    assert earned == pytest.approx(promised, rel=0.004)


def test_the_deadline_rule_nears_the_optimum_and_beats_the_sources(fitted, tmp_path):
    policies = ["below-spread", "deadline", "optimal", "hindsight"]
    settings = {"offer_forecast": fitted[1]}
    rule, ours, _, bound = compare(policies, ID, settings, episodes=300, out=tmp_path).summary
    assert 0.5 < rule["gap_closed"] < 0.9 < ours["gap_closed_low"] < 1 < bound["gap_closed"]
    assert ours["difference_low"] > 0 and "synthetic" in (tmp_path / "report.html").read_text()


def test_forecasts_recover_the_market_though_orders_closed_early(fitted):
    model, market = fitted[0], synthetic_market()
    (later, truth), past = market.later, market.earlier
    predicted = model.predict(later.orders)
    assert past.shipments.counts.mean() < 0.85 * past.truth.expected.mean()
    for name, values in zip(("offers", "mean_rate", "spread"), truth, strict=True):
        assert predicted[name].mean() == pytest.approx(values.mean(), rel=0.03)
        assert np.corrcoef(predicted[name], values)[0, 1] > 0.9
    cheapest = pd.Series(later.rate).groupby(later.owner).min()
    assert predicted["cheapest_rate"][cheapest.index].mean() == pytest.approx(cheapest.mean(), 0.01)
    assert (predicted["take_below_at_first"] < predicted["take_below_halfway"]).mean() > 0.99
    assert model.report.metric("high_spread", "roc_auc") > 0.8
    assert "lowest on Thursday" in model.report.notes[-1]
    assert model.report.tables["importance"][0]["feature"] == "distance and fall-back"
    pd.testing.assert_frame_equal(offers.load(fitted[1]).predict(later.orders), predicted)


def test_learning_never_sees_the_later_shipments(log):
    task = make_task(ID, **log)
    earlier, later = (each.shipments for each in (task.market.earlier, task.market.later))
    assert earlier.orders.placed_at.max() <= later.orders.placed_at.min()
    assert set(training_task("ddqn", task, None).played.shipments.orders.ids) <= {
        *earlier.orders.ids
    }
    blind = dataclasses.replace(task.market, later=Period(None))
    forecasts = [learn(market).predict(later.orders) for market in (task.market, blind)]
    pd.testing.assert_frame_equal(*forecasts)


def test_one_mistyped_amount_spoils_no_forecast(log):
    market = make_task(ID, **log).market
    past, later = market.earlier.shipments, market.later.shipments.orders
    mistyped = dataclasses.replace(past, rate=np.append(1e7, past.rate[1:]))
    model = learn(dataclasses.replace(market, earlier=Period(mistyped)))
    told, usual = model.predict(later), learn(market).predict(later)
    for name in "mean_rate", "spread", "take_below_halfway":
        assert told[name].mean() == pytest.approx(usual[name].mean(), rel=0.1)
    urgent = dataclasses.replace(later, fallback=later.fallback * 1e6)
    assert model.predict(urgent)["mean_rate"].max() < 3 * past.rate.max()


def test_a_log_is_replayed_once_by_default(log):
    task = make_task(ID, **log)
    later = task.played.shipments
    cheapest = pd.Series(later.rate).groupby(later.owner).min()
    most = (later.orders.fallback[cheapest.index] - cheapest).clip(lower=0).sum()
    bound, ours = compare(["hindsight", "deadline"], task, seed=3).entries
    assert bound.scores["return"].sum() == pytest.approx(most)
    assert 0.8 * most < ours.scores["return"].sum() < most
    with pytest.raises(InputError, match="no new evidence"):
        compare(["first"], task, episodes=task.default_episodes + 1)


def test_the_commands_fit_a_log_and_predict(log, tmp_path, capsys):
    folder, out = log["market"], str(tmp_path / "fit")
    assert main(["offers", "fit", folder, "--column", "fallback_rate=Spot", "--out", out]) == 0
    assert "places.csv: rain." in capsys.readouterr().out
    assert (tmp_path / "fit" / "lanes.png").stat().st_size > 10_000
    assert main(["offers", "predict", out, f"{folder}/orders.csv"]) == 0
    predicted = pd.read_csv(io.StringIO(capsys.readouterr().out))
    true_means = synthetic_market().earlier.truth.mean[:1600]
    assert np.median(np.abs(predicted["mean_rate"] / true_means - 1)) < 0.05

    older = ORDERS.replace("2024", "2023"), OFFERS.replace("2024", "2023")
    small_market(tmp_path, *older)
    with pytest.raises(InputError, match="learned from orders placed after"):
        compare(["deadline"], ID, {"market": tmp_path, "offer_forecast": out})


def test_a_market_travels_with_its_job(log, tmp_path):
    job = Job("log", "first", "Offers-v0", log, 1, 0, "first")
    with unpacked(job, pack(sources_of(job)), tmp_path) as moved:
        there = make_task(ID, **moved.settings)
    assert moved.settings["market"].is_relative_to(tmp_path) and there.market.places is not None
    assert there.fingerprint == make_task(ID, **log).fingerprint


def test_ddqn_learns_to_wait(tmp_path):
    run = couriergym.train("ddqn", ID, steps=150_000, out=tmp_path, progress=False)
    assert compare([run, "optimal"], ID, episodes=200).summary[0]["gap_closed"] > 0.6


def test_watching_and_exporting_play_the_same_episode(tmp_path):
    settings = {"num_shipments": 5}
    watched = couriergym.watch(["optimal"], ID, settings, out=tmp_path / "clip.gif", size=200)
    rows = couriergym.export("optimal", ID, settings, episodes=1, seed=0)
    assert rows["rewards"].sum() == pytest.approx(watched["optimal"]["return"])
    assert rows["elapsed"].sum() <= 5 and rows["terminated"][-1]


def test_reseeding_a_log_forgets_the_offers_to_come(tmp_path):
    def future(later_offers, seed=None):
        settings = small_market(tmp_path, offers=OFFERS + later_offers) | {"period": "later"}
        env = gym.make(ID, **settings)
        seen, over = [env.reset(seed=0)[0][0]], False
        if seed is not None:
            env.reseed(seed)
        while not over:
            observation, _, over, *_ = env.step(DECLINE)
            seen.append(observation[0])
        assert env.reset()[0][0] == 0.5  # the next episode is the log's again
        return tuple(round(float(rate), 2) for rate in seen[:-1])

    cheap, dear = "d,2024-03-16 15:00,4\n", "d,2024-03-16 10:00,800\n"
    assert (future(cheap), future(dear)) == ((0.5, 0.01), (0.5, 2))
    drawn = [future(cheap, seed) for seed in range(8)]
    assert drawn == [future(dear, seed) for seed in range(8)]
    assert set(drawn) == {(0.5,), (0.5, 0.7)}  # what the earlier orders got after their first hour


def test_a_frame_is_the_same_whatever_shipments_follow(tmp_path):
    def frame(last_lane):
        rows = [f"{n},34,-118,41,-87,2024-03-01 08:00,2024-03-01 18:00,500,no" for n in "efg"]
        last = f"z,{last_lane},2024-03-20 08:00,2024-03-20 18:00,400,no"
        settings = small_market(tmp_path, ORDERS + "\n".join([*rows, last]))
        env = gym.make(ID, **settings | {"period": "later"}, render_mode="rgb_array")
        env.reset(seed=0)
        return env.render()

    np.testing.assert_equal(frame("35,-100,36,-99"), frame("10,-60,50,-130"))


def test_bad_rows_are_left_out_only_on_request(tmp_path):
    clean = make_task(ID, **small_market(tmp_path)).fingerprint
    settings = small_market(tmp_path, offers=OFFERS + "c,2024-03-15 10:00,ask\n")
    with pytest.raises(InputError, match="skip_bad_rows"):
        make_task(ID, **settings)
    assert make_task(ID, **settings, skip_bad_rows=True).fingerprint == clean
