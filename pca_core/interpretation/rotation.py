"""Varimax rotation of the loadings, Kaiser-normalised."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.runtime.supervision import checkpoint
from pca_core.tolerances import axis_signs

_STARTS, _MOST_STEPS, _TOLERANCE = 10, 3000, 1e-7
# Estimated, not clocked, so that the result does not depend on the machine's load.
_SECONDS = 4


@dataclass(frozen=True)
class Rotation:
    # One rotated component a row, by descending variance.
    loadings: Array
    variance: Array
    # Whitened scores times this are the rotated scores, which have unit variance.
    matrix: Array
    converged: bool


def varimax(model: Decomposition, components: Array) -> Rotation:
    """`components` are numbered from 0."""
    loadings = model.loadings[components].T
    matrix, converged = varimax_matrix(loadings / np.sqrt(model.total_variance))
    rotated = (loadings @ matrix).T
    variance = np.square(rotated).sum(axis=1)
    order = np.argsort(-variance, kind="stable")
    signs = axis_signs(rotated[order])
    return Rotation(rotated[order] * signs[:, None], variance[order], matrix[:, order] * signs, converged)


def varimax_matrix(loadings: Array) -> tuple[Array, bool]:
    """The best of several starts, since the unrotated loadings can be a stationary point."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    unit = ratio(loadings, lengths * (lengths > 1e-12 * lengths.max()))
    count, rng = unit.shape[1], np.random.default_rng(0)
    step_seconds = unit.size * (4e-9 + count * 1e-10) + count**3 * 1e-9 + 4e-5
    steps_left = max(int(_SECONDS / step_seconds), 20)
    best = -1.0, np.eye(count), False
    for attempt in range(_STARTS):
        start = np.linalg.qr(rng.standard_normal((count, count)))[0] if attempt else np.eye(count)
        criterion, matrix, converged, steps = _climb(unit, start, min(steps_left, _MOST_STEPS))
        best = (criterion, matrix, converged) if criterion > best[0] * (1 + 1e-10) else best
        steps_left -= steps
        if steps_left < max(2 * steps, 20):
            break
    return best[1], best[2]


def _climb(unit: Array, matrix: Array, most_steps: int) -> tuple[float, Array, bool, int]:
    previous, damping = -1.0, 0.0
    for step in range(1, most_steps + 1):
        checkpoint("rotating")
        rotated = matrix.T @ unit.T
        squares = rotated * rotated
        squares -= squares.mean(axis=1, keepdims=True)
        gradient = ((rotated * squares) @ unit).T / len(unit)
        twist = matrix.T @ gradient
        criterion, imbalance = float(twist.trace()), float(np.abs(twist - twist.T).max())
        if imbalance <= _TOLERANCE * criterion + 1e-14:
            return criterion, matrix, True, step
        # Symmetric loadings make the plain steps overshoot for ever. Then some of the current rotation is kept.
        damping = 0.5 if criterion <= previous * (1 + 1e-3 * imbalance) and step < 30 else damping
        left, _, right = np.linalg.svd(gradient + damping * np.abs(twist).max() * matrix)
        previous, matrix = criterion, left @ right
    return previous, matrix, False, most_steps
