"""Answers in words: which of two is the yes, and the order of a rating scale."""

import re
from collections.abc import Collection, Sequence

from pca_server.tables.cells.names import name_key

_YES = frozenset(
    "yes y true t oui o vrai ja j wahr si sí sì sim tak da verdadero present checked selected positive pos on + x "  # noqa: SIM905
    "agree high pass".split()
)
_NO = frozenset("no n false non faux nein nee nei não nie falsch falso absent unchecked negative neg off none".split())  # noqa: SIM905
_NEGATION = re.compile(r"^(not?|non|un|dis|without)[\W_]*")
_NUMBERED = re.compile(r"^\(?(\d\d?)\b|\((\d\d?)\)$")
_STRENGTHS = ("strongly ", "extremely ", "completely ", "very ", "", "moderately ", "somewhat ", "slightly ")
_MIDDLE = re.compile(r"neutral|undecided|neither")
_SCALES = [
    ["never", "almost never", "rarely", "seldom", "sometimes", "often", "very often", "almost always", "always"],
    ["very poor", "poor", "fair", "average", "good", "very good", "excellent"],
    ["none", "very low", "low", "medium", "moderate", "high", "very high"],
    ["not at all", "a little", "slightly", "somewhat", "moderately", "quite a bit", "very", "a lot", "extremely"],
]
_FEWEST_STEPS = 3


def is_yes(word: str) -> bool:
    return name_key(word) in _YES


def is_no(word: str) -> bool:
    return name_key(word) in _NO


def no_then_yes(words: Sequence[str]) -> list[str]:
    """Two levels. Failing any sign of which is the yes, it is the later in the alphabet, as in R."""

    def rank(word: str) -> tuple[bool, bool, str]:
        return not (is_no(word) or _NEGATION.match(name_key(word))), is_yes(word), name_key(word)

    return sorted(words, key=rank)


def rating_scale(words: Collection[str]) -> list[str]:
    """The words that are steps of one scale, lowest first. Empty unless nearly all of them are."""
    by_key = {name_key(word): word for word in words}
    numbered = {word: int(found[1] or found[2]) for key, word in by_key.items() if (found := _NUMBERED.search(key))}
    scales = [[by_key[step] for step in scale if step in by_key] for scale in [*_SCALES, *_two_sided(by_key)]]
    if len(set(numbered.values())) == len(numbered):
        scales.append(sorted(numbered, key=numbered.__getitem__))
    best = max(scales, key=len)
    # One more may be "Don't know".
    return best if len(best) >= max(_FEWEST_STEPS, len(by_key) - 1) else []


def _two_sided(keys: Collection[str]) -> list[list[str]]:
    """From "strongly disagree" to "strongly agree", for each such pair of opposites among the words."""
    ends = {key.rpartition(" ")[2] for key in keys}
    middle = [key for key in keys if _MIDDLE.match(key)]
    return [
        [*(how + negation + high for how in _STRENGTHS), *middle, *(how + high for how in reversed(_STRENGTHS))]
        for high in sorted(ends)
        for negation in ("dis", "un", "in")
        if negation + high in ends
    ]
