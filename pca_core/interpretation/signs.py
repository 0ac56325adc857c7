"""Turning axes round, so that a chosen column rises along each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.tolerances import axis_signs

Fitted = TypeVar("Fitted", bound=Decomposition)

# Loadings that cancel to this share leave the sign of their sum to rounding.
_BALANCED = 1e-6


def turned(fitted: Fitted, names: Sequence[str], correlations: Sequence[float]) -> Fitted:
    """The j-th column must rise with the j-th axis, with which it has the j-th correlation."""
    signs = np.ones(fitted.n_components)
    signs[: len(correlations)] = np.where(np.array(correlations) < 0, -1, 1)
    return replace(fitted, axes=fitted.axes * signs[:, None], rising=tuple(names))


def rotated_signs(fitted: Decomposition, pattern: Array, is_oblique: bool) -> Array:
    """A fitted column that must rise does so on the rotated axis where it loads most. The first named prevails."""
    signs = axis_signs(pattern)
    if is_oblique:
        # As psychometric programs have it: with the bulk of a scale's items, even if its strongest is reversed.
        sums = pattern.sum(axis=1)
        signs = np.where(np.abs(sums) > _BALANCED * np.abs(pattern).sum(axis=1), np.sign(sums), signs)
    for name in reversed(fitted.rising):
        if name in fitted.columns.names:
            loadings = pattern[:, fitted.columns.names.index(name)]
            axis = np.abs(loadings).argmax()
            signs[axis] = np.copysign(1, loadings[axis])
    return signs


def check_count(fitted: Decomposition, names: Sequence[str]) -> None:
    if len(names) > fitted.n_components:
        raise PcaError(
            "invalid_argument",
            f"positive names {len(names):,} columns, and the model has {fitted.n_components} components. Give one "
            "for each axis to turn: the first for PC1, the second for PC2.",
        )


def fitted_correlation(fitted: Decomposition, name: str, axis: int) -> float:
    names = list(fitted.columns.names)
    if name not in names or not (spread := fitted.columns.spread[names.index(name)]):
        raise PcaError("invalid_argument", f"positive names '{clip(name)}'. Name a fitted column that varies.")
    return float(fitted.loadings[axis, names.index(name)] / spread)
