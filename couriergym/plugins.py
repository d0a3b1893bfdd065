"""Loads a user's own code, named as `module:name`."""

import os
import pkgutil
import re
import sys
from typing import Any

from couriergym.errors import InputError


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value) is not None


def load_reference(reference: str) -> Any:
    # An installed command, unlike `python`, does not look in the folder that it is run from.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load {reference}: {error}") from None
