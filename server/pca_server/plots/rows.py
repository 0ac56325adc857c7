"""Charts of the rows: scores, the biplot, and T² against Q."""

import math
from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, largest, pick
from pca_server.plots.frame import Frame, Labeller, padded
from pca_server.plots.levels import LevelMarks
from pca_server.plots.scene import Colouring, Points, Scene
from pca_server.plots.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MUTED,
    SHAPES,
    VERMILION,
    Spec,
    heading,
    layer,
    number,
    printable,
    tooltip,
)
from pca_server.plots.supplementary import HollowMarks
from pca_server.plots.variables import arrow_layers, arrow_marks, strongest_in_plane

_ALL_LABELLED, _LABELS, _CROWDED_LABELS = 25, 18, 8
_COLOURED_OF_MANY, _MOST_ELLIPSES, _ELLIPSE_ROWS = 7, 8, 5
_BIPLOT_ARROWS, _BIPLOT_LEVELS = 12, 30
# χ² with 2 degrees of freedom at 95%.
_ELLIPSE_RADIUS = math.sqrt(-2 * math.log(0.05))


def scores_chart(
    scene: Scene,
    plane: Sequence[int],
    colouring: Colouring | None,
    width: float,
    biplot: bool = False,
    height: float | None = None,
) -> Spec:
    points, notes = scene.points, scene.sample_note()
    x, axis_names = points.scores[:, plane[0] - 1], list(map(scene.axes.name, plane))
    if len(plane) == 1:
        frame = _by_row_frame(points, padded(x), width, height or 0.6 * width, scene.axes.title(plane[0]))
        x, y, size = points.positions + 1.0, x, np.abs(x)
        labels = _row_labels(Labeller(frame, frame.pixels(x, y)), points, x, y, size)
        title = heading("Scores, in row order", [*notes, *scene.cautions(plane)], width)
        return frame.panel(title, [*frame.lines([], [0]), _dots(frame, points, x, y, colouring, axis_names), *labels])

    y = points.scores[:, plane[1] - 1]
    rings = _ellipses(points, x, y, colouring)
    columns = scene.model.columns
    numbers = np.flatnonzero(columns.share_factor == 0) if biplot else np.empty(0, np.intp)
    arrows = numbers[strongest_in_plane(scene, plane, scene.axes.loadings[:, numbers], _BIPLOT_ARROWS)]
    tips = scene.axes.loadings[np.ix_(np.array(plane) - 1, arrows)].T
    levels = LevelMarks.of(scene, plane, _BIPLOT_LEVELS) if biplot and columns.has_shares else None
    level_places = levels.places if levels else np.empty((0, 2))
    notes += levels.notes if levels else []
    if len(arrows):
        # An arrow too short to see would only add its label to the crowd.
        visible = np.hypot(*tips.T) >= 0.12 * np.hypot(*tips.T).max()
        arrows, tips = arrows[visible], tips[visible]
        stretch = 0.85 * np.quantile(np.hypot(x, y), 0.98) / np.hypot(*tips.T).max()
        tips = tips * stretch
        notes.append(
            f"Arrows: loadings × {stretch:.2g}"
            + (
                f", for the {len(arrows)} strongest of {len(numbers):,} variables."
                if len(arrows) < len(numbers)
                else "."
            )
        )
    hollow = HollowMarks.of(points, plane)
    everything = np.vstack([np.column_stack([x, y]), hollow.places, level_places, tips * 1.15, *rings.values()])
    heights = (height, height) if height else (0.55 * width, width)
    frame = Frame.equal_scales(everything[:, 0], everything[:, 1], width, heights, *map(scene.axes.title, plane))
    labeller = Labeller(
        frame,
        np.vstack(
            [frame.pixels(x, y), frame.pixels(*np.vstack([hollow.places, level_places]).T), arrow_marks(frame, tips)]
        ),
    )
    layers = [
        *frame.lines([0], [0]),
        *_ellipse_layers(frame, rings),
        _dots(frame, points, x, y, colouring, axis_names, GREY if biplot and len(x) > 200 else BLUE),
    ]
    colour = VERMILION if colouring is None else INK
    if levels:
        layers += levels.layers(scene, frame, labeller, plane, colour)
    if len(arrows):
        names = pick(scene.model.columns.names, arrows)
        layers += [
            *arrow_layers(frame, tips, names, colour),
            *labeller.place(tips[:, 0], tips[:, 1], names, colour, outwards=True, bold=True),
        ]
    if rings:
        notes.append("Ellipses cover 95% of each group's rows, if normal; they are not confidence regions.")
    if colouring and colouring.levels and len(colouring.levels) > len(COLOURS) and len(x) > 2 * len(colouring.levels):
        notes.append(
            f"The {_COLOURED_OF_MANY} largest of {len(colouring.levels):,} groups are coloured; names stand at group "
            "centres."
        )
        layers += _centre_labels(labeller, x, y, colouring)
    else:
        layers += _row_labels(labeller, points, x, y, np.hypot(x, y), MUTED if biplot else INK)
    layers += hollow.layers(frame, labeller, axis_names)
    return frame.panel(
        heading("Biplot" if biplot else "Scores", [*notes, *hollow.notes, *scene.cautions(plane)], width), layers
    )


