"""Pieces that many sentences share. All are bounded in length, whatever the table."""

from collections.abc import Iterable, Sequence

from pca_core.decomposition import Decomposition
from pca_core.phrases import clip, count_of, listing

# In a sentence a name is cut shorter than in a list, from which it may be copied.
_NAME_IN_A_SENTENCE = 48
LONGEST_SUMMARY = 1200


def percent(fraction: float) -> str:
    """One decimal, or as many as keep a part from reading as all or nothing."""
    for decimals in range(1, 5):
        if 0 < round(100 * fraction, decimals) < 100:
            return f"{fraction:.{decimals}%}"
    return f"{fraction:.0%}"


def level(fraction: float) -> str:
    """95%, 99.9%."""
    return f"{100 * fraction:.6g}%"


def short(name: str) -> str:
    return clip(name, _NAME_IN_A_SENTENCE)


def some_of(names: Sequence[str], total: int, most: int = 5) -> str:
    """Of `total` things, `names` are the first few."""
    words = [f"'{short(name)}'" for name in names[:most]]
    if total > len(words):
        words.append(f"{total - len(words):,} more")
    return listing(words, most + 1)


def component_names(components: Sequence[int], prefix: str = "PC") -> str:
    if len(components) > 2 and list(components) == list(range(components[0], components[-1] + 1)):
        return f"{prefix}{components[0]} to {prefix}{components[-1]}"
    return listing([f"{prefix}{number}" for number in components], 10)


def sized(model: Decomposition, component: int) -> str:
    return f"PC{component} ({percent(model.fractions[component - 1])})"


def fractions_phrase(fractions: Iterable[float]) -> str:
    """PC1 explains 81.8% and PC2 17.9%."""
    first, *later = map(percent, fractions)
    return listing([f"PC1 explains {first}", *(f"PC{number} {share}" for number, share in enumerate(later, 2))])


def kept_share(model: Decomposition, count: int) -> str:
    """Of the total variance, in the first `count` components."""
    return percent(min(float(model.fractions[:count].sum()), 1))


def sample_size(model: Decomposition) -> str:
    rows = round(model.independent_rows or 0)
    if model.counts:
        return count_of(rows, "count")
    return count_of(rows, "row" if rows == model.n_rows else "effective row")


def paragraph(sentences: Iterable[str], optional: Sequence[str] = ()) -> str:
    """While it is too long, it loses whole sentences: the last of those that are also in `optional`."""
    kept = [sentence for sentence in sentences if sentence]
    for sentence in reversed(optional):
        if sentence in kept and len(" ".join(kept)) > LONGEST_SUMMARY:
            kept.remove(sentence)
    return " ".join(kept)
