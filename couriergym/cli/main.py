"""The command's entry point."""

import argparse
import logging
import sys
from collections.abc import Sequence

from couriergym import __version__
from couriergym.cli import (
    arrival_time,
    carrier_offers,
    export,
    hand_over,
    learning,
    replaying,
    sweeping,
    tips,
    watching,
)
from couriergym.errors import InputError, SweepError


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="couriergym", description="Reinforcement learning for food delivery."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    learning.add_commands(commands)
    replaying.add_commands(commands)
    watching.add_commands(commands)
    sweeping.add_commands(commands)
    arrival_time.add_commands(commands)
    hand_over.add_commands(commands)
    carrier_offers.add_commands(commands)
    tips.add_commands(commands)
    export.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    logger, handler = logging.getLogger("couriergym"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        arguments.run(arguments)
    except (InputError, OSError, SweepError) as error:
        print(f"couriergym: error: {error}", file=sys.stderr)
        return 1 if isinstance(error, SweepError) else 2
    except MemoryError as error:
        print(f"couriergym: error: out of memory. {error}".rstrip(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("couriergym: interrupted", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
    return 0
