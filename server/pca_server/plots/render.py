"""A chart as SVG and PNG. The renderer may fetch nothing."""

import threading

from pca_server.plots.style import Spec

# With base64 and the interactive view beside it, this stays under the 1 MB that hosts accept.
_MOST_PNG_BYTES = 450_000
_renderer = threading.Lock()


def to_svg(chart: Spec) -> str:
    import vl_convert

    with _renderer:
        return vl_convert.vegalite_to_svg(chart, allowed_base_urls=[])


def to_png(svg: str) -> bytes:
    import vl_convert

    scale = 2.0
    while len(png := vl_convert.svg_to_png(svg, scale)) > _MOST_PNG_BYTES:
        scale *= 0.95 * (_MOST_PNG_BYTES / len(png)) ** 0.75
    return png
