"""The figures of each variable on the axes."""

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.decomposition import Decomposition
from pca_core.interpretation.bands import Ordering
from pca_core.steps.indicators import Indicators


def variable_figures(model: Decomposition, components: Array, columns: Array) -> dict[str, Array]:
    """Each is columns × components. Both are numbered from 0, the columns among the fitted ones."""
    weights = model.axes[np.ix_(components, columns)].T
    loadings = weights * np.sqrt(model.explained_variance[components])
    sd = model.columns.spread[columns]
    correlations = np.clip(ratio(loadings, sd[:, None]), -1, 1)
    figures = {
        "weight": weights,
        "loading": loadings,
        "correlation": correlations,
        "cos2": correlations**2,
        "contribution": weights**2,
    }
    if model.columns.has_shares:
        figures["coordinate"] = coordinates(model, components)[columns]
    return figures


def coordinates(model: Decomposition, components: Array) -> Array:
    """Columns × components, as FactoMineR has them.

    Among numbers, a level lies at the centre of its rows, and a number at its correlations. Otherwise a level or a
    column of counts lies 1/√λ further out, so that it spreads along the axis as far as the rows do.
    """
    columns, loadings = model.columns, model.loadings[components].T
    is_share = (columns.share_factor > 0)[:, None]
    places = loadings * np.where(is_share, ratio(columns.divisor, columns.centre)[:, None], 1)
    return np.where(is_share & is_mixed(model), places * np.sqrt(model.explained_variance[components]), places)


def is_mixed(model: Decomposition) -> bool:
    """Whether categories weigh as numbers do, as in FAMD."""
    indicators = model.chain.find(Indicators)
    return indicators is not None and indicators.share_factor == 1


def centre_cos2(model: Decomposition, components: Array, columns: Array, covariance: Array) -> Array:
    """How much of the distance of each level's centre lies along the axes. `covariance` is Z's, with trace 1."""
    along = model.axes[np.ix_(components, columns)].T * model.fractions[components]
    return np.minimum(ratio(along**2, np.square(covariance[columns]).sum(axis=1, keepdims=True)), 1)


def variable_shares(model: Decomposition, components: Array) -> tuple[Array, Array]:
    """The given columns that were fitted; and for each, η² with every component, which for a number is r²."""
    columns = model.columns
    sources, starts = np.unique(columns.source, return_index=True)
    squares = model.loadings[components].T ** 2 * np.maximum(columns.share_factor, 1)[:, None]
    return sources, np.minimum(np.add.reduceat(squares, starts), 1)


def adjusted_fractions(model: Decomposition) -> Array | None:
    """For MCA, Greenacre's: without the inertia that each category has with itself. It needs the whole spectrum."""
    n_categories = float(model.columns.share_factor.max())
    if n_categories < 2 or model.rank != len(model.spectrum):
        return None
    between = model.spectrum @ model.spectrum - model.dimensions / n_categories**2
    excess = np.maximum(model.explained_variance - 1 / n_categories, 0)
    return np.minimum(ratio(n_categories / (n_categories - 1) * excess**2, max(between, 0)), 1)


def telling_order(axes: Array, ordering: Ordering | None) -> Array:
    """All columns: each axis's strongest in turn, and of ordered columns the peak of each band first."""
    order = np.argsort(-np.abs(axes), axis=1, kind="stable").T.ravel()
    if ordering:
        peaks = [band.peak for axis in axes for end in (axis, -axis) for band in ordering.bands(end, 2)]
        order = np.concatenate([np.array(peaks, np.intp), order])
    return np.asarray(order[np.sort(np.unique(order, return_index=True)[1])])
