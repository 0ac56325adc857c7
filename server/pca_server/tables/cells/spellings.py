"""Which spellings are of one word: the levels of a category, and the keys of a pivot."""

import re
import unicodedata

import polars as pl

from pca_server.tables.cells.answers import is_no
from pca_server.tables.cells.names import name_key

# Up to this length, letter case may be all that tells words apart, as in the genotypes AA, Aa and aa.
_LONGEST_CASED = 2
# So it may in a code that a program made up. There a letter follows a digit, as it does not in Treatment1.
_MADE_UP_CODE = re.compile(r"(?=.*\d[A-Za-z])[\w+/=-]{8,}")
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")


def word_key(word: str) -> str:
    """Equal for spellings that differ in letter case, spaces, a last full stop or the form of their characters."""
    word = _FULL_STOP.sub("", " ".join(unicodedata.normalize("NFKC", word).split()))
    is_cased = (len(word) <= _LONGEST_CASED and not is_no(word)) or _MADE_UP_CODE.fullmatch(word)
    return word if is_cased else name_key(word)


def respellings(words: pl.Series) -> dict[str, str]:
    """From each later spelling of a word to its first."""
    words = words.unique(maintain_order=True)
    # Only those that are alike at a glance pay for the close look.
    roughly = words.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s.]", "")
    if roughly.n_unique() == len(words):
        return {}
    firsts: dict[str, str] = {}
    found = {word: firsts.setdefault(word_key(word), word) for word in words.filter(roughly.is_duplicated())}
    return {word: first for word, first in found.items() if word != first}
