"""The figures of each variable on the axes."""

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.interpretation.bands import Ordering


def variable_figures(model: Decomposition, components: Array, columns: Array) -> dict[str, Array]:
    """Each is columns × components. Both are numbered from 0, the columns among the fitted ones."""
    weights = model.axes[np.ix_(components, columns)].T
    loadings = weights * np.sqrt(model.explained_variance[components])
    sd = model.columns.spread[columns]
    correlations = np.clip(ratio(loadings, sd[:, None]), -1, 1)
    return {
        "weight": weights,
        "loading": loadings,
        "correlation": correlations,
        "cos2": correlations**2,
        "contribution": weights**2,
    }


def telling_order(axes: Array, ordering: Ordering | None) -> Array:
    """All columns: each axis's strongest in turn, and of ordered columns the peak of each band first."""
    order = np.argsort(-np.abs(axes), axis=1, kind="stable").T.ravel()
    if ordering:
        peaks = [band.peak for axis in axes for end in (axis, -axis) for band in ordering.bands(end, 2)]
        order = np.concatenate([np.array(peaks, np.intp), order])
    return np.asarray(order[np.sort(np.unique(order, return_index=True)[1])])
