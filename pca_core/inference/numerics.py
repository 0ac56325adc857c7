"""The stored axes checked against the table itself."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, is_sparse
from pca_core.inference.evidence import Evidence
from pca_core.projection import Projection, reduce_fitted


@dataclass(frozen=True)
class Numerics:
    # Both None where the whole spectrum was too costly.
    rank: int | None
    condition_number: float | None
    orthogonality_error: float
    # ‖Cv − λv‖ / λ for each component.
    residuals: Array
    # The sum of squares left out of Z. None for a covariance matrix without a sample size.
    reconstruction_error: float | None


def numerics(evidence: Evidence) -> Numerics:
    model, whole = evidence.model, evidence.spectrum_is_whole
    shares, divisor = model.explained_variance_ratio, model.n_rows - model.ddof
    if evidence.model.has_rows:
        images, left_out = _measure(evidence)
    else:
        assert evidence.covariance is not None
        images = model.axes @ evidence.covariance
        left_out = float(evidence.spectrum[model.n_components :].sum()) * divisor
    return Numerics(
        rank=len(evidence.spectrum) if whole else None,
        condition_number=float(np.sqrt(evidence.spectrum[0] / evidence.spectrum[-1])) if whole else None,
        orthogonality_error=float(np.abs(model.axes @ model.axes.T - np.eye(model.n_components)).max()),
        residuals=np.linalg.norm(images - shares[:, None] * model.axes, axis=1) / shares,
        reconstruction_error=left_out if model.n_rows else None,
    )


def _measure(evidence: Evidence) -> tuple[Array, float]:
    """Cv over the total variance, and ΣQ, in one pass."""
    model = evidence.model

    def work(parts: Iterable[Projection]) -> tuple[Array, float]:
        images, left_out = np.zeros(model.axes.shape), 0.0
        for rows in parts:
            block = rows.block
            scores = (rows.scores * block.row_weights()[:, None]).T
            if is_sparse(block.values):
                images += (
                    scores @ block.values - np.outer(scores.sum(axis=1), model.columns.centre)
                ) / model.columns.divisor
            else:
                images += scores @ rows.centred
            left_out += float(block.row_weights() @ rows.q)
        return images, left_out

    images, left_out = reduce_fitted(model, evidence.table, work, lambda a, b: (a[0] + b[0], a[1] + b[1]))
    return images / model.total_variance / (model.n_rows - model.ddof), left_out
