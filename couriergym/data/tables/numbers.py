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

_CURRENCY = r"(?:(?:US|[RAC])?[$€£¥₹₩₱₺₽元]|USD|EUR|GBP|INR|CNY|BRL|COP|CHF|Rs\.?|kr\.?|zł)"
CURRENCY_SIGN = re.compile(rf"^{_CURRENCY}\s*|\s*{_CURRENCY}$")
# For each kind of quantity, the spellings of each unit and its size.
_UNITS = (
    {"s sec secs second seconds": 1, "min m mins minute minutes": 60, "h hr hrs hour hours": 3_600},
    {"m meter meters metre metres": 1, "km kms": 1_000, "mi mile miles": 1_609.344, "ft": 0.3048},
    {"km/h kmh kph kmph": 1, "mph": 1.609344, "m/s mps": 3.6},
)
UNIT_NAMES = {name for kind in _UNITS for names in kind for name in names.split()}
_GROUP_MARKS = {".": ", '\u2019", ",": ". '\u2019"}
_FIRST_CELLS = 200
_STOPWATCH = re.compile(r"^(?:0 days )?(\d\d?):([0-5]\d):([0-5]\d)$")
MINUTES_IN = {"s": 1 / 60, "min": 1.0, "h": 60.0}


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
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")  # full-width digits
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


def heading_unit(heading: str) -> str | None:
    """The unit of time that ends a heading such as "prepSeconds" or "Wait (h)"."""
    last = ["", *re.findall(r"(?<!')(?:[A-Z]?[a-z]+|[A-Z]+)", heading)][-1].lower()
    return next((names.split()[0] for names in _UNITS[0] if last in names.split()), None)


def split_units(texts: pa.Array, unit: str) -> tuple[pa.Array, NDArray[np.float64] | float]:
    """Cells like "2.5 km", "(min) 24" or "0:24:00" as bare numbers, and the factors to `unit`.

    A cell in any unknown unit stays as it is.
    """
    if not pc.any(pc.match_substring_regex(texts, r"[^-+.,\deE]")).as_py():
        return texts, 1.0
    if unit == "money":
        distinct = texts.dictionary_encode()
        bare = pc.replace_substring_regex(distinct.dictionary, CURRENCY_SIGN.pattern, "")
        bare = pc.if_else(pc.equal(bare, "-"), "", bare)  # as accounts write nothing
        return bare.take(distinct.indices), 1.0
    kind = next(kind for kind in _UNITS if unit in (names.split()[0] for names in kind))
    sizes = {name: size for names, size in kind.items() for name in names.split()}
    if "min" in sizes and pc.any(pc.match_substring(texts, ":")).as_py():
        distinct = texts.dictionary_encode()
        spans = [_STOPWATCH.sub(_in_seconds, text) for text in distinct.dictionary.to_pylist()]
        texts = pa.array(spans, texts.type).take(distinct.indices)
    words = pc.utf8_lower(pc.replace_substring_regex(texts, r"[^\pL/]", "")).dictionary_encode()
    factors = np.array([sizes.get(word, np.nan) for word in words.dictionary.to_pylist()], float)
    factors /= sizes[unit]
    factors = factors[words.indices.to_numpy()]
    bare = pc.replace_substring_regex(texts, r"^\(\pL+\)\s*|\s*[\pL/]+\.?$", "")
    return pc.if_else(np.isnan(factors), texts, bare), np.nan_to_num(factors, nan=1)


def _in_seconds(span: re.Match[str]) -> str:
    return f"{int(span[1]) * 3_600 + int(span[2]) * 60 + int(span[3])} s"


def _is_number(texts: pa.Array, mark: str) -> pa.Array:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_GROUP_MARKS[mark]}]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return pc.match_substring_regex(texts, f"^[-+\u2212]?(?:{digits})(?:[eE][-+]?\\d+)?$")


def _floats(texts: pa.Array, given: pa.Array) -> NDArray[np.float64]:
    numbers = pc.if_else(given, texts, None).cast(pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False, writable=True))
