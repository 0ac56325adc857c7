"""Columns as arrows from the origin."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.charts.overlay import Overlay
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import Column, full_names, layer, number
from pca_server.plots.drawing.panel import Things
from pca_server.plots.drawing.style import Spec
from pca_server.plots.gather.scene import Scene

# Its point is its origin, so that it ends exactly at the tip.
_HEAD = "M0,0L-0.6,1.8L0.6,1.8Z"
# Beyond a tip, for its label.
_ROOM = 1.15


def arrows(
    tips: Array,
    names: Sequence[str],
    facts: Sequence[tuple[str, Column]],
    colour: str,
    label_colour: str,
    note: str = "",
    is_dashed: bool = False,
) -> Overlay:
    """`tips` has one x and y a row."""
    if not len(tips):
        return Overlay()
    x, y = tips.T

    def draw(frame: Frame) -> list[Spec]:
        shaft = {"type": "rule", "color": colour, "strokeWidth": 1.2, "strokeDash": [4, 3] if is_dashed else []}
        head = {"type": "point", "shape": _HEAD, "filled": True, "opacity": 1, "size": 90, "color": colour}
        return [
            layer(shaft, frame.position(x2={"datum": 0}, y2={"datum": 0}), x=x, y=y),
            layer(
                head, frame.position(angle=number("angle", scale=None)), x=x, y=y, angle=np.degrees(np.arctan2(x, y))
            ),
        ]

    longest = np.argsort(-np.hypot(x, y), kind="stable")
    things = Things(x, y, full_names(names), facts, longest, len(x), colour=label_colour, outwards=True)
    shafts = (np.linspace(0.2, 0.95, 9)[:, None, None] * tips).reshape(-1, 2)
    return Overlay(tips * _ROOM, draw, [things], [note], shafts)


def axis_facts(scene: Scene, plane: Sequence[int], values: Array, what: str) -> list[tuple[str, Column]]:
    """`values` has one column for each axis."""
    return [(f"{what} {scene.axes.name(axis)}".strip(), own) for axis, own in zip(plane, values.T, strict=True)]
