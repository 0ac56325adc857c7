"""A chart as SVG and PNG. The renderer may fetch nothing."""

import threading
from typing import Any

from pca_core.errors import PcaError
from pca_server.plots.style import Spec

# With base64 and the interactive view beside it, this stays under the 1 MB that hosts accept.
_MOST_PNG_BYTES = 450_000
_one_at_a_time = threading.Lock()


def renderer() -> Any:
    try:
        import vl_convert
    except ImportError:
        raise PcaError(
            "invalid_argument",
            "No plot can be drawn here: the chart renderer, the Python package vl-convert-python, is not installed. "
            "It has no build for Windows on ARM or for Alpine; elsewhere, install it. Every other tool works, and "
            "pca_describe gives the figures behind each plot.",
        ) from None
    return vl_convert


def to_svg(chart: Spec) -> str:
    with _one_at_a_time:
        return str(renderer().vegalite_to_svg(chart, allowed_base_urls=[]))


def to_png(svg: str) -> bytes:
    scale = 2.0
    while len(png := renderer().svg_to_png(svg, scale)) > _MOST_PNG_BYTES:
        scale *= 0.95 * (_MOST_PNG_BYTES / len(png)) ** 0.75
    return bytes(png)
