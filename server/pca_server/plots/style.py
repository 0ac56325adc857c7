"""The look that all charts share, and the few Vega-Lite idioms that they are built from.

Users' text enters a chart only as data or as a title: never as a field name or inside an expression.
"""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from pca_core.arrays import Array
from pca_core.phrases import clip

Spec = dict[str, Any]

# Okabe and Ito's palette, then four of Paul Tol's. Shapes repeat what the colours say.
COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#222222",
    "#999933",
    "#332288",
    "#882255",
    "#44AA99",
    "#661100",
]
SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down", "cross"]
BLUE, VERMILION, GREY, INK, MUTED, CAUTION = (
    COLOURS[0],
    COLOURS[1],
    "#B8BCC2",
    "#1F2328",
    "#59636E",
    "#A34700",
)
FONT_SIZE = 11

CONFIG: Spec = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": "white",
    "padding": 14,
    "aria": False,
    "view": {"stroke": "#D0D4D9"},
    "axis": {
        "grid": False,
        "domain": False,
        "tickColor": "#9AA0A6",
        "labelColor": MUTED,
        "labelFontSize": FONT_SIZE,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "labelFlush": False,
    },
    "legend": {
        "labelFontSize": FONT_SIZE,
        "titleFontSize": 12,
        "labelLimit": 240,
        "titleLimit": 240,
        "symbolOpacity": 1,
    },
    "title": {
        "anchor": "start",
        "frame": "group",
        "fontSize": 14,
        "color": INK,
        "subtitleColor": MUTED,
        "subtitleFontSize": FONT_SIZE,
        "subtitlePadding": 5,
        "offset": 8,
    },
    "text": {"fontSize": FONT_SIZE, "color": INK},
    "concat": {"spacing": 34},
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def printable(text: str, length: int = 28) -> str:
    return _UNPRINTABLE.sub(" ", clip(text, length))


def figures(values: Array | Sequence[float]) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in np.asarray(values, float).tolist()]


def layer(mark: Spec, encoding: Spec, **columns: Array | Sequence[Any]) -> Spec:
    """Data goes by columns, which is far shorter than by rows."""
    values = {
        name: figures(column) if isinstance(column, np.ndarray) else list(column) for name, column in columns.items()
    }
    return {
        "data": {"values": [values]},
        "transform": [{"flatten": list(values)}],
        "mark": mark,
        "encoding": encoding,
    }


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def tooltip(**titles: str) -> list[Spec]:
    return [{"field": field, "type": "nominal", "title": title} for field, title in titles.items()]


def heading(text: str, notes: Sequence[str], width: float) -> Spec:
    """Vega does not wrap text."""
    lines = [line for note in notes for line in textwrap.wrap(printable(note, 400), max(int(width / 5.4), 30))]
    return {"text": printable(text, 70), "subtitle": lines} if lines else {"text": printable(text, 70)}


def side_by_side(panels: Sequence[Spec], across: int) -> Spec:
    independent = {"scale": dict.fromkeys(["color", "shape", "x", "y"], "independent")}
    return panels[0] if len(panels) == 1 else {"concat": list(panels), "columns": across, "resolve": independent}