def outliers_chart(scene: Scene, colouring: Colouring | None, width: float) -> Spec:
    points, count = scene.points, scene.model.n_components
    t2_title = f"Hotelling's T² (distance within {count} component{'s' * (count > 1)})"
    limits = [limit for limit in (points.t2_limit, points.q_limit) if limit]
    notes = [
        *scene.sample_note(),
        "Dashed: 95% limits. Chance alone puts 1 row in 20 beyond each." if limits else "Too few rows to set limits.",
    ]
    t2_lines, q_lines = ([limit] if limit else [] for limit in (points.t2_limit, points.q_limit))
    t2_top, q_top = max([points.t2.max(), *t2_lines]), max([points.q.max(), *q_lines])
    if points.q.any():
        roots = bool(outlier_excess(points).max() > 5)
        room = 1.25 if roots else 1.12
        frame = Frame(
            (0, room * t2_top),
            (0, room * q_top),
            width,
            0.72 * width,
            t2_title,
            "Q (squared distance from the components)",
            roots,
        )
        notes += ["Both axes are on a square-root scale."] * roots
        x, y, lines = points.t2, points.q, frame.lines(t2_lines, q_lines, VERMILION)
    else:
        notes.append("The components hold all the variance, so Q is zero. Fit fewer to see it.")
        frame = _by_row_frame(points, (0, 1.12 * t2_top), width, 0.6 * width, t2_title)
        x, y, lines = points.positions + 1.0, points.t2, frame.lines([], t2_lines, VERMILION)
    excess = outlier_excess(points)
    labels = _row_labels(Labeller(frame, frame.pixels(x, y)), points, x, y, excess * ((excess > 1) | (len(x) <= 12)))
    return frame.panel(heading("Outliers", notes, width), [*lines, _dots(frame, points, x, y, colouring, ()), *labels])


def outlier_excess(points: Points) -> Array:
    return np.asarray(np.maximum(points.t2 / (points.t2_limit or np.inf), points.q / (points.q_limit or np.inf)) + 1e-9)


def _by_row_frame(points: Points, y: tuple[float, float], width: float, height: float, title: str) -> Frame:
    last = float(points.positions.max() + 1)
    return Frame((1 - 0.06 * last, 1.06 * last), y, width, height, "Row", title)


def _row_labels(
    labeller: Labeller, points: Points, x: Array, y: Array, interest: Array, colour: str = INK
) -> list[Spec]:
    picks = largest(interest, len(x) if len(x) <= _ALL_LABELLED else _LABELS if len(x) <= 300 else _CROWDED_LABELS)
    picks = picks[interest[picks] > 0]
    return labeller.place(x[picks], y[picks], [points.names[row] for row in picks], colour)


def _groups(colouring: Colouring) -> tuple[list[str], Array, list[str]]:
    """Legend entries, each point's place among them, and their colours."""
    assert colouring.levels is not None
    counts = np.bincount(colouring.values + 1, minlength=len(colouring.levels) + 1)[1:]
    kept = np.arange(len(counts)) if len(counts) <= len(COLOURS) else np.sort(largest(counts, _COLOURED_OF_MANY))
    places = np.full(len(counts) + 1, len(kept))
    places[kept] = np.arange(len(kept))
    # Vega keys scales by these strings: the invisible tail keeps them distinct, and apart from "__proto__".
    names = [printable(colouring.levels[level]) + "\u200b" * (place + 1) for place, level in enumerate(kept)]
    places = places[colouring.values]
    rest = ["other" if len(kept) < len(counts) else "no value"] * bool((places == len(kept)).any())
    return names + rest, places, [*COLOURS[: len(kept)], GREY][: len(names + rest)]


