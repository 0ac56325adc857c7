"""The rows that were kept out of the fit, as hollow marks among the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, largest
from pca_server.plots.frame import Frame, Labeller
from pca_server.plots.scene import Points
from pca_server.plots.style import MUTED, Spec, layer, printable, tooltip
from pca_server.wording.pictures import supplementary_sentence

# A row that was excluded as an outlier may lie so far out that the others would shrink to a dot.
_FARTHEST = 3
_LABELS = 20


@dataclass(frozen=True)
class HollowMarks:
    names: list[str]
    # One x and y a row.
    places: Array
    notes: list[str]

    @classmethod
    def of(cls, points: Points, plane: Sequence[int]) -> "HollowMarks":
        if (aside := points.supplementary) is None:
            return cls([], np.empty((0, 2)), [])
        axes = np.array(plane) - 1
        places = aside.scores[:, axes]
        is_near = np.abs(places).max(axis=1) <= _FARTHEST * np.abs(points.scores[:, axes]).max()
        near, far = ([aside.names[row] for row in np.flatnonzero(flags)] for flags in (is_near, ~is_near))
        return cls(near, places[is_near], [supplementary_sentence(len(near), aside.total, far)])

    def layers(self, frame: Frame, labeller: Labeller, axis_names: Sequence[str]) -> list[Spec]:
        if not self.names:
            return []
        x, y = self.places.T
        mark = {"type": "point", "filled": False, "size": 46, "strokeWidth": 1.3, "color": MUTED, "clip": True}
        hover = tooltip(name="Supplementary row", x=axis_names[0], y=axis_names[1])
        marks = layer(
            mark, {**frame.position(), "tooltip": hover}, x=x, y=y, name=[printable(name, 60) for name in self.names]
        )
        picks = largest(np.hypot(x, y), _LABELS)
        return [marks, *labeller.place(x[picks], y[picks], [self.names[row] for row in picks], MUTED)]
