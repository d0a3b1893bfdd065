"""Settings as one short value per name, for tables that people read."""

import textwrap
from collections.abc import Mapping
from typing import Any

from couriergym.experiments.runs import plain

_LONGEST_LIST = 80  # characters


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Tables become `table.entry`, as `--set` takes them. What is not set is left out."""
    flat: dict[str, Any] = {}
    for name, value in plain(settings).items():
        if isinstance(value, dict) and not name.endswith("_weights"):
            flat |= flat_settings(value, f"{prefix}{name}.")
        elif isinstance(value, dict | list):
            start = str(value)[: 2 * _LONGEST_LIST]
            flat[prefix + name] = textwrap.shorten(start, _LONGEST_LIST, placeholder=" …")
        elif value is not None:
            flat[prefix + name] = value
    return flat
