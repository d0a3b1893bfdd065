"""How the package uses numba.

Compiled functions allocate nothing, which lets them skip reference counting; that is most of the
speed. Scratch space is passed in.
"""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from couriergym.world.compilers import CalleeCompiler, KernelCompiler
from couriergym.world.kernel_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]
Record = Any  # one element of a structured array, whose fields compiled code reads by name

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = {
    "no_cpython_wrapper": True,
    "pipeline_class": CalleeCompiler,
    **_OPTIONS,
}
_ENTRY_POINTS: dict[Any, Any] = {}

# As plain Python, records have no attributes and integers overflow differently.
if vars(numba.config)["DISABLE_JIT"]:
    vars(numba.config)["DISABLE_JIT"] = 0
    logging.getLogger(__name__).warning(
        "couriergym's simulators only run compiled, so NUMBA_DISABLE_JIT is ignored from here on. "
        "To step through a compiled function of your own, call its py_func."
    )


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
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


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
