"""Rows as a chart shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.inference.outliers import OutlierWatch
from pca_core.interpretation.bands import Ordering
from pca_core.phrases import listing, quoted
from pca_core.projection import Projection
from pca_server.analysis import Analysis, Projected
from pca_server.plots.drawing.marks import full_names, printable
from pca_server.plots.gather.axes import Axes
from pca_server.plots.gather.census import Census
from pca_server.plots.gather.groups import Groups
from pca_server.plots.gather.paints import Paint
from pca_server.tables.cells.dates import as_milliseconds

_MOST_LABELLED = 100
# Blaming a row's columns takes its whole residual, so only this many of the worst get it.
_BLAMED_ROWS = 300


@dataclass(frozen=True)
class Points:
    names: list[str]
    positions: Array
    # On all the model's axes.
    scores: Array
    t2: Array
    q: Array

    @classmethod
    def of(cls, analysis: Analysis, axes: Axes, parts: Sequence[Projected]) -> "Points":
        names = [name for part in parts for name in full_names(analysis.names_in(part.cells).to_list())]
        figures = [(p.rows.block.row_positions(), axes.scores(p.rows.scores), p.rows.t2, p.rows.q) for p in parts]
        return cls(names, *map(np.concatenate, zip(*figures, strict=True)))

    def take(self, rows: Array) -> "Points":
        names = [self.names[row] for row in rows.tolist()]
        return Points(names, self.positions[rows], self.scores[rows], self.t2[rows], self.q[rows])

    def on(self, plane: Sequence[int]) -> Array:
        return self.scores[:, np.array(plane) - 1]

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Colouring:
    name: str
    # For each dot, a number or a time; or its group's place, −1 for none.
    values: Array
    groups: Groups | None = None
    # Of a number with each axis.
    correlations: Array | None = None
    # Dates as they are written.
    dates: list[str] | None = None
    note: str = ""

    @classmethod
    def of(cls, paint: Paint, place: int, census: Census, dots: Projected) -> "Colouring":
        cells = paint.cells(dots)
        if paint.kind == "dates":
            written = full_names(cells.fill_null("").to_list())
            return cls(paint.name, as_milliseconds(paint.name, cells), dates=written)
        if paint.kind == "numbers":
            return cls(paint.name, cells.to_numpy(), correlations=census.numbers[place].correlations()[0])
        groups = census.groups[place].groups(paint.declared)
        codes = cells.cast(pl.Enum(groups.names)).to_physical().cast(pl.Int64).fill_null(-1)
        return cls(paint.name, codes.to_numpy(), groups, note=paint.note)


def blamed_columns(watch: OutlierWatch, rows: Projection, ordering: Ordering | None) -> list[str]:
    """For each row over a limit, the columns that put it there; else ""."""
    excess, blamed = np.nan_to_num(watch.excess(rows)), [""] * len(rows.block)
    for row in np.argsort(-excess)[: min(int((excess > 1).sum()), _BLAMED_ROWS)].tolist():
        blamed[row] = listing(list(map(printable, watch.blame(rows.take(np.array([row])), ordering))))
    return blamed


def check_labelled(ranks: Array, is_shown: Array, wanted: Sequence[str]) -> None:
    """`ranks` has, for each row, the place of the wanted name that finds it, or −1."""
    if (count := np.count_nonzero(ranks[is_shown] >= 0)) > _MOST_LABELLED:
        raise PcaError(
            "invalid_argument", f"label_rows finds {count:,} rows, and a chart can label {_MOST_LABELLED}. Name fewer."
        )
    if lost := [wanted[rank] for rank in np.setdiff1d(ranks[ranks >= 0], ranks[is_shown]).tolist()]:
        raise PcaError(
            "invalid_argument",
            f"label_rows names {quoted(lost)}, which the fit left out for its gaps or its weight. Name other rows.",
        )
