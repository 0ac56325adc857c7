"""How long a series remembers. Each column of an array is a series."""

import numpy as np

from pca_core.arrays import Array, ratio

# What a third of the series do decides, since those that wander can make the leading axes alone.
DECIDING_QUANTILE = 2 / 3
# Random walks of any length are worth 5 to 12 independent rows.
_TRENDING_ROWS = 12
# A smaller inflation than this is chance.
LASTING = 1.2


def lag_correlations(series: Array) -> Array:
    """With itself one row later."""
    centred = series - series.mean(axis=0)
    return ratio(np.einsum("ij,ij->j", centred[1:], centred[:-1]), np.einsum("ij,ij->j", centred, centred))


def autocorrelations(series: Array) -> Array:
    """At lags 1, 2, …. From the first that is not positive they are taken as 0, since what follows is chance."""
    n_rows = len(series)
    spectrum = np.fft.rfft(series - series.mean(axis=0), 2 * n_rows, axis=0)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2, axis=0)[: n_rows // 2 + 1]
    correlations = ratio(covariances[1:], covariances[0])
    return np.asarray(correlations * np.logical_and.accumulate(correlations > 0, axis=0))


def mean_inflation(series: Array) -> Array:
    """How many times more its mean varies than that of independent values: 1 + 2Σρ."""
    return np.asarray(1 + 2 * autocorrelations(series).sum(axis=0))


def variance_inflation(series: Array) -> Array:
    """The same for its variance: 1 + 2Σρ² (Bartlett, 1935)."""
    return np.asarray(1 + 2 * np.square(autocorrelations(series)).sum(axis=0))


def slow_inflation(series: Array) -> float:
    """Of the variances of the slower ones."""
    return float(np.quantile(variance_inflation(series), DECIDING_QUANTILE))


def is_trending(series: Array) -> bool:
    """Whether they wander for about as long as they last."""
    return slow_inflation(series) > max(LASTING, len(series) / _TRENDING_ROWS)


def covariance_inflation(scores: Array, variances: Array) -> float:
    """The same for the covariance of two uncorrelated series, 1 + 2Σρᵢρⱼ: the mean over pairs, by their variances."""
    if len(variances) == 1:
        return float(variance_inflation(scores)[0])
    correlations, pair_weights = autocorrelations(scores), np.outer(variances, variances)
    np.fill_diagonal(pair_weights, 0)
    return float(1 + 2 * (correlations.T @ correlations * pair_weights).sum() / pair_weights.sum())
