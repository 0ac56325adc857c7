"""Loadings, as bars or as a curve along ordered columns."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, largest, pick
from pca_core.interpretation.scales import sorted_pattern
from pca_server.plots.drawing.frame import Frame, Side, padded
from pca_server.plots.drawing.marks import full_names, layer, printable, text_width
from pca_server.plots.drawing.panel import Panel, Things
from pca_server.plots.drawing.style import BLUE, INK, MUTED, VERMILION
from pca_server.plots.gather.scene import Scene
from pca_server.plots.gather.trace import outline

_ALL_BARS, _STRONGEST_BARS, _BAR_PIXELS = 30, 15, 17
_LONGEST_NAME, _NAME_GAP = 24, 6
_CURVE_HEIGHT = 170
# A peak is named if it is this share of the highest.
_NAMED_PEAK = 0.4


def loadings_panels(scene: Scene, components: Sequence[int]) -> list[Panel]:
    loadings = scene.axes.loadings[np.array(components) - 1]
    if scene.ordering:
        return [curve_panel(scene, number, own, "Loading") for number, own in zip(components, loadings, strict=True)]
    return [_bars_panel(scene, number, float(np.abs(loadings).max())) for number in components]


def _bars_panel(scene: Scene, number: int, reach: float) -> Panel:
    """Where all are drawn they keep the file's order, which for months or maturities is the point."""
    columns, rotation, loadings = scene.model.columns, scene.axes.rotation, scene.axes.loadings[number - 1]
    drawn, note = sorted_pattern(rotation, columns) if rotation else np.arange(len(columns)), ""
    if len(columns) > _ALL_BARS:
        drawn = largest(np.abs(loadings), _STRONGEST_BARS)
        drawn = drawn[np.argsort(-loadings[drawn], kind="stable")]
        note = f"The {len(drawn)} strongest of {len(columns):,} columns."
    names, x, y = pick(columns.names, drawn), loadings[drawn], -np.arange(len(drawn))
    labels = [printable(name, _LONGEST_NAME) for name in names]
    frame = Frame(
        Side("Loading", (-1.08 * reach, 1.08 * reach)),
        Side("", (0.3 - len(y), 0.7), ticks=None),
        _BAR_PIXELS * (len(y) + 0.4),
        "",
        round(max(map(text_width, labels))) + 2 * _NAME_GAP,
    )
    colour = {"condition": {"test": "datum.x < 0", "value": VERMILION}, "value": BLUE}
    name_mark = {"type": "text", "align": "right", "x": -_NAME_GAP, "color": INK, "clip": False}
    layers = [
        layer(
            {"type": "rect"},
            frame.position(x2={"datum": 0}, y2={"field": "to"}, color=colour),
            x=x,
            y=y - 0.4,
            to=y + 0.4,
        ),
        layer({"type": "rule", "color": MUTED}, {"x": frame.x.channel("x")}, x=[0]),
        layer(name_mark, {"y": frame.y.channel("y"), "text": {"field": "name"}}, y=y, name=labels),
    ]
    things = Things(x, y, full_names(names), [(f"Loading on {scene.axes.name(number)}", x)], reach="y")
    return Panel(scene.axes.title(number), [note, *scene.cautions([number])], frame, layers, [things])


def curve_panel(scene: Scene, number: int, values: Array, what: str) -> Panel:
    """`values` has one figure for each of the ordered columns."""
    assert scene.ordering
    along, names = scene.ordering.coordinates, scene.model.columns.names
    peaks = [band.peak for end in (values, -values) for band in scene.ordering.bands(end, 3)]
    peaks = [peak for peak in peaks if abs(values[peak]) > _NAMED_PEAK * np.abs(values).max()]
    drawn = np.union1d(outline(along, values), np.array(peaks, np.intp))
    x, y = along[drawn], values[drawn]
    across = Side("Column", (along[0], along[-1]), ticks={"format": ".8~g"})
    frame = Frame(across, Side(what, padded(y, 0.18)), _CURVE_HEIGHT, "x")
    line = layer({"type": "line", "color": BLUE, "strokeWidth": 1.3}, frame.position(), x=x, y=y)
    facts, order = [(f"{what}, {scene.axes.name(number)}", y)], np.searchsorted(drawn, peaks)
    things = Things(x, y, full_names(pick(names, drawn)), facts, order, len(peaks), reach="x")
    return Panel(scene.axes.title(number), scene.cautions([number]), frame, [*frame.lines(y=[0]), line], [things])
