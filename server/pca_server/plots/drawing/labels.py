"""Labels placed without overlap. The page places its own as it zooms, by these same rules and layers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import as_given, printable, text_width
from pca_server.plots.drawing.panel import Panel, Things
from pca_server.plots.drawing.style import FONT_SIZE, GREY, HALO, INK, Spec

# Where a label may stand: each direction at each distance. Beyond the first distance it gets a line to its mark.
_DIRECTIONS = np.array([(0, -1), (1, 0), (-1, 0), (0, 1), (0.8, -0.8), (-0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)])
_DISTANCES = np.array([6, 16, 29])
# What a spot costs, in steps of distance: each mark that it covers, up to a few; and facing the origin.
_COVERING, _MOST_COVERED, _INWARDS = 3, 4, 0.9
_REACHES = np.vstack([_DIRECTIONS * distance for distance in _DISTANCES])
_STEPS = np.repeat(np.arange(len(_DISTANCES)), len(_DIRECTIONS))
_BOLD_WIDTH, _MARK_RADIUS = 1.08, 2.5
RULES = {
    "spots": np.column_stack([_REACHES, _STEPS]).tolist(),
    "covering": _COVERING,
    "mostCovered": _MOST_COVERED,
    "inwards": _INWARDS,
    "markRadius": _MARK_RADIUS,
}


def label_layers(frame: Frame, data: Spec) -> list[Spec]:
    """For rows such as `placed_labels` gives."""

    def drawn(only: str, mark: Spec, **encoding: Spec) -> Spec:
        mark = {"clip": True, **mark}
        source = {**data, "format": {"parse": None}}
        return {"data": source, "transform": [{"filter": only}], "mark": mark, "encoding": frame.position(**encoding)}

    line = {"type": "rule", "color": GREY, "x2Offset": {"expr": "datum.toX"}, "y2Offset": {"expr": "datum.toY"}}
    ring = {"type": "point", "filled": False, "size": 150, "color": INK, "strokeWidth": 1.5, "opacity": 1}
    words = {"type": "text", "dx": {"expr": "datum.dx"}, "dy": {"expr": "datum.dy"}}
    words["fontWeight"] = {"expr": "datum.weight"}
    return [
        drawn("datum.toX || datum.toY", {**line, "strokeWidth": 0.7}, x2={"field": "x"}, y2={"field": "y"}),
        drawn("datum.ring", ring),
        drawn("datum.halo", {**words, **HALO}, text={"field": "text"}),
        drawn("true", words, text={"field": "text"}, color=as_given("colour")),
    ]


def placed_labels(panel: Panel, frame: Frame, width: float, height: float) -> list[dict[str, Any]]:
    """In order of importance. One that finds no free spot is left out, unless it was asked for."""

    def pixels(x: Array, y: Array) -> Array:
        return np.column_stack([frame.x.share(x) * width, (1 - frame.y.share(y)) * height])

    marks = np.vstack([pixels(*panel.obstacles.T), *(pixels(each.x, each.y) for each in panel.things if each.reach)])
    origin, taken, placed = pixels(np.zeros(1), np.zeros(1))[0], np.empty((0, 4)), []
    for things, row, is_asked in _in_turn(panel):
        anchor, text = pixels(things.x[[row]], things.y[[row]])[0], printable(things.names[row])
        is_bold = things.is_bold or is_asked
        half = np.array([text_width(text) * (_BOLD_WIDTH if is_bold else 1) / 2 + 1.5, FONT_SIZE / 2 + 1])
        offsets = _REACHES + np.sign(_REACHES) * (half + (_MARK_RADIUS if is_asked else 0))
        boxes = np.hstack([anchor + offsets - half, anchor + offsets + half])
        near = marks[(np.abs(marks - anchor) < 2 * (half + _DISTANCES[-1])).all(axis=1)]
        covered = (np.abs(near - (anchor + offsets)[:, None]) < half + _MARK_RADIUS).all(axis=2).sum(axis=1)
        cost = _STEPS + _COVERING * np.minimum(covered, _MOST_COVERED).astype(float)
        if things.outwards and (length := np.linalg.norm(anchor - origin)):
            cost -= _INWARDS * np.tile(_DIRECTIONS @ (anchor - origin) / length, len(_DISTANCES))
        is_inside = np.all((boxes[:, :2] >= 1) & (boxes[:, 2:] <= (width - 1, height - 1)), axis=1)
        meets = (boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])
        overlaps = np.any(meets[..., 0] & meets[..., 1], axis=1)
        best = np.lexsort((cost, overlaps, ~is_inside))[0]
        if not is_asked and (overlaps[best] or not is_inside[best]):
            continue
        taken = np.vstack([taken, boxes[best]])
        (dx, dy), (to_x, to_y) = offsets[best].tolist(), _REACHES[best].tolist() if _STEPS[best] else (0, 0)
        spot = {"x": float(things.x[row]), "y": float(things.y[row]), "dx": dx, "dy": dy, "toX": to_x, "toY": to_y}
        look = {"colour": things.colour, "weight": "bold" if is_bold else "normal", "ring": is_asked}
        placed.append({"text": text, "halo": bool(covered[best]), **spot, **look})
    return placed


def _in_turn(panel: Panel) -> Iterator[tuple[Things, int, bool]]:
    for things in panel.things:
        yield from ((things, row, True) for row in things.order[: things.asked].tolist())
    for things in panel.things:
        yield from ((things, row, False) for row in things.order[things.asked : things.labelled].tolist())
