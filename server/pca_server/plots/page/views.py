"""The page's data: the same panels as the picture has, for each choice of components and colouring."""

import itertools
import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import is_dataclass, replace
from typing import Any

import numpy as np

from pca_core.runtime.supervision import checkpoint
from pca_server.plots.drawing import labels
from pca_server.plots.drawing.frame import LOWEST_MAP
from pca_server.plots.drawing.layout import LETTER_WIDTH, OWN_SCALES, SURROUNDINGS, rows_of
from pca_server.plots.drawing.marks import figures, printable
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.drawing.style import DARK
from pca_server.plots.figures import Figure
from pca_server.plots.gather.scene import MOST_FINDABLE
from pca_server.plots.page.about import about
from pca_server.wording.captions import not_found
from pca_server.wording.phrases import component_names

_OFFERED_COMPONENTS = 5
_SHARED_FROM_CHARACTERS, _LONGEST_CHOICE = 40, 40
_STYLE = {
    "surroundings": SURROUNDINGS,
    "ownScales": OWN_SCALES,
    "dark": DARK,
    "letterWidth": LETTER_WIDTH,
    "lowestMap": LOWEST_MAP,
    "labels": labels.RULES,
}


def page_data(figure: Figure, asked: Sequence[int], most_bytes: int | None = None) -> dict[str, Any] | None:
    """With `most_bytes`, for a host's result: it offers fewer colourings until it fits, and is None if none does."""
    scene, is_saved = figure.scene, most_bytes is None
    numbers = sorted({*range(1, min(scene.model.n_components, _OFFERED_COMPONENTS) + 1), *asked})
    control = scene.control
    if control and is_saved and len(control.run.positions) <= MOST_FINDABLE:
        control = replace(control, run=replace(control.run, is_findable=True))
    scene = replace(scene, numbers=numbers, control=control, is_page=figure.shows_dots, is_saved=is_saved)
    figure = replace(figure, scene=scene)
    count = len(scene.colourings) if figure.shows_dots else 0
    while True:
        data = _data(figure, _planes(figure, asked), count)
        if most_bytes is None or (size := len(json.dumps(data, separators=(",", ":")))) <= most_bytes:
            return data
        if count <= 1:
            return None
        count = max(min(count * most_bytes // size, 2 * count // 3), 1)


def _planes(figure: Figure, asked: Sequence[int]) -> list[Sequence[int]]:
    if figure.kind in ("scree", "outliers", "control"):
        return [asked]
    others = itertools.combinations(figure.scene.numbers, 1 if figure.kind in ("loadings", "time") else len(asked))
    return list(dict.fromkeys([tuple(asked), *others]))


def _data(figure: Figure, planes: Sequence[Sequence[int]], n_colourings: int) -> dict[str, Any]:
    """The first choice of each menu is the one that was asked for."""
    scene, pool = figure.scene, _Pool()
    offered = scene.colourings[:n_colourings] if n_colourings else []
    colourings = [*offered[:1], None, *offered[1:]] if scene.paint else [None, *offered]

    def views_of(plane: Sequence[int]) -> Iterator[list[list[Any]]]:
        """For each colouring, its rows of panels."""
        unchanging = figure.unchanging(plane)
        shared = [pool.share(_for_the_page(panel)) for panel in unchanging]
        for colouring in colourings:
            checkpoint("drawing")
            coloured = figure.coloured(plane, colouring)
            panels = shared + [pool.share(_for_the_page(panel)) for panel in coloured]
            yield [[panels[place] for place in row] for row in rows_of(unchanging + coloured)]

    views = [list(views_of(plane)) for plane in planes]
    return {
        "about": pool.share(about(scene, figure.kind in ("overview", "scree"))),
        "planes": [component_names(plane, scene.axes.prefix) for plane in planes],
        "colourings": [printable(each.name, _LONGEST_CHOICE) if each else "nothing" for each in colourings],
        "views": views,
        "notFound": not_found(is_a_sample=_leaves_rows_out(figure)),
        "style": _STYLE,
        "pool": pool.items,
    }


def _leaves_rows_out(figure: Figure) -> bool:
    scene = figure.scene
    if figure.shows_dots:
        return not scene.is_findable and len(scene.points) < scene.model.n_rows
    run = scene.control.run if scene.control else scene.run if figure.shows_time else None
    return run is not None and not run.is_findable and len(run.drawn(0).positions) < len(run.positions)


def _for_the_page(panel: Panel) -> dict[str, Any]:
    frame = panel.frame
    layers = [frame.scales(), *panel.layers, *labels.label_layers(frame, {"name": "labels"})]
    geometry = {"height": frame.height, "zooms": frame.zooms, "margin": frame.margin}
    notes = [printable(note, 400) for note in panel.notes if note]
    return {**vars(panel), "notes": notes, "frame": geometry, "layers": layers, "obstacles": list(panel.obstacles.T)}


class _Pool:
    """The views repeat most of their parts, so each part is kept once and referred to as {"$": place}."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._places: dict[Hashable, int] = {}

    def share(self, node: Any) -> Any:
        if isinstance(node, np.ndarray):
            key: Hashable = node.dtype.kind, node.tobytes()
            return self._kept(key, None if key in self._places else figures(node))
        if isinstance(node, list | tuple) and len(node) > _SHARED_FROM_CHARACTERS and isinstance(node[0], str):
            return self._kept(tuple(node), list(node))
        if isinstance(node, dict) or is_dataclass(node):
            node = {key: self.share(value) for key, value in (node if isinstance(node, dict) else vars(node)).items()}
        elif isinstance(node, list | tuple):
            node = list(map(self.share, node))
        else:
            return node.item() if isinstance(node, np.generic) else node
        return self._kept(key, node) if len(key := repr(node)) >= _SHARED_FROM_CHARACTERS else node

    def _kept(self, key: Hashable, node: Any) -> dict[str, int]:
        if key not in self._places:
            self._places[key] = len(self.items)
            self.items.append(node)
        return {"$": self._places[key]}
