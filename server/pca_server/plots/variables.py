"""Charts of the variables: the correlation circle, and loadings as bars or as lines."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, largest
from pca_core.interpretation.variables import telling_order
from pca_server.plots.frame import Frame, Labeller, padded
from pca_server.plots.scene import Scene
from pca_server.plots.style import (
    BLUE,
    MUTED,
    VERMILION,
    Spec,
    heading,
    layer,
    number,
    printable,
    side_by_side,
    tooltip,
)

_CIRCLE_ARROWS, _BAND_ARROWS, _BARS, _LINE_POINTS = 20, 8, 20, 1200


def circle_chart(scene: Scene, plane: Sequence[int], side: float) -> Spec:
    model = scene.model
    if len(plane) == 1:
        return loadings_chart(scene, plane, side)
    correlations, numbers = scene.axes.correlations, np.flatnonzero(model.columns.share_factor == 0)
    columns = numbers[strongest_in_plane(scene, plane, correlations[:, numbers], _CIRCLE_ARROWS)]
    tips, names = (
        correlations[np.ix_(np.array(plane) - 1, columns)].T,
        [model.columns.names[column] for column in columns],
    )
    # Long names need a margin outside the circle.
    reach = 1.2 + min(max(map(len, names)), 20) * 4.5 / side
    frame = Frame((-reach, reach), (-reach, reach), side, side, scene.axes.title(plane[0]), scene.axes.title(plane[1]))
    angles = np.linspace(0, 2 * np.pi, 181)
    ring = layer(
        {"type": "line", "color": MUTED, "strokeWidth": 1, "clip": True},
        frame.position(order=number("step")),
        x=np.cos(angles),
        y=np.sin(angles),
        step=range(len(angles)),
    )
    marks = np.vstack([arrow_marks(frame, tips), frame.pixels(np.cos(angles[::2]), np.sin(angles[::2]))])
    labels = Labeller(frame, marks).place(tips[:, 0], tips[:, 1], names, outwards=True)
    notes = [f"The {len(columns)} most telling of {len(numbers):,} variables."] if len(columns) < len(numbers) else []
    if scene.axes.rotation and scene.axes.rotation.method != "varimax":
        notes.append("These axes correlate, so an arrow may pass the circle.")
    title = heading("Correlation circle", [*notes, *scene.cautions(plane)], side)
    *arrows, heads = arrow_layers(frame, tips, names, BLUE)
    zoom = {**heads, "params": [{"name": "zoom_variables", "select": "interval", "bind": "scales"}]}
    return frame.panel(title, [*frame.lines([0], [0]), ring, *arrows, zoom, *labels])


def strongest_in_plane(scene: Scene, plane: Sequence[int], coordinates: Array, most: int) -> Array:
    """Where not all fit, those at the ends of each axis, so that the second is not crowded out."""
    own = coordinates[np.array(plane) - 1]
    if own.shape[1] <= most:
        return largest(np.hypot(*own), most)
    if scene.ordering:
        return telling_order(own, scene.ordering)[:_BAND_ARROWS]
    ends = np.array([largest(end, most) for axis in own for end in (axis, -axis)]).T.ravel()
    ends = ends[np.hypot(*own[:, ends]) >= 0.3 * np.hypot(*own).max()]
    return np.array(list(dict.fromkeys(ends.tolist()))[: most if own.shape[1] <= 2 * most else 12])


def arrow_layers(frame: Frame, tips: Array, names: Sequence[str], colour: str) -> list[Spec]:
    at = {"x": tips[:, 0], "y": tips[:, 1]}
    shafts = layer(
        {"type": "rule", "color": colour, "strokeWidth": 1.2, "clip": True},
        frame.position(x2={"datum": 0}, y2={"datum": 0}),
        **at,
    )
    # The head's point is its origin, so that it ends exactly at the tip.
    head = {
        "type": "point",
        "shape": "M0,0L-0.6,1.8L0.6,1.8Z",
        "filled": True,
        "opacity": 1,
        "size": 90,
        "color": colour,
        "clip": True,
    }
    encoding = frame.position(angle=number("angle", scale=None), tooltip=tooltip(name="Variable", x="Across", y="Up"))
    return [
        shafts,
        layer(
            head,
            encoding,
            **at,
            angle=np.degrees(np.arctan2(*tips.T)),
            name=[printable(name, 60) for name in names],
        ),
    ]


def arrow_marks(frame: Frame, tips: Array) -> Array:
    along = np.linspace(0.1, 1, 14)[:, None, None] * tips
    return frame.pixels(*along.reshape(-1, 2).T)


def loadings_chart(scene: Scene, components: Sequence[int], width: float) -> Spec:
    if scene.ordering:
        return side_by_side(
            [_line(scene, component, width * (1.3 if width > 450 else 1)) for component in components], 1
        )
    reach = 1.08 * float(np.abs(scene.axes.loadings[np.array(components) - 1]).max())
    return side_by_side(
        [_bars(scene, component, min(width, 280), reach) for component in components],
        2 if len(components) == 4 else 3,
    )


def _bars(scene: Scene, component: int, width: float, reach: float) -> Spec:
    model, loadings = scene.model, scene.axes.loadings[component - 1]
    columns = largest(np.abs(loadings), _BARS)
    columns = columns[np.argsort(-loadings[columns], kind="stable")]
    names = [model.columns.names[column] for column in columns]
    x = Frame((-reach, reach), (0, 1), width, 1, "Loading", "").position()["x"]
    encoding = {
        "x": x,
        "y": {
            "field": "label",
            "type": "nominal",
            "sort": None,
            "axis": {"title": None, "ticks": False, "labelPadding": 6, "labelLimit": 240},
        },
        "color": {"condition": {"test": "datum.x < 0", "value": VERMILION}, "value": BLUE},
        "tooltip": tooltip(name="Variable", x="Loading"),
    }
    # The invisible tail keeps names distinct that clipping made equal.
    labels = [printable(name) + "\u200b" * (place + 1) for place, name in enumerate(names)]
    bars = layer(
        {"type": "bar", "height": {"band": 0.8}},
        encoding,
        x=loadings[columns],
        label=labels,
        name=[printable(name, 60) for name in names],
    )
    notes = [f"The {_BARS} strongest of {len(loadings):,} variables."] * (len(loadings) > _BARS)
    title = heading(scene.axes.title(component), [*notes, *scene.cautions([component])], width)
    return {
        "title": title,
        "width": width,
        "height": max(20 * len(names), 60),
        "layer": [bars, layer({"type": "rule", "color": MUTED}, {"x": x}, x=[0])],
    }


def _line(scene: Scene, component: int, width: float) -> Spec:
    assert scene.ordering is not None
    x, y, names = scene.ordering.coordinates, scene.axes.loadings[component - 1], scene.model.columns.names
    # Each stretch keeps its lowest and highest value, so that no peak is lost.
    stretches = np.array_split(np.arange(len(x)), min(len(x), _LINE_POINTS // 2))
    kept = np.unique([stretch[pick(y[stretch])] for stretch in stretches for pick in (np.argmin, np.argmax)])
    frame = Frame((x[0], x[-1]), padded(y, 0.16), width, 170, "Column", "Loading")
    position = frame.position(tooltip=tooltip(name="Variable", y="Loading"))
    position["x"]["axis"]["format"] = ".8~g"
    line = layer(
        {"type": "line", "color": BLUE, "strokeWidth": 1.2, "clip": True},
        position,
        x=x[kept],
        y=y[kept],
        name=[printable(names[column]) for column in kept],
    )
    peaks = [
        band.peak for end in (y, -y) for band in scene.ordering.bands(end, 3) if end[band.peak] > 0.4 * np.abs(y).max()
    ]
    labels = Labeller(frame, frame.pixels(x[kept], y[kept])).place(x[peaks], y[peaks], [names[peak] for peak in peaks])
    zoom = {**line, "params": [{"name": f"zoom_{component}", "select": "interval", "bind": "scales"}]}
    return frame.panel(
        heading(scene.axes.title(component), scene.cautions([component]), width),
        [zoom, *frame.lines([], [0]), *labels],
    )
