"""The page as one file, which fetches nothing."""

import base64
import gzip
import json
from functools import cache
from importlib.resources import files
from typing import Any

from pca_server.plots.drawing.render import renderer

# In the order in which they need each other.
_SCRIPTS = ("elements", "labels", "gestures", "chart", "saving", "about", "explorer", "host", "start")


@cache
def app_page() -> str:
    """Without data: an MCP App gets that from its host."""
    return _page(_read("vendor/ext-apps.js"))


def file_page(data: dict[str, Any] | None) -> str:
    # No "<" survives, so no name can close the script element.
    return _file_shell().replace("/*DATA*/", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"), 1)


@cache
def _file_shell() -> str:
    return _page("")


def _page(client: str) -> str:
    # Packed, the libraries take half the room, and the App stays under the 1 MB that hosts accept.
    libraries = renderer().javascript_bundle("window.vegaEmbed = vegaEmbed;") + ";\n" + client
    packed = base64.b64encode(gzip.compress(libraries.encode(), mtime=0)).decode()
    page = _read("page.html").replace("/*STYLE*/", _read("page.css")).replace("/*LIBRARIES*/", packed)
    return page.replace("/*SCRIPTS*/", "\n".join(_read(f"scripts/{name}.js") for name in _SCRIPTS))


def _read(name: str) -> str:
    return files("pca_server.plots.page").joinpath(name).read_text("utf-8")
