"""Small tables with known answers, and generators of tables with a planted spectrum."""

import numpy as np

B = np.array([[2, 0], [-2, 0], [0, 1], [0, -1]], float)
C = np.array([[3, 0], [-3, 0], [0, 1], [0, -1]], float)
D = np.array([[1, 2], [2, 1], [3, 4], [4, 3]], float)
C5 = np.tile(C, (5, 1))
SEASONS = ["winter", "spring", "summer", "autumn"]
CITY_NAMES = ["Brest", "Rennes", "Strasbourg", "Lyon", "Nice", "Marseille"]
CITIES = np.array(
    [
        [7, 10.5, 16.5, 12],
        [5.5, 11, 18, 12],
        [1.5, 10.5, 19.5, 10],
        [3.5, 12, 21.5, 12.5],
        [9.5, 13.5, 23, 17],
        [8, 14, 24, 16],
    ]
)
# From L. I. Smith, "A tutorial on Principal Components Analysis" (2002).
SMITH = np.array([[2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2, 1, 1.5, 1.1], [2.4, 0.7, 2.9, 2.2, 3, 2.7, 1.6, 1.1, 1.6, 0.9]]).T


def with_spectrum(n, p, variances, seed=0):
    """A centred table whose sample eigenvalues are exactly `variances`, and its axes."""
    rng = np.random.default_rng(seed)
    left = rng.standard_normal((n, len(variances)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    axes = np.linalg.qr(rng.standard_normal((p, len(variances))))[0].T
    return (left * np.sqrt(np.asarray(variances) * (n - 1))) @ axes, axes


def planted(n, p, strengths, seed=0, noise=1.0):
    """Random factors with standard deviations `strengths` along random axes, plus noise."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, len(strengths))))[0].T
    return (rng.standard_normal((n, len(strengths))) * strengths) @ axes + noise * rng.standard_normal((n, p))


def reference(x, scale="none", weights=None):
    """Eigenvalues, axes and scores by the plain SVD of the centred table."""
    x = np.asarray(x, np.longdouble)
    w = np.ones(len(x)) if weights is None else weights / weights.mean()
    z = x - x[0]
    z -= w @ z / len(x)
    sd = np.sqrt(w @ z**2 / (len(x) - 1))
    z = np.asarray(z / {"none": 1, "standard": sd, "pareto": np.sqrt(sd)}[scale], float)
    _, singular, axes = np.linalg.svd(z * np.sqrt(w)[:, None], full_matrices=False)
    sizes = np.abs(axes)
    axes *= np.sign(axes[np.arange(len(axes)), (sizes >= sizes.max(axis=1)[:, None] * (1 - 1e-9)).argmax(axis=1)])[
        :, None
    ]
    return singular**2 / (len(x) - 1), axes, z @ axes.T


def codes(model):
    return {notice.code for notice in model.warnings}


def csv_text(values, names, labels=None, label_name="name"):
    lines = [",".join(([label_name] if labels else []) + list(names))]
    for index, row in enumerate(np.asarray(values).tolist()):
        cells = ["" if value != value else repr(value) for value in row]
        lines.append(",".join(([labels[index]] if labels else []) + cells))
    return "\n".join(lines) + "\n"


AWKWARD_NAMES = ["</script><img src=x>", "a.b[0]", "__proto__", "é 'q' & \\", "{{datum.x}}"]


def awkward_table():
    """Names of rows, columns and groups that a page or a chart could mistake for its own syntax."""
    labels = [f"<b>{AWKWARD_NAMES[i % 5]} {i},{AWKWARD_NAMES[i % 3]}" for i in range(24)]
    return csv_text(planted(24, 5, [9, 4, 2]), AWKWARD_NAMES, labels, "row,<i>group.[x]")


def with_correlations(loadings, n=200):
    """Columns of unit variance whose PC1 has exactly these correlations with them.

    What is left must be uncorrelated with PC1 and fill each column's variance, so its diagonal is solved for.
    """
    loadings = np.asarray(loadings)
    away = np.eye(len(loadings)) - np.outer(loadings, loadings) / (loadings @ loadings)
    rest = away @ np.diag(np.linalg.solve(away**2, 1 - loadings**2)) @ away
    values, vectors = np.linalg.eigh(np.outer(loadings, loadings) + rest)
    white = with_spectrum(n, len(loadings), np.ones(len(loadings)))[0]
    return white @ (vectors * np.sqrt(values)).T


def real_table(load):
    """One of scikit-learn's data sets, with its classes in words."""
    data = load()
    return csv_text(data.data, data.feature_names, data.target_names[data.target].tolist(), "kind")


def autoregressive(n, p, correlation, rng):
    """Independent stationary series of unit variance."""
    x = rng.standard_normal((n, p))
    for row in range(1, n):
        x[row] = correlation * x[row - 1] + np.sqrt(1 - correlation**2) * x[row]
    return x


def random_walks(n, p, seed=0):
    return np.cumsum(np.random.default_rng(seed).standard_normal((n, p)), axis=0)
