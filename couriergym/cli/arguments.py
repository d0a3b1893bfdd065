"""Arguments that several commands share."""

import argparse
import datetime
import re
import shlex
import sys
import tomllib
from pathlib import Path
from typing import Any

from couriergym.envs.catalogue import TASK_MAKERS
from couriergym.errors import InputError

Commands = Any  # what `ArgumentParser.add_subparsers` returns
_WORDS = {"true": True, "false": False, "none": None}


def add_command(commands: Commands, name: str, summary: str, run: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def add_pairs(parser: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    parser.add_argument(flag, action="append", default=[], metavar="KEY=VALUE", help=meaning)


def add_environment(parser: argparse.ArgumentParser) -> None:
    meaning = f"one of {', '.join(TASK_MAKERS)}; default: Grid-v0"
    parser.add_argument("--env", default="Grid-v0", help=meaning)
    add_pairs(parser, "--set", "an environment argument, such as size=8; repeat for more")
    add_seed(parser)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")


def count(text: str) -> int:
    """A whole number, which may be written as 1e6."""
    if not (number := float(text)).is_integer():
        raise ValueError(text)
    return int(number)


def add_checkpoint_interval(parser: argparse.ArgumentParser) -> None:
    meaning = "default: as often as costs next to nothing"
    parser.add_argument("--checkpoint-every", type=float, metavar="SECONDS", help=meaning)


def add_columns(parser: argparse.ArgumentParser) -> None:
    meaning = "the heading under which your file has one of our columns"
    parser.add_argument(
        "--column", action="append", default=[], metavar="OURS=THEIRS", help=meaning
    )


def read_columns(pairs: list[str]) -> dict[str, str]:
    return dict(map(_split, pairs))


def _split(pair: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in pair.partition("="))
    if not (key and equals):
        raise InputError(f"expected KEY=VALUE, not {pair!r}")
    return key, text


def read_pairs(pairs: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` arguments. `rewards.reject=-1` sets one entry of a table."""
    values: dict[str, Any] = {}
    for key, text in map(_split, pairs):
        value = _read_value(text)
        table, dot, entry = key.partition(".")
        earlier = values.get(table)
        if dot:
            value = (earlier if isinstance(earlier, dict) else {}) | {entry: value}
        values[table] = value
    return values


def _read_value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?(\d+\.|\.\d+)", text):
        return float(text)
    try:  # in a list, so that nothing after a `#` or a line break is dropped
        ((value,),) = tomllib.loads(f"value = [{text}]").values()
    except (ValueError, RecursionError):
        return text
    return text if isinstance(value, datetime.date | datetime.time) else value  # a day's folder


def tensorboard_hint(folder: Path) -> str:
    program = Path(sys.executable).with_name("tensorboard")
    words = [str(program) if program.exists() else "tensorboard", "--logdir", str(folder)]
    return f"To see the curves: {shlex.join(words)}"
