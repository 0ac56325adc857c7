"""What a figure or a page says of its data, its method and its result."""

from typing import Any

import numpy as np

from pca_core.arrays import pick
from pca_core.interpretation.scales import sorted_pattern
from pca_core.interpretation.variables import telling_order
from pca_server.plots.drawing.marks import full_names
from pca_server.plots.gather.scene import Scene
from pca_server.plots.reading import axis_sentences
from pca_server.wording import captions
from pca_server.wording.fit import leading_fractions
from pca_server.wording.phrases import percent
from pca_server.wording.pictures import advice_sentence
from pca_server.wording.worded import headline_of

_DESCRIBED_AXES, _LISTED_COLUMNS = 3, 100


def caption(scene: Scene) -> tuple[str, str]:
    """A heading, and a line on the method."""
    record, rotation = scene.record, scene.axes.rotation.method if scene.axes.rotation else None
    method = captions.method_sentence(scene.model, record.origin, record.weight_column, rotation)
    heading = captions.heading(scene.model, record.origin, record.heading.name)
    if scene.control is None:
        return heading, method
    return (
        f"Control chart of {scene.control.subject}",
        f"Against a model of {captions.source_name(record.origin)}: {method}",
    )


def about(scene: Scene, shows_scree: bool) -> dict[str, Any]:
    heading, method = caption(scene)
    described = scene.numbers if scene.axes.rotation else scene.numbers[:_DESCRIBED_AXES]
    summary = [f"{leading_fractions(scene.model)}.", *axis_sentences(scene, described)]
    if shows_scree and scene.advice:
        summary.append(advice_sentence(scene.advice.retention, scene.advice.fractions))
    # The verdict has its own table.
    cautions = [headline_of([each]) for each in scene.record.warnings if each.code not in ("spectral_gap", "few_rows")]
    return {
        "heading": heading,
        "method": method,
        "summary": " ".join(filter(None, scene.control.sentences if scene.control else summary)),
        "cautions": list(filter(None, cautions)),
        "verdict": _verdict_rows(scene),
        "loadings": _loadings_table(scene),
    }


def _verdict_rows(scene: Scene) -> list[list[str]]:
    return [
        [
            f"PC{axis.component}",
            percent(scene.model.fractions[axis.component - 1]),
            axis.status,
            captions.status_meaning(axis.status, [other for other in axis.group if other != axis.component]),
        ]
        for axis in scene.verdict
    ]


def _loadings_table(scene: Scene) -> dict[str, Any]:
    columns, rotation = scene.model.columns, scene.axes.rotation
    loadings = scene.axes.loadings[np.array(scene.numbers) - 1]
    listed, note = sorted_pattern(rotation, columns) if rotation else np.arange(len(columns)), ""
    if len(listed) > _LISTED_COLUMNS:
        listed = listed[np.isin(listed, telling_order(loadings, scene.ordering)[:_LISTED_COLUMNS])]
        note = f" Of {len(columns):,} columns, these are the {len(listed)} that weigh most."
    return {
        "note": f"How strongly each column goes with each axis. Bold: at least half of the axis's largest.{note}",
        "axes": list(map(scene.axes.name, scene.numbers)),
        "names": full_names(pick(columns.names, listed)),
        "values": list(loadings[:, listed]),
    }
