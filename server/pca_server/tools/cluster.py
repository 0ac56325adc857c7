"""pca_cluster: which rows go together."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array, largest, squared_row_norms
from pca_core.clustering.kmeans import nearest_centres
from pca_core.clustering.partition import Partition
from pca_core.errors import PcaError
from pca_core.interpretation.poles import poles
from pca_core.phrases import clip
from pca_schemas.cluster import Cluster, ClusterArguments, ClusterResult
from pca_server.analysis import Analysis, Projected, check_components, levels_of
from pca_server.outputs import Destination, find_destination
from pca_server.reports.cluster_marks import cluster_marks
from pca_server.reports.clustering import Clustering
from pca_server.reports.common import WARNING_PARTS, shown, warning_reports
from pca_server.reports.trimming import Part, trimmed
from pca_server.store.record import Record
from pca_server.tables.columns import label_heading
from pca_server.tables.copying import copied_columns
from pca_server.tables.writing import TABLE_SUFFIXES, Output, write_table
from pca_server.tools.tool import Tool
from pca_server.wording import omitted
from pca_server.wording.cluster import cluster_summary
from pca_server.wording.warnings import ABOUT_THE_AXES, repeated
from pca_server.workspace import Workspace

# Up to this many rows, the reply lists them all.
_ALL_LISTED, _TYPICAL_ROWS, _SUPPLEMENTARY_ROWS = 100, 5, 20
# Of what lies between the clusters.
_MOSTLY = 0.8


def run(arguments: ClusterArguments, workspace: Workspace) -> ClusterResult:
    record = workspace.store.load(arguments.model_id)
    model = record.model
    if arguments.components and arguments.n_components:
        raise PcaError("invalid_argument", "Give n_components or components, not both.")
    check_components(model, arguments.components or [arguments.n_components or 1])
    numbers = arguments.components or list(range(1, (arguments.n_components or model.n_components) + 1))
    suffixes = [suffix for suffix in TABLE_SUFFIXES if suffix != ".npy"]
    destination = find_destination(workspace, arguments.output_path, arguments.overwrite, suffixes)
    analysis, components = Analysis.of(record, workspace), np.array(numbers) - 1
    clustering = Clustering.of(analysis, numbers, arguments.n_clusters)
    found, scores, positions = clustering.found, clustering.scores, clustering.positions
    sizes, marks = np.bincount(found.labels), cluster_marks(analysis, clustering)
    typical, aside = _typical_rows(analysis, found, scores, positions), _supplementary_rows(analysis, found, components)
    clusters = [
        Cluster(
            cluster=label + 1,
            size=size,
            centre=found.centres[label].tolist(),
            marks=marks[label],
            typical_rows=shown(typical[label]),
            supplementary_rows=shown(aside[label]) or None,
        )
        for label, size in enumerate(sizes.tolist())
    ]
    if destination:
        _save(destination, arguments.keep_columns, record, analysis, clustering)

    warnings = repeated(record.warnings, ABOUT_THE_AXES)
    saved = clip(str(destination.path), 1000) if destination else None
    result = ClusterResult(
        model_id=arguments.model_id,
        summary=cluster_summary(
            found,
            numbers,
            clusters,
            _differ_by_size(analysis, found, numbers),
            warnings,
            saved,
        ),
        warnings=warning_reports(warnings),
        omitted=[],
        n_clusters=len(clusters),
        distinct=found.distinct,
        components=numbers,
        between_ratio=found.between_share,
        clusters=clusters,
        output_path=saved,
    )
    return trimmed(
        result,
        [
            *WARNING_PARTS,
            Part(("clusters.centre",), 0, least=3),
            Part(("clusters.typical_rows", "clusters.supplementary_rows"), 1, omitted.CLUSTER_ROWS, least=2),
            Part(("clusters.marks",), 2, least=2),
            Part(("clusters",), 3, omitted.CLUSTERS, least=2),
        ],
    )


def _typical_rows(analysis: Analysis, found: Partition, scores: Array, positions: Array) -> list[list[str]]:
    closeness = -squared_row_norms(scores - found.centres[found.labels])
    most = len(scores) if len(scores) <= _ALL_LISTED else _TYPICAL_ROWS
    members = (np.flatnonzero(found.labels == label) for label in range(len(found.centres)))
    picks = [own[largest(closeness[own], most)] for own in members]
    names = iter(analysis.names_at(positions[np.concatenate(picks)]))
    return [[next(names) for _ in own] for own in picks]


def _supplementary_rows(analysis: Analysis, found: Partition, components: Array) -> list[list[str]]:
    if (aside := analysis.supplementary_rows) is None:
        return [[] for _ in found.centres]
    labels, names = nearest_centres(aside.rows.scores[:, components], found.centres), analysis.names_in(aside.cells)
    return [names.filter(labels == label).head(_SUPPLEMENTARY_ROWS).to_list() for label in range(len(found.centres))]


def _differ_by_size(analysis: Analysis, found: Partition, numbers: Sequence[int]) -> bool:
    model = analysis.model
    if numbers[0] != 1 or model.options.preprocess != "none" or analysis.rows.sample(_ALL_LISTED).values.min() < 0:
        return False
    if len(numbers) < 2 or poles(model.loadings[0], model.columns, None).shape != "level":
        return False
    between = np.bincount(found.labels) @ np.square(found.centres / np.abs(found.centres).max())
    return bool(between[0] > _MOSTLY * between.sum())


def _save(
    destination: Destination, kept: Sequence[str], record: Record, analysis: Analysis, clustering: Clustering
) -> None:
    label = analysis.selection.label
    copied = copied_columns(analysis.table, analysis.roles, kept, label, levels_of(record, destination.workspace))

    def block(part: Projected) -> tuple[list[pl.Series], Array]:
        return [analysis.names_in(part.cells), *copied.cells(part.cells)], clustering.labels_of(part)[:, None].astype(
            float
        )

    leading = [label_heading(analysis.table, label), *copied.names]
    output = Output(leading, ["cluster"], analysis.model.n_rows, analysis.map_fitted(block), whole_numbers=["cluster"])
    with destination.writing() as path:
        write_table(output, path, destination.suffix)


TOOL = Tool(
    "pca_cluster",
    "Cluster the rows",
    "Which rows go together (segments, classes, types): Ward's method and k-means on a model's scores. Chooses the "
    "number, says whether the groups are distinct or only cuts through one cloud, and describes each by the original "
    "columns, with typical rows. To follow them into another year, do not cluster that too: pca_compare matches the "
    "clusters and names any row that changed.",
    ClusterArguments,
    ClusterResult,
    run,
)
