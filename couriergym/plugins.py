"""Loads a user's own code, named as `module:name`, and says where in it an error arose."""

import os
import pkgutil
import re
import sys
import traceback
from typing import Any

from couriergym.errors import InputError
from couriergym.interrupts import is_interrupt

_USER_PACKAGES: set[str] = set()


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value) is not None


def load_reference(reference: str) -> Any:
    # An installed command, unlike `python`, does not look in the folder that it is run from.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    _USER_PACKAGES.add(re.split("[.:]", reference)[0])
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:
        if is_interrupt(error):
            raise
        cause = describe_user_error(error) or str(error)
        raise InputError(f"cannot load {reference}: {cause}") from error


def describe_user_error(error: BaseException) -> str | None:
    """The error and the lines of the user's code that led to it, or None if there are none.

    A user's code is a module that `load_reference` loaded, and whatever lies beside it.
    """
    walked = list(traceback.walk_tb(error.__traceback__))
    folders = {
        os.path.dirname(frame.f_code.co_filename)
        for frame, _ in walked
        if str(frame.f_globals.get("__name__")).partition(".")[0] in _USER_PACKAGES - {"couriergym"}
    }
    own = [step for step in walked if os.path.dirname(step[0].f_code.co_filename) in folders]
    does_not_parse = isinstance(error, SyntaxError) and str(error.filename).endswith(".py")
    if not (own or does_not_parse):
        return None
    lines = traceback.StackSummary.extract(own).format() + traceback.format_exception_only(error)
    return "".join(["an error in your code\n", *lines]).rstrip()
