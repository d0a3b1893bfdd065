"""Random draws for compiled code: SplitMix64, with its state in a record's `random` field."""

from typing import Any

import numpy as np

from couriergym.world.compiled import Array, Record, inlined, record

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BUCKETS_PER_OUTCOME = 8
_INTEGERS = 1 << 53  # as many as `uniform` has values

# A categorical sampler: inverse transform with a guide table. Each outcome owns a range of the
# random integers, and each bucket covers an equal share of them.
SAMPLER = record(
    start=np.uint32,  # per bucket: the outcome that owns its first integer
    outcome=np.uint32,  # per outcome
    end=np.int64,  # per outcome: the next one's first integer
)


@inlined
def scramble(value: Any) -> Any:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def stream(seed: Any, number: int) -> Any:
    """The starting state of a seed's `number`th independent stream."""
    return scramble(scramble(seed + _GOLDEN) + np.uint64(number))


@inlined
def _integer(source: Record) -> Any:
    source.random += _GOLDEN
    return np.int64(scramble(source.random) >> np.uint64(11))


@inlined
def uniform(source: Record) -> float:
    """A draw from [0, 1)."""
    return float(_integer(source)) * (1 / _INTEGERS)


@inlined
def draw(sampler: Array, source: Record) -> int:
    drawn = _integer(source)
    index = sampler[np.uint64((drawn >> 21) * len(sampler)) >> np.uint64(32)].start
    while sampler[index].end <= drawn:
        index = np.uint32(index + 1)
    return sampler[index].outcome


def make_sampler(weights: Array, room: int = 0) -> Array:
    """Makes `draw` pick i in proportion to `weights[i]`. Sized for at least `room` outcomes."""
    outcomes = np.flatnonzero(weights)
    cumulative = np.cumsum(weights[outcomes])
    cumulative /= cumulative[-1]
    # A power of two, so that a draw's bucket is computed without rounding.
    buckets = 1 << (_BUCKETS_PER_OUTCOME * max(room, len(outcomes)) - 1).bit_length()
    sampler = np.zeros(buckets, SAMPLER)
    sampler["start"] = np.searchsorted(cumulative, np.arange(buckets) / buckets, side="right")
    sampler["outcome"][: len(outcomes)] = outcomes
    sampler["end"][: len(outcomes)] = np.ceil(cumulative * _INTEGERS)
    return sampler


def poisson_bound(mean: float) -> int:
    """A count that a Poisson draw passes less than once in 10^15 times."""
    return int(mean + 10 * mean**0.5 + 16)


def poisson_weights(mean: float) -> Array:
    if mean == 0:
        return np.ones(1)
    ratios = np.log(mean) - np.log(np.arange(1, poisson_bound(mean) + 1))
    logs = np.concatenate([[0.0], np.cumsum(ratios)])
    return np.exp(logs - logs.max())