def _dots(
    frame: Frame,
    points: Points,
    x: Array,
    y: Array,
    colouring: Colouring | None,
    axis_names: Sequence[str],
    plain: str = BLUE,
) -> Spec:
    size, opacity = (46, 0.9) if len(x) <= 100 else (26, 0.75) if len(x) <= 600 else (11, 0.55)
    mark = {"type": "point", "filled": True, "size": size, "opacity": opacity, "color": plain, "clip": True}
    columns: dict[str, Array | list[str] | list[int]] = {
        "x": x,
        "y": y,
        "name": [printable(name, 60) for name in points.names],
        "t2": points.t2,
        "q": points.q,
    }
    hover = {
        "name": "Row",
        **dict(zip("xy"[-len(axis_names) :], axis_names, strict=False)),
        "t2": "T²",
        "q": "Q",
    }
    encoding, transform = frame.position(), []
    if not points.sampled.all():
        # A lone extreme row must not vanish at the size that suits the crowd.
        columns["extreme"] = (~points.sampled).astype(int).tolist()
        encoding["size"] = {"condition": {"test": "datum.extreme", "value": 26}, "value": size}
    if colouring and colouring.levels is None:
        columns["value"], hover["value"] = colouring.values, "Colour"
        scale = {"scheme": {"name": "viridis", "extent": [0, 0.92]}}
        legend = {"title": printable(colouring.name), "gradientLength": 140}
        encoding["color"] = {
            "condition": {"test": "datum.value === null", "value": GREY},
            **number("value", scale=scale, legend=legend),
        }
        mark["invalid"] = None
    elif colouring and colouring.levels is not None:
        names, places, colours = _groups(colouring)
        levels = [
            {
                "code": code,
                "group": names[place],
                "level": printable(colouring.levels[code], 60) if code >= 0 else "",
            }
            for code, place in dict(zip(colouring.values.tolist(), places.tolist(), strict=True)).items()
        ]
        columns["code"], hover["level"] = colouring.values.tolist(), "Group"
        transform = [
            {
                "lookup": "code",
                "from": {"data": {"values": levels}, "key": "code", "fields": ["group", "level"]},
            }
        ]
        group = {
            "field": "group",
            "type": "nominal",
            "legend": {"title": printable(colouring.name), "symbolSize": 60},
        }
        encoding["color"] = {**group, "scale": {"domain": names, "range": colours}}
        encoding["shape"] = {
            **group,
            "scale": {
                "domain": names,
                "range": ["circle" if c == GREY else SHAPES[i % len(SHAPES)] for i, c in enumerate(colours)],
            },
        }
    dots = layer(mark, {**encoding, "tooltip": tooltip(**hover)}, **columns)
    return {
        **dots,
        "transform": dots["transform"] + transform,
        "params": [{"name": "zoom_rows", "select": "interval", "bind": "scales"}],
    }


def _ellipses(points: Points, x: Array, y: Array, colouring: Colouring | None) -> dict[int, Array]:
    if not colouring or not colouring.levels or len(colouring.levels) > _MOST_ELLIPSES:
        return {}
    angles, rings = np.linspace(0, 2 * np.pi, 61), {}
    for level in range(len(colouring.levels)):
        members = (colouring.values == level) & points.sampled
        if members.sum() >= _ELLIPSE_ROWS:
            cloud, weights = np.array([x[members], y[members]]), points.weights[members]
            values, vectors = np.linalg.eigh(np.cov(cloud, aweights=weights))
            circle = (
                np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(np.maximum(values, 0)) * _ELLIPSE_RADIUS
            )
            rings[level] = np.average(cloud, axis=1, weights=weights) + circle @ vectors.T
    return rings


def _ellipse_layers(frame: Frame, rings: dict[int, Array]) -> list[Spec]:
    mark = {"type": "line", "strokeWidth": 1.1, "fillOpacity": 0.07, "clip": True}
    return [
        layer(
            {**mark, "stroke": COLOURS[level], "fill": COLOURS[level]},
            frame.position(order=number("step")),
            x=ring[:, 0],
            y=ring[:, 1],
            step=range(len(ring)),
        )
        for level, ring in rings.items()
    ]


def _centre_labels(labeller: Labeller, x: Array, y: Array, colouring: Colouring) -> list[Spec]:
    assert colouring.levels is not None
    counts, sum_x, sum_y = (
        np.bincount(colouring.values + 1, values, len(colouring.levels) + 1)[1:] for values in (None, x, y)
    )
    centres = np.array([sum_x, sum_y]) / np.maximum(counts, 1)
    picks = largest(np.hypot(*centres) * np.sqrt(counts), 25)
    return labeller.place(centres[0, picks], centres[1, picks], [colouring.levels[level] for level in picks])
