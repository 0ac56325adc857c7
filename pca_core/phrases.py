"""Names and counts as error messages quote them. All are bounded in length, whatever the table."""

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


def byte_size(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.0f} MB"
