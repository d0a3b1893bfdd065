import gymnasium as gym
import networkx as nx
import numpy as np
import pettingzoo
import pytest

import couriergym
from couriergym import Action, make_task, open_streets

FIRST_EXIT, SECOND_EXIT = Action.NORTH, Action.SOUTH
MAPS = [
    "West-Oakland.osm.bz2",
    "Helsinki.osm.pbf",
    "monaco.osm.gz",
    "campo-grande.osm.gz",
    "spo_osm.pbf",
    "nyc_usa_drive_2000.graphml",
]


def ring():
    """One way round a, b, c, d, with a slow short cut from a to c."""
    graph = nx.DiGraph()
    for name, (x, y) in {"a": (0, 0), "b": (900, 0), "c": (900, 900), "d": (0, 900)}.items():
        graph.add_node(name, x=x, y=y)
    for edge, seconds in {"ab": 5, "bc": 25, "cd": 10, "da": 10, "ac": 40}.items():
        graph.add_edge(*edge, travel_time=seconds, length=900)
    return {"city": graph, "tick_seconds": 10, "rewards": {"pick_up": 50, "drop_off": 70}}


def test_a_delivery_takes_its_true_time_and_asks_only_at_choices():
    env = gym.make("couriergym/Road-v0", **ring())
    observation, _ = env.reset(seed=0, options={"couriers": ["a"], "orders": [(0, "c", "d")]})
    seen = dict(zip(env.observation_names, observation, strict=True))
    assert (seen["exit_0_ticks"], seen["exit_1_ticks"], seen["exit_2_ticks"]) == (0.5, 4, 0)
    assert (seen["exit_0_detour_ticks"], seen["exit_1_detour_ticks"]) == (0, 1)
    steps = [env.step(a) for a in (FIRST_EXIT, Action.PICK_UP, Action.DROP_OFF)]
    assert [(step[1], step[4]["elapsed"]) for step in steps] == [(-3, 3), (49, 2), (70, 1)]
    assert env.scores()["delivery_time"] == 6


def test_the_horizon_cuts_an_edge_short():
    env = gym.make("couriergym/Road-v0", horizon=3, **ring())
    env.reset(seed=0, options={"couriers": ["a"], "orders": [(0, "c", "d")]})
    _, reward, _, truncated, info = env.step(SECOND_EXIT)
    assert (reward, truncated, info["elapsed"]) == (-3, True, 3)


def test_in_a_fleet_a_courier_in_mid_edge_may_only_stay_and_pays_for_the_time():
    env = pettingzoo.make("parallel", "couriergym/RoadFleet-v0", num_couriers=2, **ring())
    env.reset(seed=0, options={"couriers": ["b", "d"], "orders": [(0, "c", "d")]})
    _, rewards, _, _, infos = env.step({"courier_0": FIRST_EXIT, "courier_1": Action.STAY})
    assert infos["courier_0"]["action_mask"].tolist() == [1, 0, 0, 0, 0, 0, 0, 0, 0]
    paid = [rewards["courier_0"]]
    paid += [env.step(dict.fromkeys(env.agents, Action.STAY))[1]["courier_0"] for _ in range(2)]
    assert paid == [-1, -1, -0.5]
    assert env.action_masks()["courier_0"][Action.PICK_UP]


def test_a_junction_with_many_exits_offers_the_best_first():
    graph = nx.wheel_graph(12)
    nx.set_edge_attributes(graph, 30, "travel_time")
    nx.set_edge_attributes(graph, 300, "length")
    env = gym.make("couriergym/Road-v0", city=graph, tick_seconds=30)
    env.reset(seed=0, options={"couriers": [0], "orders": [(0, 11, 0)]})
    assert env.step(FIRST_EXIT)[4]["action_mask"][Action.PICK_UP]


def test_scripted_orders_may_use_junctions_that_drawn_orders_do_not():
    env = gym.make(
        "couriergym/Road-v0", **ring(), restaurant_weights={"a": 1}, customer_weights={"b": 1}
    )
    rule = couriergym.load_policy("rule", env)
    env.reset(seed=0, options={"couriers": ["a"], "orders": [(0, "c", "d")]})
    assert [env.step(rule())[1] for _ in range(3)] == [-3, 49, 70]


def test_two_cities_in_one_process_keep_their_own_times():
    slow = ring()
    nx.set_edge_attributes(slow["city"], 100, "travel_time")
    cities = [make_task("Road-v0", **settings).problems[0].city for settings in (ring(), slow)]
    assert [city.travel_seconds("a", "d") for city in cities] == [40, 200]


def test_the_default_tick_gives_about_the_grids_trips_per_episode():
    on = {
        env: couriergym.compare(["rule"], env, episodes=100).summary[0]
        for env in ("Grid-v0", "Road-v0")
    }
    assert on["Road-v0"]["deliveries"] == pytest.approx(on["Grid-v0"]["deliveries"], rel=0.15)
    assert make_task("Road-v0").problems[0].scale == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize("name", MAPS)
def test_the_worlds_travel_times_agree_with_networkx(shared_data, name):
    streets = open_streets(shared_data / "street-networks" / name)
    network = make_task("Road-v0", city=streets).problems[0].city.network
    backwards = nx.DiGraph()
    backwards.add_weighted_edges_from(zip(streets.head, streets.tail, streets.seconds, strict=True))
    for target in np.flatnonzero(network.places["site"] >= 0)[::200]:
        lengths = nx.single_source_dijkstra_path_length(backwards, target)
        expected = [lengths[place] for place in range(streets.num_junctions)]
        seconds = network.times[network.places["site"][target]] / 10
        np.testing.assert_allclose(seconds, expected, rtol=0.002, atol=0.6)


def test_restaurants_stand_at_the_maps_food_places(shared_data):
    streets = open_streets(shared_data / "street-networks" / "monaco.osm.gz")
    weights = make_task("Road-v0", city=streets).problems[0].demand.restaurants
    nearest = np.linalg.norm(streets.food_xy[:, None] - streets.xy, axis=2).argmin(axis=1)
    assert set(np.flatnonzero(weights)) == set(nearest)
