"""Settings and names for tables that people read and share: short, and with no absolute path."""

import os
import textwrap
from collections.abc import Mapping
from typing import Any

from couriergym.experiments.runs import plain

_LONGEST_LIST = 80  # characters


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Tables become `table.entry`, as `--set` takes them. What is not set is left out."""
    flat: dict[str, Any] = {}
    for name, value in plain(settings).items():
        value = list(map(_last_part, value)) if isinstance(value, list) else _last_part(value)
        if isinstance(value, dict) and not name.endswith("_weights"):
            flat |= flat_settings(value, f"{prefix}{name}.")
        elif isinstance(value, dict | list):
            start = str(value)[: 2 * _LONGEST_LIST]
            flat[prefix + name] = textwrap.shorten(start, _LONGEST_LIST, placeholder=" …")
        elif value is not None:
            flat[prefix + name] = value
    return flat


def shareable_names(names: list[str]) -> list[str]:
    """Absolute paths keep as many of their last parts as tell them apart."""
    paths = {name: os.path.normpath(name).split(os.sep) for name in names if os.path.isabs(name)}
    kept = 1
    while len({tuple(parts[-kept:]) for parts in paths.values()}) < len(
        {*map(tuple, paths.values())}
    ):
        kept += 1
    return ["/".join(paths[name][-kept:]) if name in paths else name for name in names]


def _last_part(value: Any) -> Any:
    return shareable_names([value])[0] if isinstance(value, str) else value
