"""The map of an MCA, FAMD or CA: levels, or columns of counts, as named points."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import largest, pick
from pca_server.plots.charts.arrows import axis_facts
from pca_server.plots.charts.overlay import Overlay, map_panel
from pca_server.plots.charts.supplementary import supplementary_levels
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import full_names, layer
from pca_server.plots.drawing.panel import Panel, Things
from pca_server.plots.drawing.style import VERMILION, Spec
from pca_server.plots.gather.scene import Scene

_MOST_POINTS, _MOST_AMONG_ROWS, _MOST_NAMED = 400, 30, 24


def levels(scene: Scene, plane: Sequence[int], is_among_rows: bool = False, colour: str = VERMILION) -> Overlay:
    """Those that contribute most to the plane come first."""
    columns, axes = scene.model.columns, np.array(plane) - 1
    most = _MOST_AMONG_ROWS if is_among_rows else _MOST_POINTS
    every = np.flatnonzero(columns.share_factor > 0)
    drawn = every[largest(np.square(scene.axes.loadings[np.ix_(axes, every)]).sum(axis=0), most)]
    places, what = scene.axes.coordinates[np.ix_(axes, drawn)].T, "columns" if scene.model.counts else "levels"
    x, y = places.T

    def draw(frame: Frame) -> list[Spec]:
        mark = {"type": "point", "shape": "triangle-up", "filled": True, "size": 60, "opacity": 1, "color": colour}
        return [layer(mark, frame.position(), x=x, y=y)]

    note = f"Triangles: all {len(every):,} {what}."
    if len(drawn) < len(every):
        note = f"Triangles: the {len(drawn)} of {len(every):,} {what} that contribute most."
    names, facts = full_names(pick(columns.names, drawn)), axis_facts(scene, plane, places, "")
    return Overlay(1.1 * places, draw, [Things(x, y, names, facts, np.arange(len(x)), _MOST_NAMED, 0, colour)], [note])


def levels_panel(scene: Scene, plane: Sequence[int]) -> Panel:
    title = "Map of the columns" if scene.model.counts else "Map of the levels"
    return map_panel(
        scene, title, plane, [levels(scene, plane), supplementary_levels(scene, plane, as_levels_lie=True)]
    )
