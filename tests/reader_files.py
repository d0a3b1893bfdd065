"""Small stand-ins for the files that the docs take their reader to have."""

import shutil
from pathlib import Path

import numpy as np
import osmium
import pandas as pd

import couriergym

START = pd.Timestamp("2024-07-22 11:00")
DAY = """{},restaurant_lat,restaurant_lon,customer_lat,customer_lon
2024-07-29 12:00,60.170,24.940,60.174,24.944
2024-07-29 12:05,60.172,24.940,60.170,24.944
"""


def write_all(folder):
    rng = np.random.default_rng(0)
    write_streets(folder / "helsinki.osm.pbf")
    write_day(folder / "monday", "Order created")
    write_deliveries(folder, rng)
    write_march(folder, rng)
    write_doors(folder, rng)
    write_market(folder, rng)
    (folder / "cities.csv").write_text("gdp,couriers\n2000,500\n4000,950\n9000,2100\n")
    for example in "my_courier.py", "scipy_dispatcher.py":
        shutil.copy(Path(__file__).parents[1] / "examples" / example, folder)
    couriergym.train("ddqn", "Grid-v0", {"size": 8}, steps=500, out=folder / "runs" / "my-agent")


def write_streets(path):
    places = np.arange(1, 10).reshape(3, 3)
    with osmium.SimpleWriter(str(path)) as writer:
        for (row, column), node in np.ndenumerate(places):
            location = 24.94 + 0.002 * column, 60.17 + 0.002 * row
            writer.add_node(osmium.osm.mutable.Node(id=int(node), location=location))
        for way, nodes in enumerate(places.tolist() + places.T.tolist(), 1):
            writer.add_way(osmium.osm.mutable.Way(id=way, nodes=nodes, tags={"highway": "primary"}))


def write_day(folder, heading):
    folder.mkdir()
    (folder / "orders.csv").write_text(DAY.format(heading))
    (folder / "couriers.csv").write_text("on_at,off_at\n2024-07-29 11:00,2024-07-29 14:00\n")


def minutes(values):
    return pd.to_timedelta(np.round(values), "min")


def write_deliveries(folder, rng, count=220):
    log = pd.DataFrame(
        {
            "placed_at": START + minutes(45 * np.arange(count)),
            "restaurant_id": rng.choice(["r7", "r8"], count),
            "distance": rng.uniform(1, 5, count).round(1),
            "weather": rng.choice(["rain", "sun"], count),
        }
    )
    log["Handed over"] = log["placed_at"] + minutes(rng.normal(20 + 3 * log["distance"]))
    log["item_drinks"] = rng.integers(3, size=count)
    log[:200].to_csv(folder / "log.csv", index=False)
    log[200:215].to_csv(folder / "today.csv", index=False)
    log[215:].drop(columns="Handed over").to_csv(folder / "new.csv", index=False)


def write_march(folder, rng, count=150):
    places = ["restaurant_lat", "restaurant_lon", "customer_lat", "customer_lon"]
    log = pd.DataFrame(rng.normal([60.17, 24.94] * 2, 0.005, (count, 4)), columns=places)
    log["placed_at"] = START + minutes(1440 * (log.index % 2) + rng.uniform(0, 180, count))
    log.assign(minutes=rng.normal(30, 5, count).round()).to_csv(folder / "march.csv", index=False)


def write_doors(folder, rng, count=150):
    floors = rng.integers(1, 9, count)
    doors = pd.DataFrame({"Deliver to": [f"Elm Court, Block 2, Flat {n}03" for n in floors]})
    doors[:3].to_csv(folder / "new-doors.csv", index=False)
    doors.assign(hand_over_minutes=rng.normal(5 + floors / 2)).to_csv(
        folder / "doors.csv", index=False
    )


def write_market(folder, rng, count=400):
    ends = ["origin_lat", "origin_lon", "destination_lat", "destination_lon"]
    orders = pd.DataFrame(rng.uniform([32, -118] * 2, [42, -80] * 2, (count, 4)), columns=ends)
    orders["order_id"], orders["fallback_rate"] = orders.index, 1000
    orders["placed_at"] = START + minutes(600 * orders.index)
    orders["deadline"] = orders["placed_at"] + minutes(600)
    offers = orders.sample(4 * count, replace=True, random_state=rng)
    offers["offered_at"] = offers["placed_at"] + minutes(rng.uniform(1, 599, len(offers)))
    offers["rate"] = rng.uniform(600, 1100, len(offers)).round()
    (market := folder / "my-market").mkdir()
    orders.to_csv(market / "orders.csv", index=False)
    offers[["order_id", "offered_at", "rate"]].to_csv(market / "offers.csv", index=False)
    orders[:3].to_csv(folder / "new-orders.csv", index=False)
