"""The address tree: site, building, unit and floor, each correcting the level above."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from couriergym.forecast.handover.addresses import Address
from couriergym.world.streets import Floats

FEWEST_TO_SPLIT, FEWEST_IN_NODE = 6, 3
# A node starts as if these orders, and this spread of floors, had agreed with its parent.
_PRIOR_ORDERS, _PRIOR_SQUARE_FLOORS = (0.0, 1.0, 2.0, 2.0, 2.0), 20.0

Line = Sequence[float]  # minutes added at the usual floor, minutes per floor, the usual floor


@dataclass(frozen=True)
class Tree:
    nodes: dict[str, Line]  # by path
    mean: float

    def answer(self, addresses: Sequence[Address]) -> tuple[Floats, np.ndarray]:
        """Minutes, and which sites the tree has."""
        minutes = np.array([self.minutes(address) for address in addresses])
        return minutes, np.array([address.site in self.nodes for address in addresses], bool)

    def minutes(self, address: Address) -> float:
        """Levels that the tree lacks add nothing, which leaves their parent's answer."""
        total = self.mean
        for path in _paths(address):
            if line := self.nodes.get(path):
                above = address.floor - line[2]
                total += line[0] + (line[1] * above if above == above else 0)
        return max(total, 0.0)


def grow(addresses: Sequence[Address], minutes: Floats, weights: Floats) -> Tree:
    """A node splits only if that lowers the absolute error, each order being left out in turn."""
    codes, distinct = pd.factorize(np.fromiter(addresses, object, len(addresses)))
    floors = np.array([address.floor for address in distinct])[codes]
    named = np.array([bool(address.site) for address in distinct])[codes]
    mean = float(np.average(minutes, weights=weights))
    errors, freedom = minutes - mean, np.ones(len(minutes))  # left out, an error is their ratio
    parent, in_tree = np.zeros(len(minutes), np.int64), np.ones(len(minutes), bool)
    nodes: dict[str, Line] = {}
    for level, paths in enumerate(zip(*map(_paths, distinct), strict=True)):
        node, names = pd.factorize(np.array(paths, object))
        node = node[codes]
        lines, fitted, leverage = _fit_lines(node, floors, errors, weights, _PRIOR_ORDERS[level])
        in_tree &= (np.bincount(node) >= FEWEST_IN_NODE)[node] & (named | (level == 0))
        gain = (np.abs(errors) - np.abs(errors - fitted) / (1 - leverage)) / freedom
        splits = np.bincount(parent, weights * gain * in_tree) > 0
        kept = in_tree & (splits & (np.bincount(parent) >= FEWEST_TO_SPLIT))[parent]
        errors, freedom = errors - fitted * kept, freedom * (1 - leverage * kept)
        chosen = np.unique(node[kept])
        nodes |= zip(names[chosen], lines[chosen].round(5).tolist(), strict=True)
        parent = node if level else parent  # a site has both kinds of address
        in_tree |= level == 0
    return Tree(nodes, mean)


def _paths(address: Address) -> tuple[str, ...]:
    """The root's halves, then the levels. A part left out is a child like any other."""
    building = f"{address.site}/{address.building}"
    unit = f"{building}/{address.unit}"
    root = "(flat)" if address.is_flat else "(house)"
    return root, address.site, building, unit, f"{unit}/{address.floor:g}"


def _fit_lines(
    node: np.ndarray, floors: Floats, errors: Floats, weights: Floats, prior: float
) -> tuple[Floats, Floats, Floats]:
    """A weighted ridge regression on the floor in every node, its fit, and each order's pull."""

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(node, weights * values), float)

    usual = total(np.nan_to_num(floors)) / np.maximum(total(np.isfinite(floors) * 1.0), 1e-12)
    above = np.nan_to_num(floors - usual[node])
    mass, spread = total(np.ones(len(node))) + prior, total(above**2) + _PRIOR_SQUARE_FLOORS
    level, slope = total(errors) / mass, total(above * errors) / spread
    leverage = np.minimum(weights * (1 / mass[node] + above**2 / spread[node]), 0.99)
    return np.column_stack([level, slope, usual]), level[node] + slope[node] * above, leverage
