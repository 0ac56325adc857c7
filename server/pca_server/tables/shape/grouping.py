"""Grouping rows that come a chunk at a time, in time that grows no faster than their number."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl


def in_batches(frames: Iterable[pl.DataFrame], fewest_rows: Callable[[], int]) -> Iterator[pl.DataFrame]:
    """Looking a batch up indexes all that is known, which only as many rows repay."""
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        waiting.append(frame)
        if sum(map(len, waiting)) >= fewest_rows():
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def places_in(known: pl.DataFrame, keys: pl.DataFrame) -> pl.Series:
    """For each row of `keys`, the row of `known` that equals it, or null. Those must all differ."""
    return keys.join(known.with_row_index("place"), on=keys.columns, how="left", maintain_order="left")["place"]


class Numbering:
    """Numbers keys from 0, in the order in which they first come."""

    def __init__(self) -> None:
        self.known = pl.DataFrame()

    def numbers(self, keys: pl.DataFrame) -> pl.Series:
        self.known = pl.concat([self.known, keys], how="diagonal").unique(maintain_order=True)
        return places_in(self.known, keys)


class Groups:
    """A group-by whose results can be grouped again, such as sums and extremes."""

    def __init__(self, key: str, merge: list[pl.Expr]) -> None:
        self._key, self._merge = key, merge
        self.found = pl.DataFrame()

    def add(self, frame: pl.DataFrame) -> None:
        self.found = pl.concat([self.found, frame], how="diagonal").group_by(self._key).agg(self._merge)
