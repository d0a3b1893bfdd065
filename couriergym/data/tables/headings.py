"""Finds a file's header, and matches its headings to our names for its columns."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from couriergym.errors import InputError

Spellings = Mapping[str, Sequence[str]]

EXTRA = "+"  # before a heading, names a column that one of `read_table`'s patterns matched
# Beside "Pickup time" may stand "Pickup date". It gets our name for the time, and the key here.
_COMPANIONS = {" date": "date|dayofmonth", " weekday": "weekday.*|dayofweek"}


@functools.lru_cache(1 << 15)
def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def spelled(*parts: str) -> list[str]:
    """Each way to join one word of every part, where "-" is no word: spelled("ready", "- at")."""
    words = itertools.product(*map(str.split, parts))
    return ["_".join(word for word in each if word != "-") for each in words]


def either(names: Iterable[str]) -> str:
    return " or ".join(f"'{name}'" for name in names)


def plain_spellings(columns: Spellings, renames: Mapping[str, str]) -> Spellings:
    """For each of our names, the plain headings that mean it, best first.

    The name itself is the best, unless it is ranked among the others.
    """
    if unknown := [name for name in renames if name not in columns]:
        raise InputError(
            f"There is no column {either(unknown)}. Choose from: {', '.join(columns)}."
        )
    taken = {plain_name(heading) for heading in renames.values()} | {""}
    ranked = {name: rest if name in rest else (name, *rest) for name, rest in columns.items()}
    return {
        name: [plain for plain in map(plain_name, options) if plain not in taken]
        for name, options in ranked.items()
    } | {name: [plain_name(heading)] if heading else [] for name, heading in renames.items()}


def best_header(rows: Sequence[Sequence[str]], spellings: Spellings) -> tuple[int, int]:
    """How many of our columns the likeliest header among `rows` names, and which row it is."""
    meaning = {option: name for name, options in spellings.items() for option in options}
    known = [len({meaning.get(plain_name(cell)) for cell in row} - {None}) for row in rows] or [0]
    return max(known), known.index(max(known))


def matching_headings(headings: Sequence[str], pattern: str) -> list[str]:
    """Those that fit as typed, letter case aside, or else whatever their punctuation."""
    typed = pattern.lower()
    fitting = [h for h in headings if h and (h.lower() == typed or fnmatchcase(h.lower(), typed))]
    return fitting or [h for h in headings if h and plain_name(h) == plain_name(pattern)]


def find_columns(
    path: Path, headings: Sequence[str], spellings: Spellings, patterns: Sequence[str]
) -> dict[str, int]:
    """Where among `headings` each of our names is, and each heading that fits a pattern."""
    plain = [plain_name(heading) for heading in headings]
    present, places = set(plain), {}
    for name, options in spellings.items():
        if name.endswith("_at"):  # as in created_at_utc
            options = [option + clock for clock in ("", "local", "utc") for option in options]
        if match := next(filter(present.__contains__, options), None):
            found = [at for at, heading in enumerate(plain) if heading == match]
            # osm2pgrouting writes both one_way and oneway.
            found = [at for at in found if headings[at].lower() == name] or found
            if len(found) > 1:
                raise InputError(f"{path} has two columns named '{headings[found[0]]}'.")
            places[name] = found[0]
            if (stem := match.removesuffix("time")) not in (match, ""):
                for (key, ending), at in itertools.product(_COMPANIONS.items(), range(len(plain))):
                    if re.fullmatch(f"{stem}(?:{ending})", plain[at]):
                        places[name + key] = at
    extras = {heading for pattern in patterns for heading in matching_headings(headings, pattern)}
    for place, heading in enumerate(headings):
        if heading in extras and places.setdefault(EXTRA + heading, place) != place:
            raise InputError(f"{path} has two columns named '{heading}'.")
    return places
