"""`pca_core.fit` beside scikit-learn, with every answer checked against LAPACK or ARPACK."""

import importlib.util
import statistics
import tracemalloc
from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import pca_core
from benchmarks.harness import best_time, factor_table, print_header, print_row, seconds


def sparse_table(n, p, density):
    return sparse.random_array((n, p), density=density, format="csr", rng=np.random.default_rng(0))


# Name, table, components, standardised.
TARGET_TABLES = [
    ("1,000,000 × 50", partial(factor_table, 1_000_000, 50), 10, False),
    ("1,000,000 × 50 standardised", partial(factor_table, 1_000_000, 50), 10, True),
    ("200,000 × 300", partial(factor_table, 200_000, 300), 10, False),
    ("100,000 × 768 float32, k = 50", partial(factor_table, 100_000, 768, dtype=np.float32), 50, False),
    ("500 × 50,000", partial(factor_table, 500, 50_000), 10, False),
    ("20,000 × 3,000 fast decay, k = 20", partial(factor_table, 20_000, 3000, 2.0), 20, False),
    ("20,000 × 3,000 slow decay, k = 20", partial(factor_table, 20_000, 3000, 0.3), 20, False),
    ("10,000 × 10,000 standardised", partial(factor_table, 10_000, 10_000), 10, True),
    ("50,000 × 2,000 sparse 10%, k = 50", partial(sparse_table, 50_000, 2000, 0.1), 50, False),
    ("30,000 × 20,000 sparse 2%, k = 30", partial(sparse_table, 30_000, 20_000, 0.02), 30, False),
]
MIDDLE_TABLES = [
    (f"{n:,} × {p}", partial(factor_table, n, p), 10, False) for n, p in ((160_000, 350), (100_000, 500), (60_000, 784))
]
OTHER_TABLES = [
    ("150 × 4", partial(factor_table, 150, 4), 2, False),
    ("40 × 12 standardised", partial(factor_table, 40, 12), 5, True),
    ("1,000 × 30", partial(factor_table, 1000, 30), 5, False),
    ("20,000 × 20", partial(factor_table, 20_000, 20), 5, False),
    ("300 × 300", partial(factor_table, 300, 300), 10, False),
    ("60 × 2,000", partial(factor_table, 60, 2000), 5, False),
    ("5,000,000 × 8", partial(factor_table, 5_000_000, 8), 3, False),
    ("2,000 × 1,000", partial(factor_table, 2000, 1000), 10, False),
    ("60,000 × 784", partial(factor_table, 60_000, 784), 30, False),
    ("3,000 × 3,000 noise", lambda: np.random.default_rng(0).standard_normal((3000, 3000)), 10, False),
    ("2,000 × 20,000 float32, k = 50", partial(factor_table, 2000, 20_000, dtype=np.float32), 50, False),
    ("200,000 × 500 sparse 1%", partial(sparse_table, 200_000, 500, 0.01), 10, False),
    ("3,000 × 100,000 sparse 0.2%", partial(sparse_table, 3000, 100_000, 0.002), 10, False),
]


def reference(x, k, standardised):
    """The leading k + 1 eigenpairs in float64, by code that shares nothing with the product."""
    n, p = x.shape
    if sparse.issparse(x):
        mean = x.mean(axis=0)
        operator = LinearOperator((p, p), lambda v: x.T @ (x @ v) - n * mean * (mean @ v), dtype=float)
    else:
        z = x - x.mean(axis=0, dtype=np.float64)
        z /= z.std(axis=0, ddof=1) if standardised else 1
        if min(n, p) <= 1000:
            _, singular, axes = linalg.svd(np.linalg.qr(z, mode="r") if n > p else z, full_matrices=False)
            return singular[: k + 1] ** 2 / (n - 1), axes[: k + 1]
        operator = LinearOperator((p, p), lambda v: (z @ v) @ z, dtype=float)
    values, vectors = eigsh(operator, k + 1, ncv=4 * k + 20, tol=1e-12)
    return values[::-1] / (n - 1), vectors.T[::-1]


def eigenvalue_error(found, values):
    return float(np.abs(found / values[: len(found)] - 1).max())


