"""Whether a table's samples are its columns."""

import re
from typing import Literal

import numpy as np

from pca_core.arrays import Array, dense, pick
from pca_server.tables.cells.dates import is_date
from pca_server.tables.cells.vocabulary import names_a_class, names_a_feature, names_a_month, names_an_axis
from pca_server.tables.columns import row_names
from pca_server.tables.shape.transposition import sample_columns
from pca_server.tables.survey.roles import Roles
from pca_server.tables.survey.suspects.blocks import typical_sizes
from pca_server.tables.survey.suspects.findings import JUDGED_COLUMNS, SamplesInColumns
from pca_server.tables.table import Table

_JUDGED_ROWS, _FEWEST_ROWS, _FEWEST_SAMPLES = 2000, 8, 3
# Samples are in one unit, so their typical sizes agree within a power of ten.
_ALIKE_DECADES = 1
# And they rise and fall together, unless most of their counts are zero.
_ALIKE_CORRELATION, _MANY_ZEROS = 0.5, 0.4
# With no name to go by: rows that differ this much (the sd of their size, in powers of ten), and so much more than
# anything else does, are different things measured.
_ROW_SPREAD_DECADES, _ROW_SHARE = 0.4, 0.95
_YEAR = re.compile(r"(19|20)\d\d")
# Ensembl, amplicons, Affymetrix, Illumina, FlyBase, TAIR, and taxonomic paths.
_FEATURE_IDS = r"^(ENS[A-Z]*[GT]\d{6}|(?i:z?otu|asv)[_ ]?\d|\d+_([asx]_)?at$|ILMN_\d|cg\d{8}|FBgn\d|AT\dG\d{5}|[kd]__)"

Evidence = Literal["format", "header", "labels", "sizes"]


def samples_in_columns(table: Table, roles: Roles) -> SamplesInColumns | None:
    columns = sample_columns(table, roles)
    if len(columns) < 2 or not (evidence := _evidence(table, roles, columns)):
        return None
    rows = [] if roles.label is None else row_names(table, table.survey.first_rows, roles.label)[:2].to_list()
    return SamplesInColumns(evidence, tuple(rows), pick(table.names, columns[:2]))


def _evidence(table: Table, roles: Roles, columns: Array) -> Evidence | None:
    if table.declared.samples_in_columns:
        return "format"
    is_wide = len(columns) > 10 * JUDGED_COLUMNS
    if table.n_rows < _FEWEST_ROWS or len(columns) < _FEWEST_SAMPLES or is_wide or table.survey.extent is None:
        return None
    judged = columns[:JUDGED_COLUMNS]
    values = dense(table.survey.sample.numbers[:_JUDGED_ROWS, table.slots(judged)]).astype(np.float64)
    if _has_feature_labels(table, roles) and _are_alike(values):
        return "labels"
    if _has_groups_in_header(table, columns) and table.n_rows > len(columns) and _are_alike(values, share=1):
        return "header"
    # Countries differ in size as genes do, but their columns are years.
    names = pick(table.names, judged) if table.has_names else ()
    are_periods = any(
        name[:1].isdigit() or is_date(name) or names_a_month(name) or _YEAR.search(name) for name in names
    )
    if len(columns) > _FEWEST_SAMPLES and not are_periods and _rows_differ_in_size(values):
        return "sizes"
    return None


def _has_feature_labels(table: Table, roles: Roles) -> bool:
    first = table.names[0]
    if names_a_feature(first) or (names_an_axis(first) and roles.label == 0):
        return True
    if roles.label is None:
        return False
    labels = row_names(table, table.survey.first_rows, roles.label)
    return names_a_feature(table.names[roles.label]) or bool(labels.str.contains(_FEATURE_IDS).all())


def _has_groups_in_header(table: Table, columns: Array) -> bool:
    """A row such as "Label, a, a, b, b", with a name of its own. Units and questions have none that says so."""
    for note in table.declared.header_notes:
        levels = {note[column] for column in columns.tolist() if column < len(note)}
        if 1 < len(levels) <= len(columns) / 2 and any(map(names_a_class, note[: columns[0]])):
            return True
    return False


def _are_alike(values: Array, share: float = 0.5) -> bool:
    """Whether this share of the columns could be samples of one kind."""
    sizes = typical_sizes(values.T)
    near = np.abs(sizes[:, None] - sizes) <= _ALIKE_DECADES
    alike = values[:, near[near.sum(axis=1).argmax()]]
    if alike.shape[1] < max(_FEWEST_SAMPLES, share * values.shape[1]):
        return False
    ranks = np.nan_to_num(alike).argsort(axis=0).argsort(axis=0)
    return bool((alike == 0).mean() > _MANY_ZEROS or np.median(np.corrcoef(ranks.T)) > _ALIKE_CORRELATION)


def _rows_differ_in_size(values: Array) -> bool:
    if not (values > 0).all(axis=1).mean() > 0.8:
        return False
    logs = np.log10(values[(values > 0).all(axis=1)])
    between = logs.mean(axis=1).var()
    return bool(between > _ROW_SPREAD_DECADES**2 and between > _ROW_SHARE * logs.var())
