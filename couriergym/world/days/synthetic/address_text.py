"""Synthetic addresses as customers type them: shortened, misspelt, incomplete and chatty."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Household(NamedTuple):
    kind: str
    name: int  # the seed of its site's name
    building: int  # 0 where there is only one, as for the unit
    unit: int
    floor: int
    meets_downstairs: bool


class Language(NamedTuple):
    syllables: Sequence[str]
    sites: Mapping[str, Sequence[str]]  # by kind
    streets: Sequence[str]
    whole_site: str
    short_forms: Mapping[str, str]
    buildings: Sequence[str]
    units: Sequence[str]
    floors: Sequence[str]
    separators: Sequence[str]
    downstairs: Sequence[str]
    chatter: Sequence[str]
    remark: Sequence[str]


LANGUAGES = {
    "chinese": Language(
        syllables="阳光华润金地翠湖锦绣龙泉嘉和东方明珠天通安宁新城望京春晓玉兰香山永泰福康瑞丰",
        sites={
            "estate": ("{}小区", "{}家园", "{}新村"),
            "towers": ("{}花园", "{}公寓", "{}小区"),
            "office": ("{}大厦", "{}国际中心", "{}人民医院"),
        },
        streets=("{name}路{number}号", "{name}大街{number}号", "{name}胡同{number}号"),
        whole_site="{street}{site}",
        short_forms={"小区": "", "大街": "街", "国际中心": "中心", "人民医院": "医院"},
        buildings=("{}号楼", "{}栋", "{}幢", "{}#楼", "{numeral}号楼"),
        units=("{}单元", "{}门", "{numeral}单元"),
        floors=("{}0{door}", "{}0{door}室", "{}层", "{}楼"),
        separators=("", "", " "),
        downstairs=("放楼下", "放前台", "我下楼取"),
        chatter=("谢谢", "不要辣", "到了打电话", "请快一点", "别按门铃"),
        remark=("{}({})", "{} {}"),
    ),
    "latin": Language(
        syllables=("ash bel cor dun elm fair glen har ley mar nor oak ton wick wood ford").split(),
        sites={
            "estate": ("{} Court", "{} Gardens", "{} Estate"),
            "towers": ("{} Heights", "{} Apartments", "{} Court"),
            "office": ("{} Plaza", "{} Business Centre", "{} Hospital"),
        },
        streets=("{number} {name} Road", "{number} {name} Street", "{number} {name} Avenue"),
        whole_site="{site}, {street}",
        short_forms={
            "Road": "Rd",
            "Street": "St.",
            "Avenue": "Ave",
            "Court": "Ct",
            "Centre": "Ctr",
        },
        buildings=("Block {}", "Building {}", "Bldg {}", "Blk. {}"),
        units=("Entrance {}", "Staircase {}", "Stair {}"),
        floors=("Flat {}0{door}", "Apt {}0{door}", "#{}0{door}", "Floor {}", "{}/F"),
        separators=(", ", ", ", " "),
        downstairs=("leave in lobby", "leave at reception", "I will come down"),
        chatter=("thanks", "no cutlery", "call on arrival", "please hurry", "don't ring"),
        remark=("{} ({})", "{} - {}", "{}, {}"),
    ),
}
_NUMERALS = "零一二三四五六七八九"
_SHORTENS, _MISSPELLS, _LOWER_CASE, _CHATS = 0.3, 0.08, 0.15, 0.2
_OMITS_STREET, _OMITS_PART = 0.4, 0.1


def spell(language: Language, home: Household, seed: int) -> str:
    habits = random.Random(seed)
    text = _site(language, home, habits.random() < _OMITS_STREET)
    if habits.random() < _SHORTENS:
        for word, short in language.short_forms.items():
            text = text.replace(word, short)
    if habits.random() < _MISSPELLS:
        slip = habits.randrange(len(text))
        wrong = habits.choice(["", habits.choice(language.syllables)[0]])
        text = text[:slip] + wrong + text[slip + 1 :]
    parts = [text]
    for number, forms in (
        (home.building, language.buildings),
        (home.unit, language.units),
        (home.floor * (home.kind != "house"), language.floors),
    ):
        if number and habits.random() > _OMITS_PART:
            words = {"numeral": _NUMERALS[number % 10], "door": habits.randint(1, 4)}
            parts.append(habits.choice(forms).format(number, **words))
    text = habits.choice(language.separators).join(parts)
    if home.meets_downstairs or habits.random() < _CHATS:
        remarks = language.downstairs if home.meets_downstairs else language.chatter
        text = habits.choice(language.remark).format(text, habits.choice(remarks))
    return text.lower() if habits.random() < _LOWER_CASE else text


def _site(language: Language, home: Household, omits_street: bool) -> str:
    naming = random.Random(home.name)
    street_name, name = ("".join(naming.sample(language.syllables, n)).title() for n in (2, 3))
    street = naming.choice(language.streets).format(name=street_name, number=naming.randint(1, 199))
    if home.kind == "house":
        return street
    site = naming.choice(language.sites[home.kind]).format(name)
    return site if omits_street else language.whole_site.format(street=street, site=site)
