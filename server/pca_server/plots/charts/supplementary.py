"""What was kept out of the fit, drawn apart from what made it: hollow or dashed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pca_core.arrays import largest
from pca_server.plots.charts.arrows import arrows, axis_facts
from pca_server.plots.charts.dots import row_facts
from pca_server.plots.charts.overlay import Overlay
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import full_names, layer
from pca_server.plots.drawing.panel import Things
from pca_server.plots.drawing.style import GREEN, MUTED, Spec
from pca_server.plots.gather.scene import Scene
from pca_server.wording.pictures import supplementary_sentence

# A row that was excluded as an outlier may lie so far out that the others would shrink to a dot.
_FARTHEST = 3
_LABELLED_ROWS, _MOST_ARROWS, _MOST_LEVELS = 20, 8, 8
# A shorter arrow cannot be seen.
_SHORTEST_ARROW = 0.1
# Of more than a few levels, those are drawn that lie this many standard errors, and standard deviations, out. Others
# would pile up at the origin. A level of one row, or of a column with many, only repeats some dots.
_FEW_LEVELS, _V_TEST, _OUT, _LEVELS_A_COLUMN = 6, 2, 0.25, 12


def supplementary_rows(scene: Scene, plane: Sequence[int]) -> Overlay:
    if (aside := scene.supplementary_points) is None or scene.analysis.supplementary_rows is None:
        return Overlay()
    is_asked = np.isin(aside.positions, scene.labelled[1])
    is_near = is_asked | (np.abs(aside.on(plane)).max(axis=1) <= _FARTHEST * np.abs(scene.points.on(plane)).max())
    near, far = aside.take(np.flatnonzero(is_near)), aside.take(np.flatnonzero(~is_near))
    x, y = near.on(plane).T

    def draw(frame: Frame) -> list[Spec]:
        mark = {"type": "point", "filled": False, "size": 46, "strokeWidth": 1.3, "color": MUTED, "opacity": 1}
        return [layer(mark, frame.position(), x=x, y=y)]

    order, asked = np.lexsort((-np.hypot(x, y), ~is_asked[is_near])), int(is_asked.sum())
    facts = [*row_facts(scene, near, plane), ("Fitted", ["no"] * len(near))]
    things = Things(x, y, near.names, facts, order, _LABELLED_ROWS if scene.label_rows is None else asked, asked, MUTED)
    note = supplementary_sentence(len(near), len(scene.analysis.supplementary_rows.rows.block), far.names)
    return Overlay(near.on(plane), draw, [things], [note])


def supplementary_arrows(scene: Scene, plane: Sequence[int]) -> Overlay:
    """Numbers, at their correlations."""
    if not (columns := scene.supplementary_numbers):
        return Overlay()
    tips = np.array([column.correlation for column in columns])[:, scene.slots(plane)]
    drawn = largest(np.hypot(*tips.T), _MOST_ARROWS)
    drawn = drawn[np.hypot(*tips[drawn].T) >= _SHORTEST_ARROW]
    which = f" (the {len(drawn)} strongest of {len(columns):,})" if len(drawn) < len(columns) else ""
    facts = [*axis_facts(scene, plane, tips[drawn], "Correlation with"), ("Fitted", ["no"] * len(drawn))]
    names = [columns[place].name for place in drawn]
    return arrows(tips[drawn], names, facts, GREEN, GREEN, f"Dashed: not fitted{which}.", is_dashed=True)


def supplementary_levels(scene: Scene, plane: Sequence[int], as_levels_lie: bool = False) -> Overlay:
    """At the centres of their rows; or, among fitted levels, by the rule that places those."""
    if not (levels := scene.supplementary_levels):
        return Overlay()
    slots = scene.slots(plane)
    centres, sizes = np.array([level.centroid for level in levels])[:, slots], Counter(level.column for level in levels)
    distances = np.abs(centres) / scene.axes.score_sd[np.array(plane) - 1]
    stands_out = ((np.abs([level.v_test for level in levels])[:, slots] >= _V_TEST) & (distances >= _OUT)).any(axis=1)
    is_group = np.array([level.count > 1 and sizes[level.column] <= _LEVELS_A_COLUMN for level in levels])
    drawn = np.flatnonzero(is_group & (stands_out | (len(levels) <= _FEW_LEVELS)))
    if not len(drawn := drawn[largest(distances[drawn].max(axis=1), _MOST_LEVELS)]):
        return Overlay()
    centres = centres[drawn]
    places = centres * scene.axes.level_stretch[np.array(plane) - 1] if as_levels_lie else centres
    x, y = places.T

    def draw(frame: Frame) -> list[Spec]:
        mark = {"type": "point", "shape": "square", "size": 70, "strokeWidth": 1.8, "color": GREEN, "opacity": 1}
        return [layer(mark, frame.position(), x=x, y=y)]

    names = full_names([f"{levels[place].column}={levels[place].level}" for place in drawn])
    facts = [*axis_facts(scene, plane, places, ""), ("Rows", [levels[place].count for place in drawn])]
    things = Things(x, y, names, facts, np.arange(len(x)), len(x), colour=GREEN, is_bold=True)
    which = f" ({len(drawn)} of {len(levels):,}, which stand out)" if len(drawn) < len(levels) else ""
    return Overlay(places, draw, [things], [f"Squares: levels of columns that were not fitted{which}."])
