"""Pieces of plain English that messages share. All are bounded in length, whatever the table."""

from collections.abc import Sequence

LONGEST_NAME = 80


def clip(text: str, length: int = LONGEST_NAME) -> str:
    """Cut the middle, since long names often differ only at their end."""
    if len(text) <= length:
        return text
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[-tail:]}"


def listing(items: Sequence[object], most: int = 5, length: int = 2 * LONGEST_NAME) -> str:
    words = [clip(str(item), length) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def quoted(names: Sequence[str], most: int = 5) -> str:
    return listing([f"'{clip(name, LONGEST_NAME - 2)}'" for name in names[:most]] + list(names[most:]), most)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(fraction: float) -> str:
    """One decimal, or as many as keep a part from reading as all or nothing."""
    for decimals in range(1, 5):
        if 0 < round(100 * fraction, decimals) < 100:
            return f"{fraction:.{decimals}%}"
    return f"{fraction:.0%}"


def component_names(components: Sequence[int]) -> str:
    if len(components) > 2 and components[-1] - components[0] == len(components) - 1:
        return f"PC{components[0]} to PC{components[-1]}"
    return listing([f"PC{number}" for number in components], 8)


def tie_phrase(group: Sequence[int]) -> str:
    """In a long chain of ties, the two ends may well differ."""
    return f"{component_names(group)} are {'tied' if len(group) == 2 else 'each tied with the next'}"


def byte_size(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.0f} MB"


class NumberedNames(Sequence[str]):
    """x1, x2, … without making a string for each of a million columns."""

    def __init__(self, count: int) -> None:
        self._numbers = range(1, count + 1)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        picked = self._numbers[index]
        return [f"x{number}" for number in picked] if isinstance(picked, range) else f"x{picked}"
