"""Names: tidied, made unique, and matched leniently, by wildcard or as a range."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from pca_core.lazy import lazy
from pca_core.phrases import clip

# What a spreadsheet takes for a formula. In CSV, a leading apostrophe guards such text, and is no part of it.
FORMULA_START = r"(?:\s*[=+\-@]|[\t\r])"
_GUARDED = re.compile(f"'{FORMULA_START}")
# Two times of day with their seconds and time zones.
_MOST_RANGE_PARTS = 8
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


def tidy(name: str) -> str:
    name = name[1:] if _GUARDED.match(name) else name
    name = name[1:-1] if len(name) > 2 and name[0] == name[-1] == "'" else name
    return " ".join((name if name.isascii() else unicodedata.normalize("NFC", name).translate(_INVISIBLE)).split())


def unique_names(header: Sequence[str]) -> list[str]:
    """Unnamed columns are x1, x2, … by their place. A repeated name gets _2, _3, …."""
    names = [tidy(name) or f"x{place}" for place, name in enumerate(header, 1)]
    taken = set(names)
    if len(taken) < len(names):
        repeats: dict[str, int] = {}
        for place, name in enumerate(names):
            repeats[name] = repeats.get(name, 0) + 1
            if repeats[name] > 1:
                while f"{name}_{repeats[name]}" in taken:
                    repeats[name] += 1
                names[place] = f"{name}_{repeats[name]}"
                taken.add(names[place])
    return names


def name_key(name: str) -> str:
    """Equal for spellings that a re-save changes: letter case, and 900 against 900.0."""
    name = tidy(name).casefold()
    return name.replace(",", ".").rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+[.,]\d*", name) else name


class NameIndex:
    """Finds a name as given, else by its lenient key, else as results show it when it is long."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: place for place, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._lenient.get(name_key(name))

    def matching(self, pattern: str) -> list[int]:
        """Unless a name matches as it is: * is any text, in the same letter case if that finds any; a:b is a range."""
        if (place := self.find(pattern)) is not None:
            return [place]
        if "*" not in pattern:
            ends = ((self.find(first), self.find(last)) for first, last in range_ends(pattern))
            spans = (sorted([first, last]) for first, last in ends if first is not None and last is not None)
            return next((list(range(low, high + 1)) for low, high in spans), [])
        names = pl.Series(list(self._names), dtype=pl.String)
        exact, any_case = (names.str.contains(flags + wildcard_regex(pattern)).arg_true() for flags in ("", "(?i)"))
        return (exact if len(exact) else any_case).to_list()

    @lazy
    def _lenient(self) -> dict[str, int | None]:
        """None for a key that several names share."""
        places: dict[str, int | None] = {}
        for place, own in enumerate(self._names):
            for key in {name_key(own), name_key(clip(own))}:
                places[key] = None if key in places else place
        return places


def range_ends(name: str) -> list[tuple[str, str]]:
    """Each way to read first:last, since the names themselves may hold colons."""
    parts = name.split(":")
    cuts = range(1, len(parts)) if len(parts) <= _MOST_RANGE_PARTS else ()
    return [(":".join(parts[:cut]).strip(), ":".join(parts[cut:]).strip()) for cut in cuts]


def wildcard_regex(pattern: str, wildcard: str = "*") -> str:
    """For Polars, whose matching takes linear time whatever the pattern."""
    return "(?s)^" + ".*".join(map(pl.escape_regex, tidy(pattern).split(wildcard))) + "$"


def nearest(name: str, names: Sequence[str]) -> str:
    """A sentence that suggests the closest name, or nothing."""
    close = difflib.get_close_matches(clip(name), [clip(own) for own in names[:5000]], 1, 0.5)
    return f" Did you mean '{close[0]}'?" if close else ""
