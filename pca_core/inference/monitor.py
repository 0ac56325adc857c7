"""New rows taken together: whether they have drifted, and when they first left the limits."""

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.findings import Finding
from pca_core.inference.alarms import first_alarm
from pca_core.inference.baseline import Baseline
from pca_core.inference.outliers import OutlierWatch
from pca_core.inference.shift import Batch, shift_findings
from pca_core.projection import Projection


class Monitor:
    """It is shown every row, in the table's order."""

    def __init__(self, model: Decomposition, baseline: Baseline, count: int, confidence: float) -> None:
        self._model, self._baseline = model, baseline
        # Its limits allow for whatever tail the fitted rows had, so that a long one raises no alarm.
        self.guard = OutlierWatch(*baseline.alarm_limits(model, count, confidence), 1, confidence)
        self.batch: Batch | None = None
        self._excesses: list[Array] = []

    def observe(self, rows: Projection, batch: Batch) -> None:
        self.guard.observe(rows)
        self._excesses.append(self.guard.excess(rows).astype(np.float32))
        self.batch = batch if self.batch is None else self.batch + batch

    def findings(self, watch: OutlierWatch) -> list[Finding]:
        """`watch` has seen the same rows, with the limits that are reported."""
        inflation = self._baseline.alarm_inflation
        beyond_limits = self.guard.drift(inflation) and watch.drift(inflation)
        shifts = shift_findings(self.batch, self._baseline, bool(beyond_limits)) if self.batch else []
        return [*shifts, beyond_limits] if beyond_limits else shifts

    def alarm_rows(self, order: Array) -> Array | None:
        """The places of the rows that raise the first alarm, its onset first. `order` puts all the rows in time."""
        excess = np.concatenate(self._excesses).astype(np.float64)
        rows = first_alarm(excess[order], self.guard.ordinary_rate(self._model), self._baseline.alarm_inflation)
        return None if rows is None else order[rows]
