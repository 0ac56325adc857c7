"""The few Vega-Lite idioms that charts are built from.

Users' text enters a chart only as data or as a title: never as a field name or inside an expression.
"""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from pca_core.arrays import Array
from pca_core.phrases import clip
from pca_server.plots.drawing.style import FONT_SIZE, Spec

Column = Array | Sequence[Any]

LONG_NAME = 60
_SHORT_NAME, _DIGITS = 28, 6
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def printable(text: str, length: int = _SHORT_NAME) -> str:
    return _UNPRINTABLE.sub(" ", clip(text, length))


def full_names(names: Sequence[str]) -> list[str]:
    return [printable(name, LONG_NAME) for name in names]


def distinct(names: Sequence[str]) -> list[str]:
    """Vega keys scales by strings. An invisible tail keeps these apart from each other, and from "__proto__"."""
    return [name + "\u200b" * (names[:place].count(name) + 1) for place, name in enumerate(names)]


def figures(values: Array) -> list[Any]:
    """As JSON takes them. Whole numbers, such as times, keep every digit."""
    if values.dtype.kind != "f":
        return list(values.tolist())
    cells = pl.Series(values, dtype=pl.Float64)
    if (cells.drop_nans().abs() < 2**53).all() and (cells.drop_nans() % 1 == 0).all():
        return cells.cast(pl.Int64, strict=False).to_list()
    return cells.round_sig_figs(_DIGITS).set(~cells.is_finite(), None).to_list()


def layer(mark: Spec, encoding: Spec, steps: Sequence[Spec] = (), **columns: Column) -> Spec:
    """Data goes by columns, which is far shorter than by rows. `steps` are further transforms."""
    return {
        "data": {"values": [columns], "format": {"parse": None}},
        "transform": [{"flatten": list(columns)}, *steps],
        "mark": {"clip": True, **mark},
        "encoding": encoding,
    }


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def as_given(field: str) -> Spec:
    """A channel whose values are in the data."""
    return {"field": field, "type": "nominal", "scale": None, "legend": None}


def text_width(text: str) -> float:
    """In pixels. Near enough for Arial, erring wide."""
    return FONT_SIZE * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if ord(letter) > 0x2000 or letter in "MWm@%":
        return 1
    if letter in "iljt.,:;'|!() fI":
        return 0.3
    return 0.72 if letter.isupper() else 0.57
