"""`annotations`: a second table about the rows, joined on whichever of its columns names them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pca_core.arrays import Array, distinct
from pca_core.errors import PcaError
from pca_core.phrases import clip, quoted
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.tables.cells.addresses import masked
from pca_server.tables.cells.names import name_key
from pca_server.tables.cells.vocabulary import is_unnamed
from pca_server.tables.chunk import Chunk
from pca_server.tables.columns import column_cells, column_text, row_names
from pca_server.tables.plan import Join
from pca_server.tables.remarks import Joined
from pca_server.tables.shape.grouping import in_batches, places_in
from pca_server.tables.shape.rebuilding import with_columns_beside
from pca_server.tables.sheet import Role
from pca_server.tables.survey.roles import Roles, assign_roles
from pca_server.tables.table import Table

_NAMED, _KEY_SEARCH_COLUMNS = 8, 100
# What a pipeline leaves around a sample's name: a folder, and the endings of its file.
_AROUND_A_NAME = r"^.*[/\\]|([._-]?(aligned|sorted)\w*)?(\.(bam|sam|cram|cel|fastq|fq|gz|raw|mzml|d|txt|out|sorted))+$"


@dataclass(frozen=True)
class _Sheet:
    table: Table
    whole: Chunk
    roles: Roles

    def keys(self, column: int, is_lenient: bool) -> pl.Series:
        return _keys(column_text(self.table, self.whole, column), is_lenient)


def annotated(table: Table, annotations: Table, label: int | None, known: Join | None) -> Table:
    if len(annotations.names) > limits.ANNOTATION_COLUMNS:
        raise PcaError(
            "too_large",
            f"annotations has {len(annotations.names):,} columns; the limit is {limits.ANNOTATION_COLUMNS:,}.",
        )
    sheet = _Sheet(annotations, annotations.whole("annotations", "Give a smaller file"), assign_roles(annotations))
    join = known or _find_join(table, label, sheet)
    keys = sheet.keys(join.key, join.is_lenient)
    if (named := keys.drop_nulls()).n_unique() < len(named):
        repeated = named.filter(named.is_duplicated())
        raise PcaError(
            "ambiguous_table",
            f"In annotations, '{clip(masked(repeated[0]))}' stands more than once in "
            f"'{clip(annotations.names[join.key])}', so its row would have two sets of values. Keep one row for each.",
        )
    places = _places(table, join, keys)
    columns, roles = _columns(sheet, join.key)

    def lookup(positions: Array) -> pl.Series:
        return pl.Series(places[positions]).replace(-1, None)

    joined = with_columns_beside(table, columns, lookup, roles)
    unmatched = np.flatnonzero(places < 0)
    names = row_names(table, table.take(unmatched[:_NAMED]), label).to_list() if len(unmatched) else []
    unused = len(keys) - len(distinct(places[places >= 0]))
    added = tuple(joined.names[len(table.names) :])
    remark = Joined(
        annotations.names[join.key], added, table.n_rows - len(unmatched), len(unmatched), tuple(names), unused
    )
    return replace(
        joined,
        declared=replace(joined.declared, label=label),
        plan=replace(table.plan, join=join),
        remarks=(*table.remarks, remark),
    )


def _keys(names: pl.Series, is_lenient: bool) -> pl.Series:
    """Leniently, a name also survives R, which turns 1-a into X1.a."""
    if not is_lenient:
        return names.alias("key")
    bare = names.alias("key").str.to_lowercase().str.replace_all(_AROUND_A_NAME, "")
    return bare.str.replace_all(r"[\W_]", ".").str.replace(r"^x?0*(\d)", "$1")


def _find_join(table: Table, label: int | None, sheet: _Sheet) -> Join:
    """By the rows' names. Failing that, by a column that both tables have, such as each row's site."""
    theirs = range(min(len(sheet.table.names), _KEY_SEARCH_COLUMNS))
    roles = assign_roles(table)
    shared = [(table.index.find(sheet.table.names[key]), key) for key in theirs if not is_unnamed(_heading(sheet, key))]
    shared = [(own, key) for own, key in shared if own is not None and own != label]
    # Two tables may each count their own rows.
    by_name = [[(own, key)] for own, key in shared if own in roles.others or key == sheet.roles.label]
    by_label = [[(label, key) for key in theirs]]
    for pairs in by_name + by_label if label is None else by_label + by_name:
        if join := _best_join(table, sheet, pairs):
            return join
    examples = row_names(table, table.survey.first_rows, label).head(3).to_list()
    raise PcaError(
        "column_mismatch",
        f"No column of annotations ({quoted(sheet.table.names, 8)}) holds the rows' names, such as {quoted(examples)}. "
        "If the samples are the table's columns, add transpose; if another column names them, label_column.",
    )


def _best_join(table: Table, sheet: _Sheet, pairs: list[tuple[int | None, int]]) -> Join | None:
    own, scores = pairs[0][0], {}
    names = row_names(table, table.survey.sample, own) if own is None else column_text(table, table.survey.sample, own)
    for is_lenient in False, True:
        wanted = _keys(names, is_lenient).drop_nulls().unique()
        if len(wanted) < names.drop_nulls().n_unique():
            continue
        for _, key in pairs:
            theirs = sheet.keys(key, is_lenient)
            # This way round, only the sample's names are indexed.
            matches = theirs.filter(theirs.is_in(wanted.implode())).n_unique()
            if _may_be_the_key(table, sheet, own, key, matches, len(wanted)):
                is_namesake = own is not None and name_key(table.names[own]) == name_key(sheet.table.names[key])
                scores[key, is_lenient] = is_namesake, matches, not is_lenient, not is_unnamed(_heading(sheet, key))
        # Leniency is slow, and cannot better a namesake that holds every name.
        if any(is_namesake and matches == len(wanted) for is_namesake, matches, *_ in scores.values()):
            break
    if not scores:
        return None
    (key, is_lenient), *rivals = [choice for choice, score in scores.items() if score == max(scores.values())]
    for rival, _ in rivals:
        if not sheet.keys(rival, is_lenient).equals(sheet.keys(key, is_lenient)):
            raise PcaError(
                "ambiguous_table",
                f"In annotations, both {quoted([sheet.table.names[key], sheet.table.names[rival]])} hold the rows' "
                "names, in different orders. Give the right one the name that the table uses, or remove the other.",
            )
    return Join(sheet.table.plan.file, own, key, is_lenient)


def _may_be_the_key(table: Table, sheet: _Sheet, own: int | None, key: int, matches: int, n_names: int) -> bool:
    """Small numbers match by chance: an age, a score, or an index that counts from 0 and so is one row off."""
    if own is None:
        keys = sheet.keys(key, False)
        return matches == n_names and keys.n_unique() == len(keys) and "0" not in keys
    if (
        sheet.table.is_text[key]
        or key in sheet.roles.having("identifier", "address")
        or table.names[own] == sheet.table.names[key]
    ):
        return matches > 0
    return matches > n_names / 2


def _heading(sheet: _Sheet, column: int) -> str:
    return sheet.table.header[column] if sheet.table.header else ""


def _places(table: Table, join: Join, keys: pl.Series) -> Array:
    """For each row of the table, its row in the annotations, or −1."""
    claim(16 * table.n_rows, "Joining annotations")
    column, theirs = join.own_key, keys.to_frame()

    def own_keys(chunk: Chunk) -> pl.DataFrame:
        names = row_names(table, chunk, None) if column is None else column_text(table, chunk, column)
        return _keys(names, join.is_lenient).to_frame()

    batches = in_batches(map(own_keys, table.chunks()), lambda: len(keys))
    return np.concatenate([places_in(theirs, batch).cast(pl.Int32).fill_null(-1).to_numpy() for batch in batches])


def _columns(sheet: _Sheet, key: int) -> tuple[dict[str, pl.Series], dict[str, Role]]:
    """Text gets its role from the rows that it is joined to."""
    columns, roles = {}, dict[str, Role]()
    for column, name in enumerate(sheet.table.names):
        role = sheet.roles.others.get(column)
        if (
            column == key
            or role in ("empty", "unreadable")
            or (role == "identifier" and is_unnamed(_heading(sheet, column)))
        ):
            continue
        if role is None:
            columns[name], roles[name] = (
                column_cells(sheet.table, sheet.whole, column).cast(pl.Float64),
                "supplementary",
            )
        else:
            columns[name] = column_text(sheet.table, sheet.whole, column)
        if role == "address" or sheet.table.declared.roles.get(column) == "category":
            roles[name] = role or "category"
    return columns, roles
