"""Column names: tidied, made unique, matched leniently, and read for what they say of a column's role."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from pca_core.lazy import lazy
from pca_core.phrases import clip

# What a spreadsheet takes for a formula. In CSV, a leading apostrophe guards such text, and is no part of it.
FORMULA_START = r"(?:\s*[=+\-@]|[\t\r])"
_GUARDED = re.compile(f"'{FORMULA_START}")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_UNNAMED = re.compile(
    r"|unnamed:? ?\d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__|level_\d|column ?1|x(\.\d)?", re.IGNORECASE
)
_KEY_WORDS = frozenset(["id", "uid", "uuid", "guid", "idx", "identifier", "identifiant", "rownames", "rowid", "pk"])
_NUMBERING_WORDS = frozenset(["no", "nr", "nb", "num", "number", "numero", "numéro", "nummer", "code", "key", "ref"])
_UNIT_WORDS = frozenset(
    "index row obs observation sample subject patient participant respondent case record serial seq sequence "  # noqa: SIM905
    "gene probe station item student customer order account invoice run trial sl sr s zip zipcode postcode fips".split()
)
_PERIOD_WORDS = frozenset(
    "year yr date day week month quarter period time timestamp datetime epoch année annee an jahr año ano".split()  # noqa: SIM905
)
_CLASS_WORDS = frozenset(
    "class label target species type group cluster category sex gender origin region cultivar variety "  # noqa: SIM905
    "outcome diagnosis treatment batch site code classe groupe".split()
)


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

    @lazy
    def _lenient(self) -> dict[str, int | None]:
        """None for a key that several names share."""
        places: dict[str, int | None] = {}
        for place, own in enumerate(self._names):
            for key in {name_key(own), name_key(clip(own))}:
                places[key] = None if key in places else place
        return places


def nearest(name: str, names: Sequence[str]) -> str:
    """A sentence that suggests the closest name, or nothing."""
    close = difflib.get_close_matches(clip(name), [clip(own) for own in names[:5000]], 1, 0.5)
    return f" Did you mean '{close[0]}'?" if close else ""


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD_BREAK.split(name) if word]


def is_unnamed(name: str) -> bool:
    """Blank, or what pandas, R and Excel call a column that had no name."""
    return bool(_UNNAMED.fullmatch(name.strip()))


def names_a_key(name: str) -> bool:
    """id, PassengerId, sample_no, index: but not "number of rooms" or "price index"."""
    words = _words(name)
    if not words:
        return name.strip() in ("#", "№")
    if (
        words[0] in _KEY_WORDS
        or words[-1] in _KEY_WORDS
        or (words[-1][-2:] == "id" and words[-1][:-2] in _UNIT_WORDS | {"user"})
    ):
        return True
    return words[0] in _UNIT_WORDS and (
        words[-1] in _NUMBERING_WORDS or words[-1] == "index" or (len(words) == 1 and len(words[0]) > 2)
    )


def may_name_a_key(name: str) -> bool:
    """ "No" may number the rows, or be nitric oxide."""
    words = _words(name)
    return bool(words) and words[-1] in _NUMBERING_WORDS | {"n°", "nº"}


def names_a_period(name: str) -> bool:
    words = _words(name)
    return 0 < len(words) <= 2 and (
        words[-1] in _PERIOD_WORDS - {"time", "day", "week", "month"} or (len(words) == 1 and words[0] in _PERIOD_WORDS)
    )


def names_a_date(name: str) -> bool:
    return _words(name)[-1:] in (["date"], ["datetime"], ["timestamp"], ["datum"], ["fecha"])


def names_a_result(name: str) -> bool:
    """Totals and ranks are usually worked out from the other columns."""
    return tidy(name).casefold() in ("total", "sum", "points", "overall", "rank", "ranking", "rang", "classement")


def names_a_class(name: str) -> bool:
    words = _words(name)
    return bool(words) and words[-1] in _CLASS_WORDS
