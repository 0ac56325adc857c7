"""The names of columns that have none."""

from collections.abc import Iterator, Sequence


class NumberedNames(Sequence[str]):
    """x1, x2, … without making a string for each of a million columns."""

    def __init__(self, count: int) -> None:
        self._numbers = range(1, count + 1)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return map("x{}".format, self._numbers)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        picked = self._numbers[index]
        return [f"x{number}" for number in picked] if isinstance(picked, range) else f"x{picked}"
