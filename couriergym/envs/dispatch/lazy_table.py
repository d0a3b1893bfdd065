"""The tables of a snapshot."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from couriergym.errors import check_choice
from couriergym.world.compiled import Array


class Table(Mapping[str, Array]):
    """Columns as read-only arrays, each worked out when it is first read."""

    def __init__(self, makers: Mapping[str, Callable[[], Array]]) -> None:
        self._makers, self._columns = makers, dict[str, Array]()

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            column = self._makers[check_choice("column", name, self._makers)]()
            column.flags.writeable = False
            self._columns[name] = column
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(dict(self))

    def __repr__(self) -> str:
        return repr(self.to_pandas())
