"""For a site that the tree lacks, finds those that it has with a like name and place."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from couriergym.forecast.extra import require
from couriergym.forecast.handover.addresses import Address
from couriergym.forecast.handover.tree import Tree
from couriergym.world.streets import Floats

DIMENSIONS, NEIGHBOURS, MOST_TOKENS = 64, 5, 100_000
MOST_FOR_EXACT = 10_000  # sites; above this a search is approximate, to stay quick
REACHES = (0.0, 0.05, 0.2, 0.5, 1.0, 1.5, 2.5)  # squared distances; names differ by about 2 at most
_METRES = 200  # count as a distance of 1
_RING = 5.0  # each axis is wound on a ring of this radius, so float32 serves any extent
_LISTS_PROBED, _SHARPNESS = 4, 2.0


@dataclass
class Retrieval:
    sites: list[str]
    tokens: list[str]
    embeddings: np.ndarray  # [tokens, dimensions]
    xy: Floats  # of each site; NaN if unknown
    reach: float = REACHES[-1]
    _indexes: dict[tuple[bool, bool], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rows = {token: row for row, token in enumerate(self.tokens)}
        self._names = self._embed(self.sites)
        self._placed = np.flatnonzero(np.isfinite(self.xy).all(axis=1))

    def answer(
        self, tree: Tree, addresses: Sequence[Address], xy: Floats, exact: bool | None = None
    ) -> tuple[Floats, np.ndarray]:
        """The tree's answer or, for a site it lacks, its neighbours'; and which were covered."""
        minutes, covered = tree.answer(addresses)
        lacking = np.flatnonzero(~covered).tolist()
        if self.sites and lacking:
            found, distances = self.search([addresses[r].site for r in lacking], xy[lacking], exact)
            for row, sites, gaps in zip(lacking, found.tolist(), distances.tolist(), strict=True):
                answers = [
                    (tree.minutes(addresses[row]._replace(site=self.sites[site])), _weight(gap))
                    for site, gap in zip(sites, gaps, strict=True)
                    if gap < self.reach
                ]
                if answers:
                    minutes[row] = sum(m * w for m, w in answers) / sum(w for _, w in answers)
                    covered[row] = True
        return minutes, covered

    def search(
        self, sites: Sequence[str], xy: Floats, exact: bool | None = None
    ) -> tuple[np.ndarray, Floats]:
        """The nearest known sites and their squared distances; by name alone where xy is NaN."""
        exact = len(self.sites) <= MOST_FOR_EXACT if exact is None else exact
        names, placed = self._embed(sites), np.isfinite(xy).all(axis=1) & (len(self._placed) > 0)
        found = np.full((len(sites), NEIGHBOURS), -1)
        for by_place, rows in ((True, placed), (False, ~placed & names.any(axis=1))):
            if rows.any():
                vectors = _vectors(names[rows], xy[rows] if by_place else None)
                found[rows] = self._index(by_place, exact).search(vectors, NEIGHBOURS)[1]
        distances = np.square(self._names[found] - names[:, None]).sum(axis=2, dtype=float)
        distances[placed] += np.square((self.xy[found] - xy[:, None])[placed] / _METRES).sum(axis=2)
        return found, np.where(found < 0, np.inf, distances)

    def _embed(self, sites: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(sites), self.embeddings.shape[1]), np.float32)
        for vector, site in zip(vectors, sites, strict=True):
            rows = [self._rows[token] for token in _tokens(site) if token in self._rows]
            vector += self.embeddings[rows].sum(axis=0)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1), 1e-9)[:, None])

    def _index(self, by_place: bool, exact: bool) -> Any:
        """Built on first use, and never stored: Faiss does not check the files that it reads."""
        if (by_place, exact) not in self._indexes:
            rows = self._placed if by_place else np.arange(len(self.sites))
            vectors = _vectors(self._names[rows], self.xy[rows] if by_place else None)
            layout = "IDMap,Flat" if exact else f"IVF{math.isqrt(len(rows))},Flat"
            index = require("faiss").index_factory(vectors.shape[1], layout)
            if not exact:
                index.nprobe, index.cp.min_points_per_centroid = _LISTS_PROBED, 1
                index.train(vectors)
            index.add_with_ids(vectors, rows)
            self._indexes[by_place, exact] = index
        return self._indexes[by_place, exact]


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


def _vectors(names: np.ndarray, xy: Floats | None) -> np.ndarray:
    if xy is None:
        return names
    angles = xy / (_METRES * _RING)
    return np.hstack([names, _RING * np.cos(angles), _RING * np.sin(angles)], dtype=np.float32)


def _weight(square_distance: float) -> float:
    return math.exp(-_SHARPNESS * square_distance)
