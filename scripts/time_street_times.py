"""Time the index of street travel times on a synthetic town, and check it against Dijkstra.

python scripts/time_street_times.py [JUNCTIONS [ORDERS [MAX_SPEED_KMH]]]

Under a low speed cap no road is quicker than another, which is the hardest case.
"""

import resource
import sys
import time

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from couriergym.world.compiled import kernel
from couriergym.world.generated_streets import generated_streets
from couriergym.world.street_times.building import build_street_times
from couriergym.world.street_times.queries import make_scratch, street_time, street_times_to
from couriergym.world.street_times.search import edge_times

COURIERS, TARGETS, CHECKED_TARGETS = 2000, 500, 20


@kernel
def singly(times, origins, targets, out, scratch):
    for row in range(len(targets)):
        for column in range(len(origins)):
            out[row, column] = street_time(times, int(origins[column]), targets[row])


@kernel
def together(times, origins, targets, out, scratch):
    for row in range(len(targets)):
        street_times_to(times, origins, len(origins), targets[row], out[row], scratch)


def main(junctions=200_000, orders=100_000, max_speed_kmh=None):
    small = generated_streets(5000)
    build_street_times([small], [np.arange(small.num_junctions)])  # compiles
    streets = generated_streets(junctions).capped(max_speed_kmh)
    wanted = np.random.default_rng(0).integers(streets.num_junctions, size=orders)
    start = time.process_time()
    times, (sites,) = build_street_times([streets], [wanted])
    print(f"{streets}, {len(times.sites):,} sites: built in {time.process_time() - start:.1f} s")
    print(f"{times.sites['num_outward'].mean():.0f} hubs a label")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    backwards = csr_array((edge_times(streets).astype(float), (streets.head, streets.tail)))
    right = dijkstra(backwards, indices=wanted[-CHECKED_TARGETS:])[:, wanted[:COURIERS]]
    origins, scratch = sites[:COURIERS].astype(float), make_scratch(times)
    for ask in singly, together:
        out = np.zeros((TARGETS, COURIERS))
        ask(times, origins, sites[:1], out, scratch)
        start = time.process_time()
        ask(times, origins, sites[-TARGETS:], out, scratch)
        nanoseconds = (time.process_time() - start) / out.size * 1e9
        wrong = (out[-CHECKED_TARGETS:] != right).sum()
        print(f"{ask.__name__}: {nanoseconds:.0f} ns a pair; {wrong} of {right.size:,} differ")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
