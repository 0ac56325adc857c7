"""Turning axes round, so that a chosen column rises along each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pca_core.decomposition import Decomposition
from pca_core.errors import PcaError
from pca_core.phrases import clip

Fitted = TypeVar("Fitted", bound=Decomposition)


def turned(fitted: Fitted, correlations: Sequence[float]) -> Fitted:
    """The j-th figure is that of the column that must rise with the j-th axis."""
    signs = np.ones(fitted.n_components)
    signs[: len(correlations)] = np.where(np.array(correlations) < 0, -1, 1)
    return replace(fitted, axes=fitted.axes * signs[:, None])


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
