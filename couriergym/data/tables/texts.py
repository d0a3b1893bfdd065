"""Text cells, rid of the differences that nobody sees and of what spreadsheets do to ids."""

from __future__ import annotations

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from couriergym.data.files import FORMULA

_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def flags(mask: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(mask.to_numpy(zero_copy_only=False))


def as_text(cells: pd.Series) -> pa.Array:
    """Cells of any type as strings, empty where missing, with no surrounding spaces."""
    if not isinstance(cells.dtype, pd.StringDtype):
        if cells.dtype.kind == "f" and (cells.dropna().abs() < 2**53).all():
            cells = cells.convert_dtypes()  # pandas makes floats of whole numbers with a gap
        cells = cells.astype(str).where(cells.notna(), "")
    texts = pa.chunked_array(pa.table({"": cells})[0]).cast(pa.large_string())
    texts = texts.fill_null("").combine_chunks()
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pc.ascii_trim_whitespace(texts)
    distinct = texts.dictionary_encode()
    seen = [as_seen(text) for text in distinct.dictionary.to_pylist()]
    return pa.array(seen, texts.type).take(distinct.indices)


def as_seen(text: str) -> str:
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", _ODD_SPACE.sub(" ", text))).strip()


def folded(name: str) -> str:
    """The same for "Taco Town" and "taco  town."."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def as_ids(texts: pa.Array) -> tuple[pa.Array, NDArray[np.bool_]]:
    """7.0 as 7, ="007" as 007 and '=x as =x, and which ids were rounded to the like of 1.2E+11."""
    odd = rf"""^(?:-?\d+[.,]\d|\d[eE]\+|="|'{FORMULA.pattern})"""
    if not flags(pc.match_substring_regex(texts, odd)).any():
        return texts, np.zeros(len(texts), bool)
    rounded = flags(pc.match_substring_regex(texts, r"^\d(?:[.,]\d+)?[eE]\+\d\d+$"))
    if not flags(pc.match_substring_regex(texts, r"^\d+[.,]\d*[1-9]\d*$")).any():
        texts = pc.replace_substring_regex(texts, r"^(-?\d+)[.,]00?$", r"\1")
    guard = rf"""^="([^"]*)"$|^'({FORMULA.pattern})"""
    return pc.replace_substring_regex(texts, guard, r"\1\2"), rounded
