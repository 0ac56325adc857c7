"""T² against Q."""

import numpy as np

from pca_core.phrases import count_of
from pca_server.plots.charts.dots import dots, row_things, undrawn_things
from pca_server.plots.drawing.frame import Frame, Side, padded
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.drawing.style import VERMILION
from pca_server.plots.gather.points import Colouring
from pca_server.plots.gather.scene import Scene

_HEIGHT = 400
# With a row this many times its limit, square roots leave room for the bulk of the rows beside it.
_FAR = 5
_MOST_LABELS, _ALL_LABELLED = 14, 12
Q_TITLE = "Q (squared distance from the components)"


def outliers_panel(scene: Scene, colouring: Colouring | None) -> Panel:
    points, watch, others = scene.points, scene.watch, scene.undrawn
    takes_roots = bool(scene.excess.max() > _FAR)

    def side(title: str, top: float) -> Side:
        return Side(title, (0, 1.25 * top), "sqrt") if takes_roots else Side(title, (0, 1.12 * top))

    t2_lines, q_lines = ([limit] if limit else [] for limit in (watch.t2_limit, watch.q_limit))
    t2_title = f"Hotelling's T² (distance within {count_of(scene.model.n_components, 'component')})"
    t2_side = side(t2_title, max([points.t2.max(), *t2_lines]))
    limits = "Dashed: 95% limits. Chance alone puts 1 row in 20 beyond each."
    notes = [scene.sample_note(), limits if t2_lines or q_lines else "Too few rows to set limits."]
    notes += ["Distances are on a square-root scale."] if takes_roots else []
    if points.q.any():
        frame = Frame(t2_side, side(Q_TITLE, max([points.q.max(), *q_lines])), _HEIGHT)
        lines, (x, y), hidden = (
            frame.lines(t2_lines, q_lines, VERMILION),
            (points.t2, points.q),
            others and (others.t2, others.q),
        )
    else:
        notes.append("The components hold all the variance, so Q is zero.")
        x, y, hidden = points.positions + 1.0, points.t2, others and (others.positions + 1.0, others.t2)
        frame = Frame(Side("Row", padded(x, 0.05, None), ticks={"tickMinStep": 1}), t2_side, _HEIGHT)
        lines = frame.lines([], t2_lines, VERMILION)
    drawn = dots(scene, frame, x, y, colouring)
    labelled = len(x) if len(x) <= _ALL_LABELLED else min(int(np.count_nonzero(scene.excess > 1)), _MOST_LABELS)
    things = [row_things(scene, x, y, (), colouring, scene.excess, labelled)]
    things += [undrawn_things(scene, (), *hidden)] if hidden else []
    return Panel("Outliers", notes, frame, [*lines, drawn.layer], things, drawn.legend)
