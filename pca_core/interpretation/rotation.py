"""Rotating the loadings towards a simple structure: at right angles, or obliquely."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.interpretation.signs import rotated_signs
from pca_core.runtime.supervision import checkpoint

RotationMethod = Literal["varimax", "oblimin", "promax"]

_STARTS, _MOST_STEPS, _TOLERANCE = 10, 3000, 1e-7
# Estimated, not clocked, so that the result does not depend on the machine's load.
_SECONDS = 4
# Hendrickson and White's, and R's.
_PROMAX_POWER = 4
_MOST_HALVINGS = 30
# A step that lands this far beyond the top, as a share of how far it stood before it, gains too little.
_OVERSHOOT, _DAMPING = 0.5, 0.5
# A row of loadings this much shorter than the longest is rounding.
_NO_LOADING = 1e-12


@dataclass(frozen=True)
class Rotation:
    method: RotationMethod
    # The pattern: one rotated component a row, by descending variance.
    loadings: Array
    # They sum to that of the components that were rotated.
    variance: Array
    # The scores on all the model's axes times this are the rotated scores, which have unit variance.
    from_scores: Array
    correlations: Array
    # Each column's variance that the rotated components hold.
    common_variance: Array
    converged: bool


def rotate(model: Decomposition, components: Array, method: RotationMethod) -> Rotation:
    """`components` are numbered from 0."""
    loadings = model.loadings[components].T
    find = {"varimax": varimax_matrix, "oblimin": _oblimin_matrix, "promax": _promax_matrix}[method]
    # Its columns have unit length, and give the rotated scores from the whitened ones.
    matrix, converged = find(loadings / np.sqrt(model.total_variance))
    pattern = np.linalg.solve(matrix, loadings.T)
    variance = np.einsum("ij,ji->i", matrix.T @ matrix, pattern @ pattern.T)
    order = np.argsort(-variance, kind="stable")
    signs = rotated_signs(model, pattern[order], is_oblique=method != "varimax")
    matrix = matrix[:, order] * signs
    from_scores = np.zeros((model.n_components, len(components)))
    from_scores[components] = matrix / np.sqrt(model.explained_variance[components])[:, None]
    common = np.square(loadings).sum(axis=1)
    return Rotation(
        method, pattern[order] * signs[:, None], variance[order], from_scores, matrix.T @ matrix, common, converged
    )


def _kaiser_normalised(loadings: Array) -> Array:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    return ratio(loadings, lengths * (lengths > _NO_LOADING * lengths.max()))


def _unit_columns(matrix: Array) -> Array:
    return np.asarray(matrix / np.linalg.norm(matrix, axis=0))


def _promax_matrix(loadings: Array) -> tuple[Array, bool]:
    """The least-squares fit of the varimax loadings to their own fourth powers."""
    upright, converged = varimax_matrix(loadings)
    rotated = loadings @ upright
    target = rotated * np.abs(rotated / np.abs(rotated).max(axis=0)) ** (_PROMAX_POWER - 1)
    return _unit_columns(upright @ np.linalg.pinv(np.linalg.lstsq(rotated, target, rcond=None)[0]).T), converged


def _oblimin_matrix(loadings: Array) -> tuple[Array, bool]:
    """Direct quartimin, by Jennrich's (2002) projected gradient from the varimax solution."""
    unit, matrix = _kaiser_normalised(loadings), varimax_matrix(loadings)[0]

    def assess(matrix: Array) -> tuple[float, Array]:
        """The criterion, and its gradient among the matrices with unit columns."""
        inverse = np.linalg.inv(matrix)
        pattern = unit @ inverse.T
        squares = pattern**2
        of_others = squares.sum(axis=1, keepdims=True) - squares
        gradient = -(pattern.T @ (pattern * of_others) @ inverse).T / len(unit)
        return float((squares * of_others).sum()) / 4 / len(unit), gradient - matrix * (matrix * gradient).sum(axis=0)

    (criterion, gradient), stride = assess(matrix), 1.0
    for _ in range(min(max(int(_SECONDS / (3 * _step_seconds(unit))), 20), 4 * _MOST_STEPS)):
        checkpoint("rotating")
        if (slope := float(np.linalg.norm(gradient))) <= _TOLERANCE:
            return matrix, True
        stride *= 2
        for _ in range(_MOST_HALVINGS):
            moved = _unit_columns(matrix - stride * gradient)
            lower, next_gradient = assess(moved)
            if criterion - lower > stride * slope**2 / 2:
                break
            stride /= 2
        else:
            # No step can be seen to help: rounding has the last word.
            return matrix, True
        matrix, criterion, gradient = moved, lower, next_gradient
    return matrix, False


def _step_seconds(unit: Array) -> float:
    count: int = unit.shape[1]
    return unit.size * (4e-9 + count * 1e-10) + count**3 * 1e-9 + 4e-5


def varimax_matrix(loadings: Array) -> tuple[Array, bool]:
    """The best of several starts, since the unrotated loadings can be a stationary point."""
    unit = _kaiser_normalised(loadings)
    count, rng = unit.shape[1], np.random.default_rng(0)
    steps_left = max(int(_SECONDS / _step_seconds(unit)), 20)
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
    previous, damping = np.zeros_like(matrix), 0.0
    for step in range(1, most_steps + 1):
        checkpoint("rotating")
        rotated = matrix.T @ unit.T
        squares = rotated * rotated
        squares -= squares.mean(axis=1, keepdims=True)
        gradient = ((rotated * squares) @ unit).T / len(unit)
        twist = matrix.T @ gradient
        criterion, imbalance = float(twist.trace()), twist - twist.T
        if np.abs(imbalance).max() <= _TOLERANCE * criterion + 1e-14:
            return criterion, matrix, True, step
        # Clean factors make the plain steps overshoot for ever. Then some of the current rotation is kept.
        if np.vdot(imbalance, previous) < -_OVERSHOOT * np.vdot(previous, previous):
            damping = _DAMPING
        left, _, right = np.linalg.svd(gradient + damping * np.abs(twist).max() * matrix)
        previous, matrix = imbalance, left @ right
    return criterion, matrix, False, most_steps
