"""The libraries of the optional `forecast` extra."""

import importlib
from typing import Any

from couriergym.errors import InputError


def require(module: str) -> Any:
    """Import `module`, such as "xgboost" or "faiss", or say what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'{error}: install it with pip install ".[forecast]"') from None
