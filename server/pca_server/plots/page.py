"""The interactive view: one page, as an offline file and as an MCP App.

It holds the same charts as the images do, one for each choice of components and colouring.
"""

import itertools
import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from pca_core.runtime.supervision import checkpoint
from pca_schemas.plot import PlotKind
from pca_server.plots.figures import chart, reading, shows_rows
from pca_server.plots.render import renderer
from pca_server.plots.scene import Colouring, Scene
from pca_server.plots.style import printable
from pca_server.wording.phrases import component_names

_SHARED_FROM_CHARACTERS = 60


def view_data(scene: Scene, kind: PlotKind, components: Sequence[int], colouring: Colouring | None) -> dict[str, Any]:
    """The first choice of each is the one that was asked for."""
    others = (
        []
        if kind in ("scree", "outliers")
        else itertools.combinations(scene.offered, 1 if kind == "loadings" else len(components))
    )
    planes = list(dict.fromkeys([tuple(components), *others]))
    offered = [None, *scene.points.colourings] if shows_rows(scene, kind) else []
    colourings = [colouring, *(other for other in offered if other is not colouring)]
    pool = _Pool()

    def view(plane: Sequence[int], choice: Colouring | None) -> Any:
        checkpoint("drawing")
        return pool.share({"chart": chart(scene, kind, plane, choice), "text": reading(scene, kind, plane, choice)})

    views = [[view(plane, choice) for choice in colourings] for plane in planes]
    return {
        "planes": [component_names(plane, scene.axes.prefix) for plane in planes],
        "colourings": [printable(choice.name, 40) if choice else "nothing" for choice in colourings],
        "views": views,
        "pool": pool.items,
    }


class _Pool:
    """The charts repeat most of their parts, so each part is kept once and referred to as {"$": place}."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._places: dict[str, int] = {}

    def share(self, node: Any) -> Any:
        if isinstance(node, dict):
            node = {key: self.share(value) for key, value in node.items()}
        elif isinstance(node, list) and node and isinstance(node[0], dict):
            node = [self.share(value) for value in node]
        if not isinstance(node, dict | list) or len(key := repr(node)) < _SHARED_FROM_CHARACTERS:
            return node
        if key not in self._places:
            self._places[key] = len(self.items)
            self.items.append(node)
        return {"$": self._places[key]}


@cache
def app_page() -> str:
    """Without data: an MCP App gets that from its host."""
    libraries = (
        renderer()
        .javascript_bundle("window.vegaEmbed = vegaEmbed;")
        .replace("</script", "<\\/script")
        .replace("<!--", "<\\!--")
    )
    return files("pca_server.plots").joinpath("view.html").read_text("utf-8").replace("/*LIBRARIES*/", libraries)


def file_page(data: dict[str, Any]) -> str:
    # No "<" survives, so no name can close the script element.
    return app_page().replace("null/*DATA*/", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"), 1)
