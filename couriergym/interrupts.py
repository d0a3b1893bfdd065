"""Ctrl-C ends the command with one line, whenever it comes."""

import _thread
import os
import sys

INTERRUPTED, STATUS = "couriergym: interrupted", 130


def is_interrupt(error: BaseException | None) -> bool:
    """Also where a library that was loading or compiling has raised its own error instead."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, KeyboardInterrupt):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def _is_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still looking for the module that it is to run
        return sys.orig_argv[-len(sys.argv)] in ("couriergym", "-mcouriergym")
    return os.path.basename("".join(sys.argv[:1])) in ("couriergym", "couriergym.exe")


def _report_uncaught(kind: type[BaseException], error: BaseException, trace: object) -> None:
    if is_interrupt(error):
        print(INTERRUPTED, file=sys.stderr, flush=True)
        os._exit(STATUS)
    sys.__excepthook__(kind, error, error.__traceback__)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an error in a callback or a destructor, and numba's compiler runs many."""
    if not is_interrupt(lost.exc_value):
        return sys.__unraisablehook__(lost)
    if not sys.is_finalizing():
        _thread.start_new_thread(_thread.interrupt_main, ())


# The package loads before `main` can catch anything, so its first import is this module.
if _is_command():
    sys.excepthook, sys.unraisablehook = _report_uncaught, _interrupt_again
