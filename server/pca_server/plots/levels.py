"""The map of an MCA, FAMD or CA: levels, or columns of counts, as named points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest, pick
from pca_server.plots.frame import Frame, Labeller
from pca_server.plots.scene import Scene
from pca_server.plots.style import VERMILION, Spec, heading, layer, printable, tooltip

_MOST_POINTS, _MOST_NAMED = 400, 40


@dataclass(frozen=True)
class LevelMarks:
    names: Sequence[str]
    # One x and y a row, those that contribute most to the plane first.
    places: Array
    notes: list[str]

    @classmethod
    def of(cls, scene: Scene, plane: Sequence[int], most: int = _MOST_POINTS) -> "LevelMarks":
        columns, axes = scene.model.columns, np.array(plane) - 1
        levels = np.flatnonzero(columns.share_factor > 0)
        drawn = levels[largest(np.square(scene.axes.loadings[np.ix_(axes, levels)]).sum(axis=0), most)]
        what = "columns" if scene.model.counts else "levels"
        note = f"Triangles: the {what}."
        if len(drawn) < len(levels):
            note = f"Triangles: the {len(drawn)} of {len(levels):,} {what} that contribute most."
        return cls(pick(columns.names, drawn), scene.axes.coordinates[np.ix_(axes, drawn)].T, [note])

    def layers(self, scene: Scene, frame: Frame, labeller: Labeller, plane: Sequence[int], colour: str) -> list[Spec]:
        x, y = self.places.T
        mark = {"type": "point", "shape": "triangle-up", "filled": True, "size": 60, "opacity": 1, "color": colour}
        hover = tooltip(name="Name", x=scene.axes.name(plane[0]), y=scene.axes.name(plane[1]))
        names = [printable(name, 60) for name in self.names]
        marks = layer({**mark, "clip": True}, frame.position(tooltip=hover), x=x, y=y, name=names)
        return [marks, *labeller.place(x[:_MOST_NAMED], y[:_MOST_NAMED], self.names[:_MOST_NAMED], colour)]


def levels_chart(scene: Scene, plane: Sequence[int], width: float) -> Spec:
    marks = LevelMarks.of(scene, plane)
    x, y = marks.places.T
    frame = Frame.equal_scales(1.15 * x, 1.1 * y, width, (0.7 * width, width), *map(scene.axes.title, plane))
    points, *labels = marks.layers(scene, frame, Labeller(frame, frame.pixels(x, y)), plane, VERMILION)
    zoom = {**points, "params": [{"name": "zoom_levels", "select": "interval", "bind": "scales"}]}
    notes = marks.notes if len(x) == _MOST_POINTS else []
    title = heading(
        "Map of the columns" if scene.model.counts else "Map of the levels", [*notes, *scene.cautions(plane)], width
    )
    return frame.panel(title, [*frame.lines([0], [0]), zoom, *labels])
