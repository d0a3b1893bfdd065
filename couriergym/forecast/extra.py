"""The libraries of the optional `forecast` extra."""

import importlib
import os
import sys
from typing import Any

from couriergym.errors import InputError


def require(module: str) -> Any:
    """Import `module`, such as "xgboost", or say what to install."""
    # OpenMP reads this as it loads. Its threads otherwise spin while they wait, and two fits at
    # once then take many times the CPU.
    is_ours = module not in sys.modules and "OMP_WAIT_POLICY" not in os.environ
    if is_ours:
        os.environ["OMP_WAIT_POLICY"] = "passive"
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'{error}: install it with pip install ".[forecast]"') from None
    finally:
        if is_ours:
            os.environ.pop("OMP_WAIT_POLICY", None)
