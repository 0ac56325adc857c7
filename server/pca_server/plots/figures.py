"""Each kind of figure: its chart, and the text that says what it shows."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import Array, largest
from pca_schemas.plot import PlotKind
from pca_server.plots.levels import levels_chart
from pca_server.plots.rows import outlier_excess, outliers_chart, scores_chart
from pca_server.plots.scene import Colouring, Scene
from pca_server.plots.scree import scree_chart
from pca_server.plots.style import CONFIG, Spec, side_by_side
from pca_server.plots.supplementary import HollowMarks
from pca_server.plots.variables import circle_chart, loadings_chart
from pca_server.wording import pictures
from pca_server.wording.axes import axis_description
from pca_server.wording.describe import rotated_sentences
from pca_server.wording.verdict import verdict_sentence

_WIDTH, _PANEL = 540, 340
_NAMED_GROUPS, _NAMED_OUTLIERS = 8, 5


def shows_rows(scene: Scene, kind: PlotKind) -> bool:
    return kind in ("scores", "biplot", "outliers") or (kind == "overview" and scene.model.has_rows)


def chart(scene: Scene, kind: PlotKind, components: Sequence[int], colouring: Colouring | None) -> Spec:
    match kind:
        case "scree":
            body = scree_chart(scene, _WIDTH, 320)
        case "scores":
            body = scores_chart(scene, components, colouring, _WIDTH)
        case "biplot" if len(components) == 1:
            body = side_by_side(
                [
                    scores_chart(scene, components, colouring, _PANEL),
                    loadings_chart(scene, components, _PANEL),
                ],
                2,
            )
        case "biplot":
            body = scores_chart(scene, components, colouring, _WIDTH, biplot=True)
        case "circle":
            panels = _maps_of_the_columns(scene, components, 480)
            body = panels[0] if len(panels) == 1 else side_by_side(panels, 2)
        case "loadings":
            body = loadings_chart(scene, components, _WIDTH)
        case "outliers":
            body = outliers_chart(scene, colouring, _WIDTH)
        case "overview":
            panels = [scree_chart(scene, _PANEL, _PANEL), *_maps_of_the_columns(scene, components, _PANEL)]
            if len(panels) % 2:
                panels.append(scores_chart(scene, components, colouring, _PANEL))
            body = side_by_side(panels, 2)
            if scene.model.has_rows and len(panels) == 2:
                scores = scores_chart(scene, components, colouring, 2 * _PANEL + 85 - 110 * bool(colouring), height=400)
                body = side_by_side([body, scores], 1)
    return {**body, "config": CONFIG}


def _maps_of_the_columns(scene: Scene, components: Sequence[int], side: float) -> list[Spec]:
    """A circle for any numbers, and a map for any levels."""
    factors = scene.model.columns.share_factor
    if len(components) == 1:
        return [loadings_chart(scene, components, side)]
    charts = [circle_chart] if not factors.all() else []
    return [draw(scene, components, side) for draw in (*charts, *([levels_chart] if factors.any() else []))]


def reading(scene: Scene, kind: PlotKind, components: Sequence[int], colouring: Colouring | None) -> str:
    model, shows_axes = scene.model, kind not in ("scree", "outliers")
    sentences = [pictures.title(model, kind, components, scene.axes.rotation)]
    if kind in ("overview", "scree"):
        sentences.append(pictures.scree_sentence(model))
    rotation = scene.axes.rotation if shows_axes else None
    if rotation:
        described = rotated_sentences(model, rotation, scene.ordering, max(components))
        sentences += [described[component - 1] for component in components]
    elif shows_axes:
        sentences += [axis_description(model, component, scene.ordering) for component in components]
    if kind == "outliers":
        sentences += [_outliers(scene), *scene.cautions(())]
    elif rotation:
        sentences += scene.cautions(components)
    else:
        sentences.append(verdict_sentence(model, scene.verdict, components if shows_axes else None))
    if shows_axes and shows_rows(scene, kind):
        sentences += _ends(scene, components)
        sentences += [_colours(scene, components, colouring)] if colouring else []
        sentences += HollowMarks.of(scene.points, components).notes if len(components) == 2 else []
    if shows_rows(scene, kind):
        sentences += scene.sample_note()
    return " ".join(filter(None, sentences))


def _ends(scene: Scene, components: Sequence[int]) -> list[str]:
    points, most = scene.points, min(3, len(scene.points.names) // 2)

    def highest(scores: Array) -> list[str]:
        return [points.names[row] for row in largest(scores, most)]

    by_component = {component: points.scores[:, component - 1] for component in components}
    return [
        pictures.ends_sentence(scene.axes.name(number), highest(scores), highest(-scores))
        for number, scores in by_component.items()
    ]


def _colours(scene: Scene, components: Sequence[int], colouring: Colouring) -> str:
    points = scene.points
    known = points.sampled & (np.isfinite(colouring.values) if colouring.levels is None else colouring.values >= 0)
    values, scores = colouring.values[known], points.scores[known][:, np.array(components) - 1]
    if len(np.unique(values)) < 2:
        return pictures.constant_colour_sentence(colouring.name)
    if colouring.levels is None:
        correlations = np.nan_to_num(np.corrcoef(values, scores.T)[0, 1:])
        return pictures.gradient_sentence(
            colouring.name, dict(zip(map(scene.axes.name, components), correlations, strict=True))
        )
    weights, centres = points.weights[known], {}
    for level in largest(np.bincount(values), _NAMED_GROUPS):
        if (members := values == level).any():
            centres[colouring.levels[level]] = np.average(scores[members], 0, weights[members]).tolist()
    return pictures.groups_sentence(colouring.name, len(colouring.levels), centres)


def _outliers(scene: Scene) -> str:
    points, excess = scene.points, outlier_excess(scene.points)
    beyond = [row for row in largest(excess, _NAMED_OUTLIERS) if excess[row] > 1]
    worst = [(points.names[row], points.t2[row], points.q[row]) for row in beyond]
    return pictures.limits_sentence(points.t2_limit, points.q_limit, float((excess[points.sampled] > 1).mean()), worst)
