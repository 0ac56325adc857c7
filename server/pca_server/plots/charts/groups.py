"""Where the groups of a colouring lie: their ellipses and centres, from all their rows."""

import math
from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.charts.dots import faded_unless_isolated, group_colours, has_legend
from pca_server.plots.charts.overlay import Overlay
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import full_names, layer, number
from pca_server.plots.drawing.panel import Things
from pca_server.plots.drawing.style import INK, PAPER, Spec
from pca_server.plots.gather.groups import Groups
from pca_server.plots.gather.scene import Scene

_ELLIPSE_ROWS = 5
# χ² with 2 degrees of freedom at 95%.
_ELLIPSE_RADIUS = math.sqrt(-2 * math.log(0.05))
_CORNERS, _NAMED_CENTRES = 60, 40


def ellipses(scene: Scene, plane: Sequence[int], groups: Groups) -> Overlay:
    codes = np.flatnonzero(groups.counts >= _ELLIPSE_ROWS)
    if groups.covariances is None or not len(codes):
        return Overlay()
    slots = scene.slots(plane)
    centres, covariances = groups.centres[np.ix_(codes, slots)], groups.covariances[np.ix_(codes, slots, slots)]
    values, vectors = np.linalg.eigh(covariances)
    # Ellipses × (x, y) × their two half axes.
    arms = vectors * np.sqrt(np.maximum(values, 0))[:, None] * _ELLIPSE_RADIUS
    reach, turn = np.linalg.norm(arms, axis=2), f"datum.step * 2 * PI / {_CORNERS}"
    columns: dict[str, Array] = {}
    steps: list[Spec] = [{"calculate": f"sequence({_CORNERS + 1})", "as": "step"}, {"flatten": ["step"]}]
    for side, name in enumerate("xy"):
        columns |= {f"{name}0": centres[:, side], f"{name}1": arms[:, side, 0], f"{name}2": arms[:, side, 1]}
        around = f"datum.{name}0 + datum.{name}1 * cos({turn}) + datum.{name}2 * sin({turn})"
        steps.append({"calculate": around, "as": name})
    scale = {"domain": list(range(len(groups.names))), "range": group_colours(groups)}

    def draw(frame: Frame) -> list[Spec]:
        colour = {"field": "code", "type": "nominal", "scale": scale, "legend": None}
        encoding = frame.position(order=number("step"), stroke=colour, opacity=faded_unless_isolated(1))
        return [layer({"type": "line", "strokeWidth": 1.2}, encoding, steps, code=codes, **columns)]

    note = "Ellipses cover 95% of each group's rows, if normal; they are not confidence regions."
    return Overlay(np.vstack([centres - reach, centres + reach]), draw, notes=[note])


def centres(scene: Scene, plane: Sequence[int], groups: Groups) -> Overlay:
    """In place of a legend, where the groups are too many for one."""
    if has_legend(groups):
        return Overlay()
    places, codes = groups.centres[:, scene.slots(plane)], np.arange(len(groups.names))
    x, y = places.T

    def draw(frame: Frame) -> list[Spec]:
        mark = {"type": "point", "shape": "cross", "size": 70, "fill": INK, "stroke": PAPER, "strokeWidth": 0.8}
        return [layer(mark, frame.position(opacity=faded_unless_isolated(1)), x=x, y=y, code=codes)]

    facts = [*zip(map(scene.axes.name, plane), places.T, strict=True), ("Rows", groups.counts)]
    order = np.argsort(-np.hypot(x, y) * np.sqrt(groups.counts), kind="stable")
    things = Things(x, y, full_names(groups.names), facts, order, _NAMED_CENTRES, is_bold=True, codes=codes)
    return Overlay(places, draw, [things], [f"Crosses: the centres of the {len(codes):,} groups. Colours repeat."])
