"""The catalogue of failures. Every message gives the cause and what to do about it."""

from typing import Literal

ErrorCode = Literal[
    "invalid_argument",
    "unreadable_table",
    "ambiguous_table",
    "path_not_allowed",
    "file_not_found",
    "file_exists",
    "no_numeric_columns",
    "no_variance",
    "too_few_rows",
    "non_finite",
    "missing_values",
    "out_of_range",
    "column_mismatch",
    "model_not_found",
    "model_corrupt",
    "source_changed",
    "too_large",
]


class PcaError(ValueError):
    def __init__(self, code: ErrorCode, message: str) -> None:
        # Both go to the base class, so that the error survives the trip back from a cluster's worker.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class OverBudgetError(PcaError):
    """Work that a larger memory budget would allow. Whoever set the budget knows how to raise it."""

    def __init__(self, message: str) -> None:
        super().__init__("too_large", message)
        self.args = (message,)
