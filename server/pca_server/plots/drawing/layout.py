"""Panels side by side, at the size of a picture in a report."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from pca_server.plots.drawing.frame import MARGIN
from pca_server.plots.drawing.labels import label_layers, placed_labels
from pca_server.plots.drawing.marks import figures, printable
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.drawing.style import CONFIG, Spec

# In pixels, each with its margin: a panel by itself, one of a pair, and one under a pair.
_ALONE, _HALF, _WHOLE = 640, 410, 846
_TALLEST_ALONE, _TALLEST = 560, 480
_LEGEND = 120
# Of a letter in a note, on average.
LETTER_WIDTH = 5.3
_LONGEST_NOTE = 400
# What a figure needs besides its panels. The page sets the group that its legend picks out, and how far it is zoomed.
SURROUNDINGS: Spec = {
    "config": CONFIG,
    "params": [{"name": "isolated", "value": None}, {"name": "enlarged", "value": 1}],
}
OWN_SCALES = {"scale": dict.fromkeys(["color", "shape", "stroke", "x", "y"], "independent")}


def rows_of(panels: Sequence[Panel]) -> list[list[int]]:
    """Their places: in pairs, and then those that are wide."""
    narrow = [place for place, panel in enumerate(panels) if not panel.is_wide]
    pairs = [narrow[start : start + 2] for start in range(0, len(narrow), 2)]
    pairs.sort(key=lambda pair: not any(panels[place].leads for place in pair))
    return pairs + [[place] for place, panel in enumerate(panels) if panel.is_wide]


def picture(panels: Sequence[Panel], title: str, subtitle: str) -> Spec:
    rows = [[panels[place] for place in row] for row in rows_of(panels)]
    has_pairs = len(rows) < len(panels)
    whole = _WHOLE if has_pairs else _ALONE

    def sized(row: Sequence[Panel]) -> list[Spec]:
        if not has_pairs:
            return [_sized(row[0], _ALONE, _TALLEST_ALONE)]
        if len(row) == 2:
            return [_sized(panel, _HALF, _TALLEST, is_square=True) for panel in row]
        has_side_legend = row[0].legend is not None and row[0].legend.title != ""
        return [_sized(row[0], _WHOLE - _LEGEND if has_side_legend else _WHOLE, _TALLEST)]

    body = [{"hconcat": sized(row), "resolve": OWN_SCALES} for row in rows]
    heading = {**_heading(title, [subtitle], whole), "fontSize": 15, "frame": "bounds", "offset": 16}
    return dict(_plain({**SURROUNDINGS, "title": heading, "padding": 14, "vconcat": body, "resolve": OWN_SCALES}))


def _sized(panel: Panel, room: float, tallest: float, is_square: bool = False) -> Spec:
    width = room - panel.frame.margin
    height = panel.frame.height or (width if is_square else panel.frame.natural_height(width, tallest))
    frame = panel.frame.fitted(width, height)
    labels = label_layers(frame, {"values": placed_labels(panel, frame, width, height)})
    heading = _heading(panel.title, panel.notes, width)
    if frame.margin > MARGIN:
        # Above a column of names, a title has their room too.
        heading = {**_heading(panel.title, panel.notes, room), "frame": "bounds"}
    return {"title": heading, "width": width, "height": height, "layer": [frame.scales(), *panel.layers, *labels]}


def _heading(text: str, notes: Sequence[str], width: float) -> Spec:
    """Vega does not wrap text."""
    lines = textwrap.wrap(" ".join(printable(note, _LONGEST_NOTE) for note in notes if note), int(width / LETTER_WIDTH))
    return {"text": printable(text, 70), "subtitle": lines} if lines else {"text": printable(text, 70)}


def _plain(node: Any) -> Any:
    if isinstance(node, np.ndarray):
        return figures(node)
    if isinstance(node, dict):
        return {key: _plain(value) for key, value in node.items()}
    return [_plain(value) for value in node] if isinstance(node, list | tuple) else node
