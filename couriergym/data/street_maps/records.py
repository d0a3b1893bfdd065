"""The attributes of a graph's edges or a layer's lines, read like a table's columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from couriergym.data.tables.headings import plain_name
from couriergym.data.tables.numbers import split_units
from couriergym.data.tables.table import Table
from couriergym.errors import InputError
from couriergym.world.streets import Floats

_BLANKS = dict.fromkeys(("None", "nan", "<NA>"), "")


@dataclass(frozen=True)
class Records:
    path: str
    cells: Mapping[str, Sequence[Any]]  # by our name
    headings: Mapping[str, str]  # our name -> the source's
    unused_headings: Sequence[str]
    length: int
    describe_row: Callable[[int], str]  # "the edge from a to b"
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return self.length

    def __contains__(self, column: str) -> bool:
        return column in self.headings

    def only(self, rows: NDArray[np.bool_]) -> Records:
        kept = np.flatnonzero(rows).tolist()
        return replace(
            self,
            cells={name: [cells[row] for row in kept] for name, cells in self.cells.items()},
            length=len(kept),
            describe_row=lambda row: self.describe_row(kept[row]),
        )

    def refuse(self, column: str, bad_rows: NDArray[np.bool_], problem: str) -> None:
        if bad_rows.any():
            row = int(bad_rows.argmax())
            raise InputError(
                f"{self.path}: {self.describe_row(row)} has "
                f"{self.headings[column]}={self.cells[column][row]!r:.60}, which {problem}."
            )

    def texts(self, column: str) -> pa.Array:
        cells = self.cells[column]
        try:
            return pa.array(cells, pa.large_string(), from_pandas=True).fill_null("")
        except (pa.ArrowException, UnicodeError):  # they are not all text
            return pa.array(
                [_BLANKS.get(text, text) for text in map(str, cells)], pa.large_string()
            )

    def ids(self, column: str) -> NDArray[np.object_]:
        ids = np.array([text.removesuffix(".0") for text in self.texts(column).to_pylist()], object)
        self.refuse(column, ids == "", "is blank")
        return ids

    def numbers(
        self,
        column: str,
        low: float = -np.inf,
        high: float = np.inf,
        *,
        allow_blank: bool = False,
        unit: str | None = None,
    ) -> Floats:
        cells, factors = self.cells[column], None
        if unit:
            texts, factors = split_units(self.texts(column), unit)
            cells = texts.to_pylist()
        numbers = np.fromiter(map(_number, cells), float, len(self))
        numbers *= 1 if factors is None else factors
        bad = np.isinf(numbers) if allow_blank else ~np.isfinite(numbers)
        self.refuse(column, bad, "is not a finite number")
        self.refuse(column, numbers < low, f"is less than {low:g}")
        self.refuse(column, numbers > high, f"is more than {high:g}")
        return numbers


AttributeTable: TypeAlias = Table | Records


def gather(
    name: str,
    keys: Iterable[Any],
    cells_of: Callable[[Any], Sequence[Any]],
    columns: Mapping[str, Sequence[str]],
    length: int,
    describe_row: Callable[[int], str],
) -> Records:
    """Whichever of `columns` are among `keys`. The arguments are as those of `read_table`."""
    keys = sorted(keys, key=str)
    by_plain_name = {plain_name(str(key)): key for key in keys}
    found = {}
    for column, others in columns.items():
        spellings = map(plain_name, (column, *others))
        if match := next((plain for plain in spellings if plain in by_plain_name), None):
            found[column] = by_plain_name[match]
    return Records(
        path=name,
        cells={column: cells_of(key) for column, key in found.items()},
        headings={column: str(key) for column, key in found.items()},
        unused_headings=[str(key) for key in keys if key not in found.values()],
        length=length,
        describe_row=describe_row,
    )


def _number(value: Any) -> float:
    """NaN for none, and infinity for what is not a number."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan if _BLANKS.get(str(value), str(value)) == "" else math.inf
