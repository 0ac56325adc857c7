"""Where a table came from: enough to read it again, and to know whether it has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pca_core.arrays import Array
from pca_schemas.table import Reading
from pca_server.files.fingerprints import Fingerprint
from pca_server.files.versions import Version
from pca_server.tables.plan import ReadingPlan, Shaping


@dataclass(frozen=True)
class Origin:
    read: Reading
    shaping: Shaping = Shaping()
    path: str | None = None
    files: tuple[Fingerprint, ...] = ()
    text: str | None = None
    data: Array | None = None
    column_names: Sequence[str] | None = None
    row_names: Sequence[str] | None = None
    annotations: "Origin | None" = None
    # How it was read for a stored model. Without one, reading makes its guesses.
    plan: ReadingPlan | None = None
    # The files as this call found them. Not stored.
    versions: tuple[Version, ...] = ()

    @property
    def description(self) -> str:
        return self.path or ("pasted text" if self.text is not None else "inline data")

    def before_differencing(self) -> "Origin":
        """Rows are chosen afterwards: if a crash were left out first, its fall would land on the day after."""
        every_row = replace(self.shaping, rows=None, exclude_rows=(), differencing=None)
        return replace(self, shaping=every_row, plan=self.plan and replace(self.plan, label=None))

    @property
    def all_files(self) -> tuple[Fingerprint, ...]:
        return self.files + (self.annotations.files if self.annotations else ())
