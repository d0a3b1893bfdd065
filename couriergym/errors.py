"""The errors that users meet, and the checks that raise one for bad settings, actions and files."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any


class InputError(ValueError):
    """Something a user gave cannot be used; the message names the cause."""


class SweepError(RuntimeError):
    """Some of a study's jobs failed. `summary` has the rows for the rest."""

    def __init__(self, message: str, summary: list[Any], failures: list[Any]) -> None:
        super().__init__(message)
        self.summary, self.failures = summary, failures


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, whole: bool = False
) -> Any:
    """Return `value` as a plain int or float if it is a finite number from `low` to `high`."""
    kind = numbers.Integral if whole else numbers.Real
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if is_number and low <= value <= high and abs(value) != math.inf:
        return int(value) if whole else float(value)
    wanted = "a whole number" if whole else "a finite number"
    if high != math.inf:
        wanted += f" from {low:,} to {high:,}"
    elif low != -math.inf:
        wanted += f" of at least {low:,}"
    raise InputError(f"{name} must be {wanted}, not {value!r}")


def check_choice(kind: str, value: Any, choices: Iterable[str]) -> str:
    """Return `value` if it is one of `choices`."""
    choices = list(choices)
    if isinstance(value, str) and value in choices:
        return value
    close = difflib.get_close_matches(str(value), choices, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    raise InputError(f"unknown {kind} {value!r}{hint}; choose from {', '.join(choices)}")


def check_mapping(name: str, value: Any) -> Mapping[str, Any]:
    """Return `value` if it maps names to values; None counts as empty."""
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must map names to values, not {value!r:.80}")
    return value or {}


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is true or false; the text "False" would otherwise count as true."""
    import numpy as np  # here, so that the command line starts without it

    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)
