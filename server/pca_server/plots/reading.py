"""The text that goes with a figure."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import distinct, largest
from pca_server.plots.charts.levels import levels
from pca_server.plots.charts.supplementary import supplementary_rows
from pca_server.plots.figures import Figure
from pca_server.plots.gather.points import Colouring
from pca_server.plots.gather.scene import Scene
from pca_server.wording import pictures
from pca_server.wording.axes import axis_description
from pca_server.wording.describe import rotated_sentences
from pca_server.wording.outliers import outlier_sentence
from pca_server.wording.telling_rows import making_sentences
from pca_server.wording.verdict import verdict_sentence

_NAMED_GROUPS, _NAMED_OUTLIERS, _NAMED_ENDS = 12, 5, 3
# Of few rows, the second highest can lie at the centre. To be named it must come this share of the way to the first.
_TOWARDS_THE_END = 0.1


def reading(figure: Figure, plane: Sequence[int], colouring: Colouring | None, titles: Sequence[str]) -> str:
    """`titles` are those of its panels."""
    scene, kind, model = figure.scene, figure.kind, figure.scene.model
    sentences = [pictures.title(model, kind, plane, scene.axes.rotation, titles, figure.shows_time)]
    if kind in ("overview", "scree"):
        sentences.append(pictures.scree_sentence(model))
        sentences += [pictures.advice_sentence(scene.advice.retention, scene.advice.fractions)] if scene.advice else []
    if scene.control:
        sentences += scene.control.sentences
    elif kind == "outliers":
        sentences += [*_outliers(scene), *scene.cautions(()), scene.sample_note()]
    elif kind == "scree":
        sentences.append(verdict_sentence(model, scene.verdict))
    else:
        sentences += axis_sentences(scene, plane)
        sentences += [] if scene.axes.rotation else making_sentences(scene.record.axis_notes, plane)
        sentences += _ends(scene, plane) if figure.shows_dots or figure.shows_time else []
        sentences += [_colours(scene, plane, colouring), colouring.note] if colouring else []
        sentences += supplementary_rows(scene, plane).notes if figure.shows_dots and len(plane) == 2 else []
        shows_levels = model.columns.has_shares and len(plane) == 2 and kind in ("overview", "circle", "biplot")
        sentences += levels(scene, plane, kind == "biplot").notes if shows_levels else []
        sentences += [scene.sample_note()] if figure.shows_dots else []
    return " ".join(filter(None, sentences))


def axis_sentences(scene: Scene, numbers: Sequence[int]) -> list[str]:
    """What these axes are made of, and how far they would hold."""
    model = scene.model
    if rotation := scene.axes.rotation:
        described = rotated_sentences(model, rotation, scene.ordering, max(numbers))
        return [*(described[number - 1] for number in numbers), *scene.cautions(numbers)]
    described = [axis_description(model, number, scene.ordering) for number in numbers]
    return [*described, verdict_sentence(model, scene.verdict, numbers)]


def _ends(scene: Scene, plane: Sequence[int]) -> list[str]:
    census, most = scene.census, min(_NAMED_ENDS, scene.model.n_rows // 2)
    ends, slots = (census.highest, census.lowest), scene.slots(plane)
    positions = np.array([end.positions[:most, slots].T for end in ends])
    reaches = np.array([end.values[:most, slots].T for end in ends])
    names = np.array(scene.analysis.names_at(positions.ravel()), object).reshape(positions.shape)
    is_far = reaches >= _TOWARDS_THE_END * reaches[..., :1]
    return [
        pictures.ends_sentence(scene.axes.name(number), *(names[end, at][is_far[end, at]].tolist() for end in (0, 1)))
        for at, number in enumerate(plane)
    ]


def _colours(scene: Scene, plane: Sequence[int], colouring: Colouring) -> str:
    slots, groups = scene.slots(plane), colouring.groups
    if colouring.dates is not None:
        return pictures.dates_sentence(colouring.name)
    if groups is None:
        assert colouring.correlations is not None
        if len(distinct(colouring.values[np.isfinite(colouring.values)])) < 2:
            return pictures.constant_colour_sentence(colouring.name)
        correlations = zip(map(scene.axes.name, plane), colouring.correlations[slots], strict=True)
        return pictures.gradient_sentence(colouring.name, dict(correlations))
    if len(groups.names) < 2:
        return pictures.constant_colour_sentence(colouring.name)
    centres = groups.centres[:, slots]
    named = np.arange(len(centres))
    if len(named) > _NAMED_GROUPS:
        named = largest(np.linalg.norm(centres, axis=1) * np.sqrt(groups.counts), _NAMED_GROUPS)
    listed = [(groups.names[group], centres[group].tolist(), int(groups.counts[group])) for group in named]
    return pictures.groups_sentence(colouring.name, len(groups.names), listed)


def _outliers(scene: Scene) -> list[str]:
    watch = scene.watch
    worst = watch.worst(scene.ordering)[:_NAMED_OUTLIERS]
    names = scene.analysis.names_at([row.position for row in worst])
    return [
        pictures.limits_sentence(watch),
        outlier_sentence(scene.model, watch, worst, names),
        pictures.worst_sentence(names, worst),
    ]
