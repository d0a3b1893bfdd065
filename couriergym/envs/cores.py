"""Sharing a large batch between cores. Worlds are independent, so no result depends on it."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba

# A step's work follows the size of its observations. This many numbers take about 0.2 ms, which is
# several times what it costs to wake a thread.
NUMBERS_PER_CORE = 1 << 16


def split_worlds(num_worlds: int, numbers_per_world: int) -> list[slice]:
    """The worlds that each core takes."""
    cores = vars(numba.config)["NUMBA_NUM_THREADS"]
    count = max(1, min(cores, num_worlds, num_worlds * numbers_per_world // NUMBERS_PER_CORE))
    edges = [num_worlds * part // count for part in range(count + 1)]
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def in_parallel(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    """What each call returns. They must release the interpreter's lock, as kernels do."""
    others = [_begin(number, call) for number, call in enumerate(calls[1:])]
    try:
        first = calls[0]()
    finally:  # so that an error leaves no thread writing
        rest = [finish() for finish in others]
    return [first, *rest]


def _begin(number: int, call: Callable[[], Any]) -> Callable[[], Any]:
    try:
        return _thread(number).submit(call).result
    except RuntimeError:  # the main thread has ended, and Python has stopped ours with it
        return call


@functools.cache
def _thread(number: int) -> ThreadPoolExecutor:
    """A share always goes to the same thread, whose core still has those worlds in its cache."""
    return ThreadPoolExecutor(1, f"couriergym-{number}")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_thread.cache_clear)
