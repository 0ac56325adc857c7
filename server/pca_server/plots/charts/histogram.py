"""The scores on one axis: a histogram of all the rows, over a strip of their dots."""

import numpy as np

from pca_server.plots.charts.dots import dots, has_legend, labels_worth_having, row_things, undrawn_things
from pca_server.plots.drawing.frame import Frame, Side, padded
from pca_server.plots.drawing.marks import layer
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.drawing.style import PAPER, SKY
from pca_server.plots.gather.points import Colouring
from pca_server.plots.gather.scene import Scene

_HEIGHT = 340
# Of the highest bar.
_STRIP, _GAP = 0.55, 0.06


def histogram_panel(scene: Scene, number: int, colouring: Colouring | None) -> Panel:
    heights, edges = scene.histograms[scene.slots([number])[0]]
    x, top = scene.points.scores[:, number - 1], float(heights.max())
    # Each group has a lane of the strip, across which its dots are strewn.
    lanes, lane = 1, np.zeros(len(x))
    if colouring and colouring.groups and has_legend(colouring.groups):
        lanes = len(colouring.groups.names) + int((colouring.values < 0).any())
        lane = colouring.values % lanes
    y = -top * (_GAP + _STRIP * (lane + np.random.default_rng(0).uniform(0.15, 0.85, len(x))) / lanes)

    is_weighted = scene.model.effective_rows != scene.model.n_rows
    ticks = {"labelExpr": "datum.value < 0 ? '' : datum.label", "tickMinStep": 1, "tickOpacity": 0}
    count = Side("Rows, weighted" if is_weighted else "Rows", (-top * (_STRIP + 2 * _GAP), 1.08 * top), ticks=ticks)
    frame = Frame(Side(scene.axes.title(number), padded(edges)), count, _HEIGHT, "x")
    mark, encoding = (
        {"type": "rect", "color": SKY, "stroke": PAPER},
        frame.position(x2={"field": "to"}, y2={"datum": 0}),
    )
    bars, drawn = layer(mark, encoding, x=edges[:-1], to=edges[1:], y=heights), dots(scene, frame, x, y, colouring)
    labelled = labels_worth_having(scene.points.names, np.abs(x))
    things = [row_things(scene, x, y, [number], colouring, np.abs(x), labelled)]
    if others := scene.undrawn:
        things.append(undrawn_things(scene, [number], others.scores[:, number - 1], np.full(len(others), -_GAP * top)))
    notes = ["Bars: all the rows. Dots are strewn up and down only to part them.", scene.sample_note()]
    notes += [colouring.note if colouring else "", *scene.cautions([number])]
    return Panel("Scores", notes, frame, [bars, *frame.lines([0]), drawn.layer], things, drawn.legend)
