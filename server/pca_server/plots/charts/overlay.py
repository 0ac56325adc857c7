"""Maps are made of overlays. Each says what room it needs, and is drawn once the frame is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.panel import Legend, Panel, Things
from pca_server.plots.drawing.style import Spec
from pca_server.plots.gather.scene import Scene


def _nowhere() -> Array:
    return np.empty((0, 2))


@dataclass(frozen=True)
class Overlay:
    # That the frame must take in, one x and y a row.
    places: Array = field(default_factory=_nowhere)
    draw: Callable[[Frame], Sequence[Spec]] = lambda frame: []
    things: Sequence[Things] = ()
    notes: Sequence[str] = ()
    obstacles: Array = field(default_factory=_nowhere)


def map_panel(
    scene: Scene, title: str, plane: Sequence[int], overlays: Sequence[Overlay], legend: Legend | None = None
) -> Panel:
    """Later overlays lie on top, and get their labels first."""
    frame = Frame.map_of(np.vstack([each.places for each in overlays]), list(map(scene.axes.title, plane)))
    return Panel(
        title,
        [*(note for each in overlays for note in each.notes), *scene.cautions(plane)],
        frame,
        [*frame.lines([0], [0]), *(drawn for each in overlays for drawn in each.draw(frame))],
        [things for each in reversed(overlays) for things in each.things],
        legend,
        np.vstack([each.obstacles for each in overlays]),
    )
