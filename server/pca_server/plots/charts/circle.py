"""The correlation circle."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import largest, pick
from pca_server.plots.charts.arrows import arrows, axis_facts
from pca_server.plots.charts.overlay import Overlay, map_panel
from pca_server.plots.charts.supplementary import supplementary_arrows
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import layer, number
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.drawing.style import BLUE, INK, MUTED, Spec
from pca_server.plots.gather.scene import Scene

_ALL_ARROWS, _ARROWS_AN_AXIS = 30, 10
# A small circle has room for names of this many letters in all, and else for fewer arrows.
_LETTERS_IF_SMALL, _ARROWS_AN_AXIS_IF_SMALL = 180, 6
# Outside the circle, for labels.
_REACH = 1.14


def circle_panel(scene: Scene, plane: Sequence[int], is_small: bool) -> Panel:
    columns, axes = scene.model.columns, scene.axes
    numbers = np.flatnonzero(columns.share_factor == 0)
    correlations, note = axes.correlations[np.ix_(np.array(plane) - 1, numbers)].T, ""
    drawn = np.arange(len(numbers))
    is_cramped = is_small and sum(map(len, pick(columns.names, numbers[:_ALL_ARROWS]))) > _LETTERS_IF_SMALL
    count = _ARROWS_AN_AXIS_IF_SMALL if is_cramped else _ARROWS_AN_AXIS
    if len(numbers) > (2 * count if is_cramped else _ALL_ARROWS):
        # By length alone, the first axis would crowd out the second.
        drawn = np.union1d(*(largest(np.abs(along), count) for along in correlations.T))
        note = f"Of {len(numbers):,} columns, the {count} that follow each axis best."
    tips = correlations[drawn]
    own = arrows(
        tips, pick(columns.names, numbers[drawn]), axis_facts(scene, plane, tips, "Correlation with"), BLUE, INK, note
    )
    is_oblique = axes.rotation is not None and axes.rotation.method != "varimax"
    caveat = "These axes correlate, so an arrow may pass the circle." if is_oblique else ""
    return map_panel(scene, "Correlation circle", plane, [_ring(caveat), own, supplementary_arrows(scene, plane)])


def _ring(note: str) -> Overlay:
    angles = np.linspace(0, 2 * np.pi, 121)
    x, y = np.cos(angles), np.sin(angles)

    def draw(frame: Frame) -> list[Spec]:
        mark = {"type": "line", "color": MUTED, "strokeWidth": 1}
        return [layer(mark, frame.position(order=number("step")), x=x, y=y, step=np.arange(len(x)))]

    return Overlay(_REACH * np.array([[-1, -1], [1, 1]]), draw, notes=[note], obstacles=np.column_stack([x, y])[::2])
