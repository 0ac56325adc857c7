"""The order in which people list a category's levels."""

import calendar
import math
import re
from collections.abc import Sequence

from pca_server.tables.cells.answers import rating_scale
from pca_server.tables.cells.names import name_key

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3}(?![\d\])]))+|\d+(?:\.\d+)?(?:e[+-]?\d+)?|inf\b)|\d+")
_BELOW = re.compile(r"^(<|≤|-?under|less|below|up to)")
_ABOVE = re.compile(r"^(>|≥|over|more|above)|(\+|or more|and over|or older)\W*$")
_RANGE = re.compile(r"\d\D{0,3}(-|–|to|,)\D{0,3}(\d|inf)|inf,")
_CALENDARS = [list(calendar.month_name)[1:], list(calendar.day_name)]
# Two levels are as well told apart by two colours.
_FEWEST_STEPS = 3


def in_order(levels: Sequence[str], declared: Sequence[str] = ()) -> tuple[list[str], bool]:
    """And whether they are steps along a scale, as bands of age are. `declared` is the order of their file."""
    # Bare numbers may as well name classes.
    if scale := rating_scale([level for level in levels if not level.isdecimal()]) or _by_calendar(levels):
        return [*scale, *sorted(set(levels) - set(scale))], True
    places = {level: place for place, level in enumerate(declared)}
    are_bands = len(levels) >= _FEWEST_STEPS and all(map(_is_band, map(name_key, levels)))
    key = _lower_end if are_bands else _naturally
    return sorted(levels, key=lambda level: (places.get(level, len(places)), key(name_key(level)))), are_bands


def _by_calendar(levels: Sequence[str]) -> list[str]:
    for names in _CALENDARS if len(levels) >= _FEWEST_STEPS else ():
        places = {spelling.lower(): place for place, name in enumerate(names) for spelling in (name, name[:3])}
        if all(name_key(level) in places for level in levels):
            return sorted(levels, key=lambda level: places[name_key(level)])
    return []


def _is_band(key: str) -> bool:
    return bool(_NUMBER.search(key) and (_RANGE.search(key) or _BELOW.search(key) or _ABOVE.search(key)))


def _lower_end(key: str) -> list[tuple[float, str]]:
    """Of "under 20", "20 to 29" and "over 20", in that order."""
    side = "" if _BELOW.search(key) else "c" if _ABOVE.search(key) else "b"
    return [(float(_NUMBER.findall(key)[0].replace(",", "")), side)]


def _naturally(key: str) -> list[tuple[float, str]]:
    """So that site2 comes before site10."""
    if re.fullmatch(r"-?\d+(\.\d+)?", key):
        return [(-math.inf, ""), (float(key), "")]
    parts = re.split(r"(\d{1,15})", key)
    return [(float(part), "") if place % 2 else (0, part) for place, part in enumerate(parts)]
