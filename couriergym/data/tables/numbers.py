"""Numbers as people write them: with a decimal point or comma, and perhaps in groups of three."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts = NDArray[np.object_]
Cells: TypeAlias = pa.Array | Texts | Sequence[str]

CURRENCY_SIGN = re.compile(r"^(?:US|[RAC])?[$€£¥₹]\s*|\s*[$€£¥₹]$")
_GROUP_MARKS = {".": ", '\u2019", ",": ". '\u2019"}
_FIRST_CELLS = 200


def evident_decimal_mark(cells: pa.Array) -> str | None:
    """The mark of the first number that has one reading only, as 1,5 has and 1,500 has not."""
    for part in (cells[:_FIRST_CELLS], cells[_FIRST_CELLS:]):
        marked = part.filter(pc.or_(*(pc.match_substring(part, mark) for mark in ".,")))
        if len(marked):
            by_point, by_comma = (_is_number(marked, mark) for mark in ".,")
            if (first := pc.index(pc.xor(by_point, by_comma), True).as_py()) >= 0:
                return "." if by_point[first].as_py() else ","
    return None


def parse_numbers(cells: Cells, decimal_mark: str) -> NDArray[np.float64]:
    """NaN wherever a cell is not a number."""
    texts = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.large_string())
    if decimal_mark == ".":
        try:
            _floats(texts[:_FIRST_CELLS], pc.not_equal(texts[:_FIRST_CELLS], ""))  # to fail fast
            return _floats(texts, pc.not_equal(texts, ""))
        except pa.ArrowInvalid:
            pass  # grouped digits or a bad cell: only then is each cell looked at
    is_number = _is_number(texts, decimal_mark)
    plain = dict.fromkeys(_GROUP_MARKS[decimal_mark], "") | {decimal_mark: ".", "\u2212": "-"}
    for mark, replacement in plain.items():
        texts = pc.replace_substring(texts, mark, replacement)
    return _floats(texts, is_number)


def are_numbers(cells: Cells) -> NDArray[np.bool_]:
    """Which cells are numbers with one decimal mark or the other."""
    return np.asarray(
        np.isfinite(parse_numbers(cells, ".")) | np.isfinite(parse_numbers(cells, ","))
    )


def _is_number(texts: pa.Array, mark: str) -> pa.Array:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_GROUP_MARKS[mark]}]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return pc.match_substring_regex(texts, f"^[-+\u2212]?(?:{digits})(?:[eE][-+]?\\d+)?$")


def _floats(texts: pa.Array, given: pa.Array) -> NDArray[np.float64]:
    numbers = pc.if_else(given, texts, None).cast(pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False, writable=True))
