"""How a generated market's carriers make offers: a Poisson number, at independent rates."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable
from scipy.special import gammaincinv

from couriergym.world.compiled import Array, Record, inlined, kernel, record
from couriergym.world.freight.market import OfferDistributions
from couriergym.world.random_draws import poisson_bound, stream, uniform

MOST_EXPECTED = 16
MOST_DRAWN = poisson_bound(MOST_EXPECTED)
OFFER = record(at=np.float64, rate=np.float64)
DISTRIBUTION = record(expected=np.float64, mean=np.float64, spread=np.float64)

# A rate is its mean plus its spread times one of these, which are skewed towards dear offers.
_GAMMA = gammaincinv(8, (np.arange(1024) + 0.5) / 1024)
DEVIATIONS = (_GAMMA - _GAMMA.mean()) / _GAMMA.std()


@register_jitable(inline="always")  # compiled code calls it too
def share_to_come(at: Any) -> Any:
    """Of an order's offers, after this share of its window. They thin out towards the deadline."""
    return (1 - at) * (1 - at / 2)


@inlined
def _time_with(share_to_come: float) -> float:
    return 1.5 - math.sqrt(0.25 + 2 * share_to_come)


@inlined
def draw_offers(
    source: Record, distribution: Record, offers: Array, count: int, to_come: float
) -> int:
    """Adds to `count` offers those in the last share `to_come`, and returns the new count."""
    while count < len(offers):
        to_come += math.log(1 - uniform(source)) / distribution.expected
        if to_come <= 0:
            break
        deviation = DEVIATIONS[int(uniform(source) * len(DEVIATIONS))]
        offers[count].at = _time_with(to_come)
        offers[count].rate = distribution.mean + distribution.spread * deviation
        count += 1
    return count


@kernel
def _draw_all(seed: int, source: Array, distributions: Array, offers: Array, counts: Array) -> None:
    for row in range(len(counts)):
        source[0].random = stream(np.uint64(seed), row)
        counts[row] = draw_offers(source[0], distributions[row], offers[row], 0, 1.0)


def as_records(truth: OfferDistributions) -> Array:
    return np.array(np.rec.fromarrays(list(truth), DISTRIBUTION)).view(DISTRIBUTION)


def draw_record(truth: OfferDistributions, seed: int) -> tuple[Array, Array, Array]:
    """One set of offers for every order: their owners, times and rates."""
    counts = np.zeros(len(truth.expected), np.int64)
    offers = np.zeros((len(counts), MOST_DRAWN), OFFER)
    # With `random` alone, numba would take other records for subtypes of this one, and warn.
    source = np.zeros(1, record(random=np.uint64, unused=np.uint8))
    _draw_all(seed, source, as_records(truth), offers, counts)
    made = np.arange(MOST_DRAWN) < counts[:, None]
    return made.nonzero()[0], offers["at"][made], offers["rate"][made]
