"""For a site that the tree lacks, finds those that it has with a like name and place."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from couriergym.forecast.fitted_on import is_placed
from couriergym.forecast.handover.addresses import Address
from couriergym.forecast.handover.tree import Tree
from couriergym.world.streets import Floats

DIMENSIONS, NEIGHBOURS, MOST_TOKENS = 64, 5, 100_000
REACHES = (0.0, 0.05, 0.2, 0.5, 1.0, 1.5, 2.5)  # squared distances; names differ by about 2 at most
_METRES = 200  # count as a distance of 1
_SHARPNESS, _DISTANCES_AT_ONCE = 2.0, 1 << 22

Neighbours = list[list[tuple[int, float]]]  # for each order: (site, squared distance)


@dataclass
class Retrieval:
    sites: list[str]
    tokens: list[str]
    embeddings: np.ndarray  # [tokens, dimensions]
    xy: Floats  # of each site; NaN if unknown
    reach: float = REACHES[-1]

    def __post_init__(self) -> None:
        self._rows = {token: row for row, token in enumerate(self.tokens)}
        self._names = self._embed(self.sites)
        self._square_lengths = np.square(self._names).sum(axis=1)
        self._placed = np.flatnonzero(is_placed(self.xy))
        self._by_place = KDTree(self.xy[self._placed])

    def answer(
        self, tree: Tree, addresses: Sequence[Address], xy: Floats
    ) -> tuple[Floats, np.ndarray]:
        """The tree's answer or, for a site it lacks, its neighbours'; and which were covered."""
        return self.answers(tree, addresses, xy, [self.reach])[0]

    def answers(
        self, tree: Tree, addresses: Sequence[Address], xy: Floats, reaches: Sequence[float]
    ) -> list[tuple[Floats, np.ndarray]]:
        """As `answer`, at each of several reaches."""
        minutes, covered = tree.answer(addresses)
        results = [(minutes.copy(), covered.copy()) for _ in reaches]
        lacking = np.flatnonzero(~covered).tolist()
        if not (self.sites and lacking):
            return results
        found = self._search([addresses[row].site for row in lacking], xy[lacking], max(reaches))
        for row, neighbours in zip(lacking, found, strict=True):
            told = [
                (tree.minutes(addresses[row]._replace(site=self.sites[site])), gap)
                for site, gap in neighbours
            ]
            for reach, (minutes, covered) in zip(reaches, results, strict=True):
                if near := [(each, _weight(gap)) for each, gap in told if gap < reach]:
                    minutes[row] = sum(m * w for m, w in near) / sum(w for _, w in near)
                    covered[row] = True
        return results

    def _search(self, sites: Sequence[str], xy: Floats, reach: float) -> Neighbours:
        """The nearest known sites within `reach`; by name alone where xy is NaN."""
        names, placed = self._embed(sites), is_placed(xy) & (len(self._placed) > 0)
        found: Neighbours = [[] for _ in sites]
        for row in np.flatnonzero(placed):
            # Place is part of the distance, so only sites within a few hundred metres are in reach.
            inside = self._by_place.query_ball_point(xy[row], _METRES * reach**0.5)
            near = self._placed.take(np.fromiter(inside, np.intp, len(inside)))
            east, north = ((self.xy.take(near, axis=0) - xy[row]) / _METRES).T
            gaps = self._square_lengths.take(near) - self._names.take(near, axis=0) @ (
                2 * names[row]
            )
            gaps = gaps + names[row] @ names[row] + east**2 + north**2
            found[row] = _least(near, gaps, reach)
        unplaced = np.flatnonzero(~placed & names.any(axis=1))
        step = max(1, _DISTANCES_AT_ONCE // len(self.sites))
        for first in range(0, len(unplaced), step):
            rows = unplaced[first : first + step]
            distances = self._square_lengths + 1 - 2 * names[rows] @ self._names.T
            for row, gaps in zip(rows, distances, strict=True):
                found[row] = _least(range(len(gaps)), gaps, reach)
        return found

    def _embed(self, sites: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(sites), self.embeddings.shape[1]), np.float32)
        for vector, site in zip(vectors, sites, strict=True):
            rows = [self._rows[token] for token in _tokens(site) if token in self._rows]
            vector += self.embeddings[rows].sum(axis=0)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1), 1e-9)[:, None])


def index_sites(tree: Tree, addresses: Sequence[Address], xy: Floats) -> Retrieval:
    places = pd.DataFrame(xy).groupby([address.site for address in addresses]).median()
    places = places[[site in tree.nodes for site in places.index]]
    sites = places.index.tolist()
    return Retrieval(sites, *_learn_embeddings(sites), places.to_numpy(float))


def _learn_embeddings(sites: list[str]) -> tuple[list[str], np.ndarray]:
    """Factorises which tokens share a name, rare ones counting most."""
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import svds

    counts = Counter(token for site in sites for token in _tokens(site))
    rows = {token: row for row, (token, _) in enumerate(counts.most_common(MOST_TOKENS))}
    if not rows:
        return [], np.zeros((0, 1), np.float32)
    rarity = np.log(1 + len(sites) / np.array([counts[token] for token in rows]))
    pairs = [(n, rows[t]) for n, site in enumerate(sites) for t in _tokens(site) if t in rows]
    site, token = np.array(pairs).T
    lengths = np.sqrt(np.bincount(site, rarity[token] ** 2))
    matrix = coo_array((rarity[token] / lengths[site], (site, token))).tocsr()
    if min(matrix.shape) <= DIMENSIONS:
        axes = np.linalg.svd(matrix.toarray(), full_matrices=False)[2]
    else:
        start = np.random.default_rng(0).random(min(matrix.shape))
        axes = svds(matrix, DIMENSIONS, v0=start, tol=1e-2)[2]
    return list(rows), np.ascontiguousarray(axes.T * rarity[:, None], np.float32)


def _tokens(site: str) -> list[str]:
    """Runs of characters survive a slip, and need no dictionary to divide Chinese into words."""
    size = 2 if max(site, default="") >= "\u4e00" else 3
    return list(dict.fromkeys(site[at : at + size] for at in range(len(site) - size + 1)))


def _least(sites: np.ndarray | range, gaps: np.ndarray, reach: float) -> list[tuple[int, float]]:
    """The nearest of `sites` within `reach`. Rounding can take a gap just below 0."""
    count = min(NEIGHBOURS, len(gaps))
    least = gaps.argpartition(count - 1)[:count].tolist() if count else []
    return [(sites[at], gap) for at in least if (gap := max(float(gaps[at]), 0)) < reach]


def _weight(square_distance: float) -> float:
    return math.exp(-_SHARPNESS * square_distance)
