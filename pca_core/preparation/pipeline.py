"""From the table as given to complete, preprocessed rows: select, take logarithms, fill, normalise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import dense
from pca_core.errors import PcaError
from pca_core.lazy import lazy
from pca_core.notices import Notice
from pca_core.options import Options, Preprocess
from pca_core.phrases import byte_size, count_of, percent, quoted
from pca_core.preparation.imputation import impute
from pca_core.preparation.missing import Cleaning, by_frequency, plan_cleaning
from pca_core.preparation.preprocess import KEEPS_ZEROS, normalise_rows, transform_cells
from pca_core.runtime.rows import Block, HeldRows, Rows
from pca_core.runtime.supervision import claim, memory_limit

# Beyond this, making a sparse table dense is refused even where there is no budget.
_LARGEST_DENSIFIED = 2**31
# Imputing takes several copies of the rows, which must fit in the budget beside the reading.
_HELD_SHARE = 1 / 8


@dataclass(frozen=True)
class Pipeline:
    cleaning: Cleaning
    preprocess: Preprocess
    # Of every column of the table as given.
    column_names: Sequence[str]

    @lazy
    def names(self) -> Sequence[str]:
        """Of the columns that are read."""
        columns = self.cleaning.columns
        everything = len(columns) == self.cleaning.width
        return self.column_names if everything else [self.column_names[column] for column in columns]

    def apply(self, block: Block) -> Block:
        block = transform_cells(self.cleaning.select(block), self.preprocess, self.names)
        return normalise_rows(self.cleaning.fill(block), self.preprocess) if len(block) else block

    def over(self, rows: Rows) -> Rows:
        cleaning, shape = self.cleaning, rows.shape
        filled = len(cleaning.filled_cells) > 0
        changes_values = filled or self.preprocess != "none"
        same_shape = (cleaning.n_rows, len(cleaning.columns)) == (shape.n_rows, shape.n_columns)
        if same_shape and not changes_values and cleaning.mean_weight == 1:
            return rows
        stays_sparse = self.preprocess in KEEPS_ZEROS and not filled
        if shape.density is not None and not stays_sparse:
            _refuse_densifying(rows, "Imputing" if filled else f"preprocess='{self.preprocess}'")
        key = (
            self.preprocess,
            cleaning.n_rows,
            cleaning.columns.tobytes(),
            hash(cleaning.filled_values.tobytes()),
        )

        def prepared() -> Rows:
            mapped = rows.map(
                self.apply,
                n_rows=cleaning.n_rows,
                n_columns=len(cleaning.columns),
                density=shape.density if stays_sparse else None,
                single_precision=shape.single_precision and not changes_values,
            )
            return HeldRows([mapped.whole()]) if _few_are_left(rows, cleaning) else mapped

        return rows.remember((*key, cleaning.mean_weight), prepared)


def untouched(rows: Rows, options: Options, names: Sequence[str]) -> Pipeline:
    """The pipeline of a table that has neither missing cells nor weights."""
    shape = rows.shape
    return Pipeline(Cleaning(np.arange(shape.n_columns), shape.n_columns, shape.n_rows), options.preprocess, names)


def cleaned(rows: Rows, options: Options, names: Sequence[str]) -> tuple[Pipeline, list[Notice]]:
    cleaning, to_impute, notices = plan_cleaning(rows, options.missing, names)
    pipeline = Pipeline(cleaning, options.preprocess, names)
    if not to_impute:
        return pipeline, notices
    if rows.shape.streamed and not _few_are_left(rows, cleaning):
        raise PcaError(
            "too_large",
            "Imputing needs the whole table in memory, and this one is streamed. Use missing='drop', exclude "
            "the emptiest columns, or start the server with a larger --memory.",
        )
    if rows.shape.density is not None:
        _refuse_densifying(rows, "Imputing")
    claim(28 * cleaning.n_rows * len(cleaning.columns), "Imputing", "Use missing='drop'")
    selected = rows.map(cleaning.select, n_rows=cleaning.n_rows, n_columns=len(cleaning.columns))
    block = transform_cells(selected.whole(), options.preprocess, pipeline.names)
    table = np.asarray(dense(block.values), np.float64)
    result = impute(table, block.row_weights(), options.max_iterations)
    in_rows, in_columns = np.nonzero(np.isnan(table))
    cells = block.row_positions()[in_rows] * table.shape[1] + in_columns
    pipeline = replace(pipeline, cleaning=replace(cleaning, filled_cells=cells, filled_values=result.values))

    where = by_frequency(np.bincount(in_columns), pipeline.names)
    method = (
        f"by regularised PCA of rank {result.rank}, which "
        f"{'converged in' if result.converged else 'stopped after'} {count_of(result.steps, 'iteration')}"
        if result.rank
        else "with column means, since other columns do not predict them (rank 0, converged at once)"
    )
    message = (
        f"Imputed {count_of(len(cells), 'cell')} ({percent(len(cells) / table.size)}) in {quoted(where)} {method}."
    )
    lowest, highest = np.nanmin(table, axis=0)[in_columns], np.nanmax(table, axis=0)[in_columns]
    if (outside := (result.values < lowest) | (result.values > highest)).any():
        message += (
            f" {int(outside.sum()):,} of them fell outside their column's observed range, in "
            f"{quoted(by_frequency(np.bincount(in_columns[outside]), pipeline.names), 3)}."
        )
    notices.insert(0, Notice("missing_values", "warning", message, columns=where, fix={"missing": "drop"}))
    if not result.converged:
        message = f"The imputation had not settled after {count_of(result.steps, 'iteration')}: fills are approximate."
        notices.append(Notice("not_converged", "warning", message, fix={"max_iterations": 10 * result.steps}))
    return pipeline, notices


def held(rows: Rows) -> Rows:
    """Rows that many passes will read, with their steps applied once where memory allows."""
    if isinstance(rows, HeldRows) or rows.shape.streamed or 16 * rows.shape.stored_cells > memory_limit():
        return rows
    return HeldRows([rows.whole()])


def _few_are_left(rows: Rows, cleaning: Cleaning) -> bool:
    """Of a streamed table. They are then held, and treated just as if they had been given alone."""
    size = 8 * cleaning.n_rows * len(cleaning.columns)
    return rows.shape.streamed and cleaning.left_out_rows > 0 and size < _HELD_SHARE * memory_limit()


def _refuse_densifying(rows: Rows, step: str) -> None:
    size = 8 * rows.shape.n_rows * rows.shape.n_columns
    if size > min(_LARGEST_DENSIFIED, memory_limit() / 2):
        raise PcaError(
            "too_large",
            f"{step} would turn this sparse table into {byte_size(size)} of dense numbers. "
            "preprocess='log1p', preprocess='l2' and missing='drop' keep it sparse.",
        )
