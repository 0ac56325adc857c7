"""The stated limits on input. Each is checked before the allocation that it guards."""

from pca_core.errors import PcaError

INLINE_CELLS = 2_000_000
COLUMNS = 1_000_000
LINE_BYTES = 64 * 2**20
UNPACKED_WORKBOOK_BYTES = 2 * 2**30
# An Arrow record batch cannot be read in part, so one of this size is taken even under a smaller budget.
RECORD_BATCH_BYTES = 2**30
# Room for the most inline cells at full precision.
REQUEST_BYTES = 64 * 2**20
# Each takes a pass over all the names.
WILDCARDS = 200
ANNOTATION_COLUMNS = 2000
# Polars takes a time that grows with the cube of a condition's operators. The values in a list are not counted.
CONDITION_OPERATORS = 200


def check_inline_cells(count: int) -> None:
    if count > INLINE_CELLS:
        raise PcaError(
            "too_large",
            f"The inline table has {count:,} cells; the limit is {INLINE_CELLS:,}. Save it as a file and give `path`.",
        )


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise PcaError(
            "too_large", f"The table has {count:,} columns; the limit is {COLUMNS:,}. Keep fewer in the file."
        )


def check_patterns(count: int, argument: str) -> None:
    if count > WILDCARDS:
        raise PcaError(
            "too_large", f"{argument} has {count:,} wildcards or ranges; the limit is {WILDCARDS}. Use wider ones."
        )