def check(model, values, axes, single):
    k, steps = model.n_components, -np.diff(values)
    gaps = np.minimum(steps, np.append(np.inf, steps[:-1])) / values[:k]
    signs = np.sign(np.einsum("ij,ij->i", model.components, axes[:k]))
    axis_error = (np.linalg.norm(model.components - signs[:, None] * axes[:k], axis=1) * gaps).max()
    error = eigenvalue_error(model.explained_variance, values)
    if error > (1e-6 if single else 1e-9) or axis_error > (1e-4 if single else 1e-6):
        raise SystemExit(f"Wrong answer: eigenvalues off by {error:.1e}, axes by {axis_error:.1e}")
    return error


def peer_fit(x, k, standardised, solver):
    table = StandardScaler().fit_transform(x) if standardised else x
    return PCA(k, svd_solver=solver, random_state=0).fit(table)


def intel_fit(x, k, standardised):
    from sklearnex.decomposition import PCA as IntelPCA

    return IntelPCA(k, random_state=0).fit(StandardScaler().fit_transform(x) if standardised else x)


def intel_ratio(x, k, standardised, elapsed):
    """Where scikit-learn-intelex is installed, on the tables that it speeds up: dense ones that are not very wide."""
    if not importlib.util.find_spec("sklearnex") or sparse.issparse(x) or x.shape[1] > 3000:
        return ""
    return f"{best_time(partial(intel_fit, x, k, standardised))[0] / elapsed:.1f}"


def peer_solvers(x):
    """Those that could be the fastest. The rest would take minutes to lose."""
    n, p = x.shape
    solvers = ["arpack"] + ([] if sparse.issparse(x) else ["randomized"])
    solvers += ["covariance_eigh"] if p <= 3000 else []
    return solvers + (["full"] if n * p <= 10**6 and not sparse.issparse(x) else [])


def extra_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB"


def compare(tables):
    print_header(
        "table",
        "route",
        "time",
        "error",
        "extra memory",
        "× default",
        "default's error",
        "× fastest solver",
        "× intelex",
    )
    over_default, over_fastest = [], []
    for name, make, k, standardised in tables:
        x = make()
        most = 7 if x.size > 10**6 else 200
        ours = partial(pca_core.fit, x, k, scale="standard" if standardised else "none")
        elapsed, model = best_time(ours, most=most)
        default, peer = best_time(partial(peer_fit, x, k, standardised, "auto"), most=most)
        times = {peer._fit_svd_solver: default}
        for solver in set(peer_solvers(x)) - set(times):
            times[solver] = best_time(partial(peer_fit, x, k, standardised, solver), most=most)[0]
        fastest = min(times, key=times.get)
        values, axes = reference(x, k, standardised)
        error = check(model, values, axes, x.dtype == np.float32)
        # StandardScaler divides by n where the product divides by n − 1.
        peer_values = peer.explained_variance_ * ((x.shape[0] - 1) / x.shape[0] if standardised else 1)
        over_default.append(default / elapsed)
        over_fastest.append(times[fastest] / elapsed)
        print_row(
            name,
            model.solver.name,
            seconds(elapsed),
            f"{error:.0e}",
            extra_memory(ours),
            f"{over_default[-1]:.1f}",
            f"{eigenvalue_error(peer_values, values):.0e}",
            f"{over_fastest[-1]:.1f} ({fastest})",
            intel_ratio(x, k, standardised, elapsed),
        )
    means = [f"**{statistics.geometric_mean(ratios):.1f}**" for ratios in (over_default, over_fastest)]
    print_row("geometric mean", "", "", "", "", means[0], "", means[1], "")


def floors():
    """Where scikit-learn's default is one BLAS product too, that product alone bounds any gain."""
    print_header("table", "`pca_core.fit`", "`x.T @ x` alone", "scikit-learn's default")
    for name, make, k, _ in TARGET_TABLES[0], *TARGET_TABLES[2:4]:
        x = make()
        works = partial(pca_core.fit, x, k), partial(np.matmul, x.T, x), partial(peer_fit, x, k, False, "auto")
        print_row(name, *(seconds(best_time(work)[0]) for work in works))
