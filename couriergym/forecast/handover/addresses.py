"""Takes Chinese and Latin addresses apart."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

MAX_CHARACTERS = 200  # the rest is a remark
HIGHEST_FLOOR = 120

_HAN, _NUMERALS = "[\u4e00-\u9fff]", "零一二三四五六七八九"
_COUNT = rf"(?:\d{{1,4}}|[{_NUMERALS}十]{{1,3}})"
_LABEL = r"(?:[a-z]?\d{1,4}[a-z]?|[a-z])\b"
# Each group is named for its part, and numbered only because names must differ.
_CHINESE = rf"""
    (?P<building_1>{_COUNT}|[a-z])(?:号楼|\#楼|栋|幢|座)
    | (?P<unit_1>{_COUNT})(?:单元|门)
    | (?P<floor_1>{_COUNT})[层楼]
    | (?P<room_1>\d{{1,4}})室
    | (?<={_HAN})\ ?(?P<room_2>\d{{3,4}})(?![\d号弄巷])
"""
_LATIN = rf"""
    \b(?:
        (?:block|blk|building|bldg|tower)\b\.?\ ?(?P<building_2>{_LABEL})
        | (?:entrance|staircase|stair|wing)\b\.?\ ?(?P<unit_2>{_LABEL})
        | (?:floor|fl|level|piso|étage)\.?\ ?(?P<floor_2>\d{{1,3}})\b
        | (?P<floor_3>\d{{1,3}})(?:st|nd|rd|th|e|o|\.)?\ ?
          (?:floor|fl|/f|og|piso|étage)\b(?!\.?\ ?\d)
        | (?:flat|apt|apartment|unit|suite|ste|room|rm)(?![a-z])\.?\ ?\#?\ ?(?P<room_3>{_LABEL})
    )
    | \#\ ?(?P<room_4>{_LABEL})
"""
_LATIN_PARTS, _ALL_PARTS = (re.compile(p, re.VERBOSE) for p in (_LATIN, f"{_CHINESE}|{_LATIN}"))
_BARE_ROOM = re.compile(rf"^(\D*+\d.*), ?({_LABEL})$")  # with no number before, it is the house's
_FLOOR_OF_ROOM = re.compile(r"[a-z]?(\d{1,2})(?!00)\d\d[a-z]?|(\d{1,2})[a-z]")  # 1203 or 12c
_REMARK = re.compile(r"\(.*?\)| - [^\d]*$")
_BREAK = re.compile(rf"[,;]|(?<={_HAN}) ")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d)\W+(?=\d)")
_LETTER, _DIGIT, _WORD = re.compile(r"[^\W\d_]"), re.compile(r"\d"), re.compile(r"\w+")
_SHORT = {"street": "st", "road": "rd", "avenue": "ave", "court": "ct", "drive": "dr", "lane": "ln"}


class Address(NamedTuple):
    site: str  # the street address or the estate's name, in plain form; blank as the next two
    building: str
    unit: str
    floor: float  # NaN if not given
    is_flat: bool  # it names anything inside the site


def plain(text: str) -> str:
    """In one letter case and width."""
    return " ".join(unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold().split())


def parse(text: str) -> Address:
    text = _BARE_ROOM.sub(r"\1 #\2", plain(text))
    found: dict[str, str] = {}
    parts = _LATIN_PARTS if text.isascii() else _ALL_PARTS  # the first is twice as quick
    for match in parts.finditer(text):
        group = str(match.lastgroup)
        found.setdefault(group.partition("_")[0], _in_digits(match[group]))
    floor = found.get("floor", "")
    if not floor and (room := _FLOOR_OF_ROOM.fullmatch(found.get("room", ""))):
        floor = room[1] or room[2]
    return Address(
        _site(parts.sub("\n", _REMARK.sub("", text))),
        found.get("building", ""),
        found.get("unit", ""),
        float(floor) if floor.isdecimal() and int(floor) <= HIGHEST_FLOOR else math.nan,
        bool(found),
    )


def parse_all(texts: Sequence[str]) -> list[Address]:
    parsed = {text: parse(text) for text in set(texts)}
    return [parsed[text] for text in texts]


def _site(pieces: str) -> str:
    """The first piece with words, as far as its house number: a town or a remark follows that."""
    site = ""
    for part in _BREAK.split(next(filter(_LETTER.search, pieces.split("\n")), "")):
        part = _BETWEEN_NUMBERS.sub("_", part)  # 1 23rd Street is not 12 3rd Street
        site += "".join(_SHORT.get(word, word) for word in _WORD.findall(part))
        if _DIGIT.search(site) and _LETTER.search(site):
            break
    return site


def _in_digits(label: str) -> str:
    if label[0] not in _NUMERALS + "十":
        return label.lstrip("0") or "0"
    tens, ten, ones = label.rpartition("十")
    value = _NUMERALS.find(ones[-1:] or "零") + 10 * bool(ten) * _NUMERALS.find(tens[-1:] or "一")
    return str(value)
