"""Numbers as people write them: with a decimal point or comma, and perhaps in groups of three."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.object_]

_GROUP_MARKS = {".": ", \u00a0\u202f'\u2019", ",": ". \u00a0\u202f'\u2019"}


def _number(decimal_mark: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_GROUP_MARKS[decimal_mark]}][0-9]{{3}})+"
    fraction = rf"(?:[{decimal_mark}][0-9]*)?"
    return rf"[-+\u2212]?(?=[.,]?[0-9])(?:{grouped}|[0-9]*){fraction}(?:[eE][-+]?[0-9]+)?"


_POINT, _COMMA = _number("."), _number(",")
_ONE_READING = re.compile(rf"^(?:(?P<point>(?!{_COMMA}$){_POINT})|(?!{_POINT}$){_COMMA})$", re.M)


def evident_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that has one reading only, as 1,5 has and 1,500 has not."""
    text = "\n".join(cells)
    found = _ONE_READING.search(text) if "." in text or "," in text else None
    if found is None:
        return None
    return "." if found["point"] else ","


def parse_numbers(cells: Texts, decimal_mark: str) -> NDArray[np.float64]:
    """NaN wherever a cell is not a number."""
    if decimal_mark == ".":
        try:
            return np.where(cells == "", np.nan, cells).astype(float)
        except ValueError:
            pass  # grouped digits or a bad cell: only then is each cell looked at
    is_number = re.compile(_number(decimal_mark)).fullmatch
    plain = str.maketrans(decimal_mark + "\u2212", ".-", _GROUP_MARKS[decimal_mark])
    return np.array([float(cell.translate(plain)) if is_number(cell) else np.nan for cell in cells])
