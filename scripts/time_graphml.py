"""Time the GraphML reader beside networkx's, on a synthetic town of 50,000 junctions."""

import tempfile
from pathlib import Path

import networkx as nx
from time_readers import in_a_child, measure, write_streets

from couriergym.data.street_maps import open_streets


def through_networkx(path):
    return open_streets(nx.read_graphml(path))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        paths = [
            in_a_child(write_streets, Path(tempfile.mkdtemp(dir=scratch)), count, ".graphml")
            for count in (200, 50_000)
        ]
        for read in open_streets, through_networkx:
            seconds, megabytes = in_a_child(measure, read, *paths)
            print(f"{read.__name__}: {seconds:.1f} CPU seconds, {megabytes:.0f} MB added")
