"""A chart as SVG and PNG. The renderer may fetch nothing."""

import io
import threading
from typing import Any

from pca_core.errors import PcaError
from pca_server.plots.drawing.style import Spec

# A host sends it again with every later request.
_MOST_PNG_BYTES = 175_000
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
    while len(png := _with_a_palette(renderer().svg_to_png(svg, scale))) > _MOST_PNG_BYTES:
        scale *= 0.95 * (_MOST_PNG_BYTES / len(png)) ** 0.75
    return png


def _with_a_palette(png: bytes) -> bytes:
    """A chart has few colours, and takes a quarter of the room so. An octree keeps those of a few dots too."""
    from PIL import Image

    image, packed = Image.open(io.BytesIO(png)).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE), io.BytesIO()
    # The paper was averaged with the palest edges.
    palette, paper = image.getpalette() or [], 3 * image.crop((0, 0, 1, 1)).tobytes()[0]
    image.putpalette([*palette[:paper], 255, 255, 255, *palette[paper + 3 :]])
    image.save(packed, "PNG")
    return packed.getvalue()
