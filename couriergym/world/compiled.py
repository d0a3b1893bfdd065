"""How the package uses numba.

Compiled functions allocate nothing, which lets them skip reference counting; that is most of the
speed. Scratch space is passed in.
"""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]
Record = Any  # one element of a structured array, whose fields compiled code reads by name

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}
_ENTRY_POINTS: dict[Any, Any] = {}


def record(base: np.dtype[np.void] | None = None, /, **fields: Any) -> np.dtype[np.void]:
    """A structured type with `fields` and those of `base`."""
    inherited = [] if base is None else [(name, base[name]) for name in base.names or ()]
    # In this order numba does not take it for a subtype of `base`, which it would warn about.
    return np.dtype([*fields.items(), *inherited], align=True)


def inlined(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))


def compiled(function: Function) -> Function:
    """As `inlined`, for a long function with several callers, where copies would slow compiling."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


def summing(function: Function) -> Function:
    """As `compiled`, and free to add in any order, which is quicker but moves the last digits."""
    return cast(Function, numba.njit(fastmath={"reassoc", "nsz"}, **_INTERNAL)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # numba's cache sees neither edits to a callee in another file nor the bounds-check switch.
    # It names its files after the function, so the name carries both.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename))}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # numba found no folder that it may write in
        _say_nothing_is_kept()
    return cast(Function, dispatcher)


@functools.cache
def _say_nothing_is_kept() -> None:
    logging.getLogger(__name__).warning(
        "Compiling on every run; set NUMBA_CACHE_DIR to a writable folder to keep the result."
    )


def bind(function: Any, *arguments: Any) -> Callable[[], Any]:
    """A kernel fixed to these arguments, so that their types are looked up once, not per call."""
    key = function, _layout(arguments)
    if key not in _ENTRY_POINTS:  # numba's own look-up takes longer than a small day's replay
        _ENTRY_POINTS[key] = function.compile(tuple(map(numba.typeof, arguments)))
    return functools.partial(_ENTRY_POINTS[key], *arguments)


def _layout(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value), *map(_layout, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return type(value) if isinstance(value, bool | float | np.number) else numba.typeof(value)


@functools.cache
def _fingerprint(path: Path) -> str:
    """A digest of a source file and of every file of this package that it imports."""
    source = path.read_text("utf-8")
    digest = hashlib.sha256(f"{vars(numba.config)['BOUNDSCHECK']}{source}".encode())
    for module, names in re.findall(r"^from couriergym\.(\S+) import (.*)", source, re.MULTILINE):
        home = Path(__file__).parents[1].joinpath(*module.split("."))
        for name in ["", *(name.partition(" as ")[0] for name in names.split(", "))]:
            if (file := (home / name).with_suffix(".py")).is_file():  # a module, not a name in one
                digest.update(_fingerprint(file).encode())
    return digest.hexdigest()[:12]
