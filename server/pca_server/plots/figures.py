"""Each kind of figure: its chart, and the text that says what it shows."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import largest
from pca_core.checks.gaps import tied_groups
from pca_core.phrases import clip, component_names, count_of, listing, percent, quoted, tie_phrase
from pca_schemas.plot import PlotKind
from pca_server.plots.rows import outlier_excess, outliers_chart, scores_chart
from pca_server.plots.scene import Colouring, Scene
from pca_server.plots.scree import scree_chart
from pca_server.plots.style import CONFIG, Spec, side_by_side
from pca_server.plots.variables import circle_chart, loadings_chart
from pca_server.reports.sentences import axis_sentence, fractions_phrase, kept_share

_WIDTH, _PANEL = 540, 340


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
            body = circle_chart(scene, components, 480)
        case "loadings":
            body = loadings_chart(scene, components, _WIDTH)
        case "outliers":
            body = outliers_chart(scene, colouring, _WIDTH)
        case "overview":
            body = side_by_side([scree_chart(scene, _PANEL, _PANEL), circle_chart(scene, components, _PANEL)], 2)
            if scene.model.has_rows:
                scores = scores_chart(scene, components, colouring, 2 * _PANEL + 85 - 110 * bool(colouring), height=400)
                body = side_by_side([body, scores], 1)
    return {**body, "config": CONFIG}


def reading(scene: Scene, kind: PlotKind, components: Sequence[int], colouring: Colouring | None) -> str:
    """For hosts that drop images, and assistants that should not guess from pixels."""
    model, plane = scene.model, component_names(components)
    title = {
        "overview": f"Overview: scree plot, correlation circle{' and scores' * scene.model.has_rows} on {plane}.",
        "scree": "Scree plot.",
        "scores": f"Scores on {plane}.",
        "circle": f"Correlation circle on {plane}.",
        "biplot": f"Biplot on {plane}.",
        "loadings": f"Loadings of {plane}.",
        "outliers": f"T² against Q with {count_of(model.n_components, 'component')}.",
    }[kind]
    sentences = [title]
    if kind in ("overview", "scree"):
        kept = kept_share(model)
        sentences.append(
            f"{fractions_phrase(model, 5)} of the total variance; the {model.n_components:,} kept explain {kept}."
        )
        sentences += [f"{tie_phrase(group)}." for group in tied_groups(model.ties)[:3] if kind == "scree"]
    if kind not in ("scree", "outliers"):
        sentences += [axis_sentence(model, j, scene.ordering, scene.real_components) for j in components]
    if kind == "outliers":
        sentences += [*_outliers(scene), *scene.sample_note()]
    elif shows_rows(scene, kind):
        sentences += [
            *_ends(scene, components),
            *_colours(scene, components, colouring),
            *scene.sample_note(),
        ]
    return " ".join([*sentences, *scene.cautions(() if kind in ("scree", "outliers") else components)])


def _ends(scene: Scene, components: Sequence[int]) -> list[str]:
    points, most = scene.points, min(3, len(scene.points.names) // 2)
    ends = [
        [quoted([points.names[row] for row in largest(sign * points.scores[:, j - 1], most)]) for sign in (1, -1)]
        for j in components
    ]
    return [
        f"On PC{j}, the highest rows are {high}; the lowest {low}."
        for j, (high, low) in zip(components, ends, strict=True)
    ]


def _colours(scene: Scene, components: Sequence[int], colouring: Colouring | None) -> list[str]:
    if colouring is None:
        return []
    points, start = scene.points, f"Coloured by '{clip(colouring.name)}'"
    known = points.sampled & (np.isfinite(colouring.values) if colouring.levels is None else colouring.values >= 0)
    values, scores = colouring.values[known], points.scores[known][:, np.array(components) - 1]
    if len(np.unique(values)) < 2:
        return [f"{start}, which does not vary."]
    if colouring.levels is None:
        found = np.nan_to_num(np.corrcoef(values, scores.T)[0, 1:])
        return [
            f"{start}, whose correlation is "
            f"{listing([f'{r:.2f} with PC{j}' for j, r in zip(components, found, strict=True)])}."
        ]
    levels = [level for level in largest(np.bincount(values), 6) if (values == level).any()]
    weights = points.weights[known]
    means = {level: np.average(scores[values == level], 0, weights[values == level]) for level in levels}
    centres = [
        f"'{clip(colouring.levels[level], 40)}' ({', '.join(f'{v:.3g}' for v in mean)})"
        for level, mean in means.items()
    ]
    return [
        f"{start} ({count_of(len(colouring.levels), 'group')}), with centres at {listing(centres, 6)}. pca_describe "
        "tests whether they differ."
    ]


def _outliers(scene: Scene) -> list[str]:
    points, excess = scene.points, outlier_excess(scene.points)
    limits = [f"{name} {limit:.4g}" for name, limit in (("T²", points.t2_limit), ("Q", points.q_limit)) if limit]
    if not limits:
        return ["There are too few rows to set limits."]
    worst = [
        f"'{clip(points.names[row], 40)}' (T² {points.t2[row]:.3g}, Q {points.q[row]:.3g})"
        for row in largest(excess, 5)
        if excess[row] > 1
    ]
    beyond = (
        f"{percent(float((excess[points.sampled] > 1).mean()))} of the rows are beyond one, where chance gives 5% "
        "for each."
    )
    return [
        f"The 95% limits are {listing(limits)}.",
        *([beyond, f"The worst: {listing(worst)}."] if worst else ["No row is beyond them."]),
    ]
