"""Varimax rotation of the loadings, Kaiser-normalised."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.model import Model
from pca_core.runtime.supervision import checkpoint
from pca_core.tolerances import axis_signs

_STARTS, _MOST_STEPS, _TOLERANCE = 10, 1000, 1e-9
# Columns × components², summed over the starts.
_WORK = 2e7


@dataclass(frozen=True)
class Rotation:
    # One rotated component a row, by descending variance.
    loadings: Array
    variance: Array
    # Whitened scores times this are the rotated scores, which have unit variance.
    matrix: Array
    converged: bool


def varimax(model: Model, components: Array) -> Rotation:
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
    starts = [np.eye(count)]
    for _ in range(int(np.clip(_WORK // (len(unit) * count**2 * 20), 2, _STARTS - 1))):
        starts.append(np.linalg.qr(rng.standard_normal((count, count)))[0])
    _, matrix, converged = max((_climb(unit, start) for start in starts), key=lambda found: round(found[0], 12))
    return matrix, converged


def _climb(unit: Array, matrix: Array) -> tuple[float, Array, bool]:
    converged = False
    for _ in range(_MOST_STEPS):
        checkpoint("rotating")
        rotated = unit @ matrix
        squares = rotated * rotated
        gradient = unit.T @ (rotated * (squares - squares.mean(axis=0))) / len(unit)
        twist = matrix.T @ gradient
        if converged := bool(np.abs(twist - twist.T).max() <= _TOLERANCE):
            break
        # Some of the current rotation is mixed in, or symmetric loadings make the steps overshoot for ever.
        left, _, right = np.linalg.svd(gradient + np.abs(twist).max() / 2 * matrix)
        matrix = left @ right
    return float(np.square(unit @ matrix).var(axis=0).sum()), matrix, converged
