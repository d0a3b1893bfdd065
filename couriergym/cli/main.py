"""The command's entry point."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence

from couriergym import __version__
from couriergym.cli import (
    arrival_time,
    calibrating,
    carrier_offers,
    export,
    hand_over,
    learning,
    planning,
    replaying,
    staffing,
    sweeping,
    tips,
    watching,
)
from couriergym.errors import InputError, SweepError
from couriergym.interrupts import INTERRUPTED, STATUS, is_interrupt
from couriergym.plugins import describe_user_error


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="couriergym", description="Reinforcement learning for food delivery."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    learning.add_commands(commands)
    replaying.add_commands(commands)
    calibrating.add_commands(commands)
    staffing.add_commands(commands)
    planning.add_commands(commands)
    watching.add_commands(commands)
    sweeping.add_commands(commands)
    arrival_time.add_commands(commands)
    hand_over.add_commands(commands)
    carrier_offers.add_commands(commands)
    tips.add_commands(commands)
    export.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = make_parser().parse_args(argv)
    logger, handler = logging.getLogger("couriergym"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        arguments.run(arguments)
    except (Exception, KeyboardInterrupt) as error:
        if is_interrupt(error):
            print(INTERRUPTED, file=sys.stderr)
            return STATUS
        if (message := _describe(error)) is None:
            raise
        print(f"couriergym: error: {message}", file=sys.stderr)
        return 1 if isinstance(error, SweepError | MemoryError) else 2
    finally:
        logger.removeHandler(handler)
    return 0


def _describe(error: BaseException) -> str | None:
    """None for a fault of ours, whose traceback belongs in a bug report."""
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".rstrip()
    is_expected = isinstance(error, InputError | OSError | SweepError)
    return describe_user_error(error) or (str(error) if is_expected else None)
