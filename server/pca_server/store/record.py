"""A stored model: the fit, and what ties it to its table."""

from dataclasses import dataclass

from pca_core.arrays import Array
from pca_core.model import Model
from pca_server.tables.loading import Origin


@dataclass(frozen=True)
class Heading:
    """What a listing needs, readable without the arrays."""

    model_id: str
    name: str | None
    created: str
    # The allowed folders that it was made under.
    folders: tuple[str, ...]
    source: str
    n_rows: int
    n_columns: int
    n_components: int
    scale: str


@dataclass(frozen=True)
class Record:
    heading: Heading
    model: Model
    origin: Origin
    # Whether the columns' names came from the table.
    has_names: bool
    label_column: str | None
    weight_column: str | None
    # For new rows, with 1, 2, … components. NaN where unknown.
    q_limits: Array
