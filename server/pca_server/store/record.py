"""A stored model: the fit, its verdict, and what ties it to its table."""

from dataclasses import dataclass

from pca_core.inference.baseline import Baseline
from pca_core.inference.verdict import Verdict
from pca_core.model import Model
from pca_server import VERSION
from pca_server.store.schema import Heading
from pca_server.tables.origin import Origin
from pca_server.wording.worded import Worded


@dataclass(frozen=True)
class Record:
    heading: Heading
    model: Model
    # None in a model from format 1 that has not been judged yet.
    verdict: Verdict | None
    warnings: tuple[Worded, ...]
    origin: Origin
    # Whether the columns' names came from the table.
    has_names: bool
    label_column: str | None
    weight_column: str | None
    baseline: Baseline
    made_by: str = VERSION
    # On the rows that make an axis, one note to an axis, whether or not they are worth a warning.
    axis_notes: tuple[Worded, ...] = ()
