"""Time every reader on synthetic files, usual and ten times larger, into results/readers.csv."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import osmium
import pandas as pd

from couriergym.data.days import open_day
from couriergym.data.files import write_csv
from couriergym.data.freight_logs import read_market
from couriergym.data.grubhub import PARAMETERS, PARAMETERS_FILE
from couriergym.data.street_maps import open_streets
from couriergym.data.tables.timeline import TimeOptions
from couriergym.world.generated_streets import generated_streets
from couriergym.world.streets import unproject

RNG, ORIGIN = np.random.default_rng(0), (41.9, -87.6)
GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}


def places(owner, count):
    lat, lon = unproject(RNG.normal(0, 5_000, (count, 2)), ORIGIN)
    return {f"{owner}_lat": lat.round(6), f"{owner}_lon": lon.round(6)}


def stamps(count):
    return pd.Timestamp("2024-07-29") + pd.to_timedelta(RNG.integers(0, 70_000, count), "s")


def write_log(folder, count, suffix=".csv", **style):
    sites, placed, on = count // 20, stamps(count), stamps(count // 20)
    site = RNG.integers(0, sites, count)
    orders = {"order_id": range(count), "placed_at": placed, "restaurant_id": site}
    orders |= {name: at[site] for name, at in places("restaurant", sites).items()}
    orders |= places("customer", count) | {"tip": RNG.uniform(0, 9, count).round(2)}
    orders["ready_at"] = placed + pd.Timedelta(minutes=15)
    shifts = {"on_at": on, "off_at": on + pd.Timedelta(hours=4), **places("start", sites)}
    write = {".csv": "to_csv", ".parquet": "to_parquet", ".xlsx": "to_excel"}[suffix]
    for name, columns in {"orders": orders, "couriers": shifts}.items():
        getattr(pd.DataFrame(columns), write)(folder / f"{name}{suffix}", index=False, **style)
    return folder


def write_grubhub(folder, count):
    def table(name, rows, **columns):
        x, y = RNG.integers(0, 10_000, (2, rows))
        frame = pd.DataFrame({name: [f"{name[0]}{n}" for n in range(rows)], "x": x, "y": y})
        frame.assign(**columns).to_csv(folder / f"{name}s.txt", sep="\t", index=False)

    placed, sites = RNG.integers(0, 800, count), [f"r{n}" for n in RNG.integers(0, 99, count)]
    table("restaurant", 99)
    table("order", count, placement_time=placed, restaurant=sites, ready_time=placed + 15)
    table("courier", count // 8, on_time=0, off_time=240)
    headings = "\t".join(heading for heading, _ in PARAMETERS.values())
    (folder / PARAMETERS_FILE).write_text(f"{headings}\n320\t4\t4\t40\t90\t10\t15\n")
    return folder


def write_freight(folder, count):
    placed, owner = stamps(count), np.arange(5 * count) % count
    orders = {"order_id": range(count), "placed_at": placed, "fallback_rate": 3_000}
    orders |= places("origin", count) | places("destination", count)
    orders["deadline"] = placed + pd.Timedelta(days=2)
    offers = {"order_id": owner, "offered_at": placed[owner] + pd.Timedelta(hours=3)}
    offers["rate"] = RNG.uniform(900, 3_000, len(owner)).round(2)
    for name, columns in {"orders": orders, "offers": offers}.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    return folder


def write_streets(folder, count, suffix):
    """Each road has a bend, and the attributes that OSMnx saves."""
    town, path = generated_streets(count, 0), folder / f"town{suffix}"
    xy = np.vstack([town.xy, (town.xy[town.tail] + town.xy[town.head]) / 2 + 5])
    lon_lat = np.column_stack(unproject(xy, ORIGIN)[::-1]).round(7).tolist()
    roads = np.column_stack([town.tail, np.arange(len(town.xy), len(xy)), town.head]).tolist()
    tags = {"highway": "residential", "maxspeed": "25 mph", "oneway": "yes", "name": "Mill Lane"}
    if suffix in (".osm", ".osm.pbf"):
        with osmium.SimpleWriter(str(path)) as writer:
            for node, place in enumerate(lon_lat):
                writer.add_node(osmium.osm.mutable.Node(id=node, location=tuple(place)))
            for way, nodes in enumerate(roads):
                writer.add_way(osmium.osm.mutable.Way(id=way, nodes=nodes, tags=tags))
        return path
    graph = nx.DiGraph(crs="epsg:4326")
    graph.add_nodes_from((n, {"x": x, "y": y}) for n, (x, y) in enumerate(lon_lat[: len(town.xy)]))
    for nodes, metres in zip(roads, town.metres.round(3).tolist(), strict=True):
        line = f"LINESTRING ({', '.join('{} {}'.format(*lon_lat[node]) for node in nodes)})"
        graph.add_edge(nodes[0], nodes[-1], osmid=nodes[1], length=metres, geometry=line, **tags)
    if suffix == ".csv":
        nx.to_pandas_edgelist(graph).to_csv(path, index=False)
    else:
        nx.write_graphml(graph, path, prettyprint=False)
    return path


def open_market(folder):
    return read_market(folder, {}, TimeOptions())


# The reader, what it counts, the usual count, and how to write and read it.
CASES = [
    ("order log, CSV", "orders", 30_000, write_log, {}, open_day),
    ("order log, German CSV", "orders", 10_000, write_log, GERMAN, open_day),
    ("order log, Parquet", "orders", 30_000, write_log, {"suffix": ".parquet"}, open_day),
    ("order log, Excel", "orders", 3_000, write_log, {"suffix": ".xlsx"}, open_day),
    ("Grubhub instance", "orders", 3_000, write_grubhub, {}, open_day),
    ("freight log", "shipments", 10_000, write_freight, {}, open_market),
    ("edge list", "junctions", 5_000, write_streets, {"suffix": ".csv"}, open_streets),
    ("GraphML", "junctions", 5_000, write_streets, {"suffix": ".graphml"}, open_streets),
    ("OSM XML", "junctions", 5_000, write_streets, {"suffix": ".osm"}, open_streets),
    ("OSM PBF", "junctions", 5_000, write_streets, {"suffix": ".osm.pbf"}, open_streets),
]


def measure(read, warm_up, path):
    """Imports aside: a small file of the same kind is read first."""
    read(warm_up)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    read(path)
    seconds = time.process_time() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def in_a_child(work, *arguments, **options):
    """So that each peak of memory is the work's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments, **options).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/readers.csv"))
    out, rows = parser.parse_args().out, []
    for reader, unit, usual, write, options, read in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            paths = {
                count: in_a_child(write, Path(tempfile.mkdtemp(dir=scratch)), count, **options)
                for count in (200, usual, 10 * usual)
            }
            for count in (usual, 10 * usual):
                seconds, megabytes = in_a_child(measure, read, paths[200], paths[count])
                figures = {"cpu_seconds": round(seconds, 3), "added_peak_mb": round(megabytes)}
                rows.append({"reader": reader, "count": count, "unit": unit, **figures})
                print(*rows[-1].values(), sep="\t")
    write_csv(out, rows)
