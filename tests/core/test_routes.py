"""Every route gives the SVD's answer."""

import functools

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pca_core import fit
from pca_core.solvers import iterative, routes
from tests.tables import codes, planted, reference, with_spectrum


@pytest.fixture(params=["svd", "gram", "iterative"])
def solver(request, monkeypatch):
    if request.param == "gram":
        monkeypatch.setattr(routes, "_SMALL_WORK", 0)
    return {"gram": "auto"}.get(request.param, request.param)


def assert_exact(model, values, axes, eigenvalue=1e-9, axis=1e-6):
    k = model.n_components
    svd_error = 1e-14 * np.sqrt(values[0] * values[:k])
    assert (np.abs(model.explained_variance - values[:k]) <= eigenvalue * values[:k] + svd_error).all()
    padded = np.concatenate([[np.inf], values, [0]])
    gaps = np.minimum(padded[:-2] - values, values - padded[2:])[:k] / values[:k]
    errors = np.linalg.norm(model.components - axes[:k], axis=1)
    assert (errors * gaps <= axis + svd_error / values[:k]).all()
    assert np.abs(model.axes @ model.axes.T - np.eye(k)).max() < 1e-12
    assert model.solver.converged


def high_precision(x):
    with mpmath.workdps(60):
        n, p = x.shape
        z = mpmath.matrix(x.tolist())
        z -= mpmath.ones(n, n) * z / n
        values, vectors = mpmath.eigsy(z * z.T if n < p else z.T * z)
        vectors = z.T * vectors if n < p else vectors
        axes = np.array(vectors.T.tolist(), float)[::-1]
        values = np.array([float(value / (n - 1)) for value in values])[::-1]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-300
    return values, axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]


TABLES = {
    "tall": lambda: planted(60, 12, [5, 3]),
    "wide": lambda: planted(12, 60, [9, 6]),
    "rank-deficient": lambda: np.round(8 * planted(40, 3, [4])) @ np.round(4 * planted(3, 12, [1], seed=1)),
    "offset": lambda: planted(60, 12, [5, 3]) + 1e12,
    "wide offset": lambda: planted(12, 60, [9, 6]) + 1e9,
    "ill-conditioned": lambda: with_spectrum(60, 12, 10.0 ** -np.arange(0, 24, 2))[0],
    "wide ill-conditioned": lambda: with_spectrum(12, 60, 10.0 ** -np.arange(0, 22, 2))[0],
    "mixed units": lambda: planted(60, 12, [5, 3]) * 10.0 ** -np.arange(12),
}


@functools.cache
def sixty_digit_answer(kind):
    return high_precision(TABLES[kind]())


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("kind", TABLES)
def test_every_route_matches_sixty_digit_arithmetic(kind, store, solver):
    x = TABLES[kind]()
    model = fit(store(x), 8, solver=solver)
    assert model.n_components == (3 if kind == "rank-deficient" else 8)
    assert_exact(model, *sixty_digit_answer(kind))


@pytest.mark.parametrize("scale", ["none", "standard", "pareto"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(5000, 130), (130, 3000)])
def test_many_blocks_with_scaling_and_weights(shape, store, weighted, scale, solver):
    rng = np.random.default_rng(1)
    x = (planted(*shape, [30, 20, 12]) * rng.uniform(0.5, 2, shape[1]) + 3) * (rng.random(shape) < 0.3)
    x[:, 0] = 1e7 + rng.standard_normal(shape[0])
    weights = rng.uniform(0.2, 3, shape[0]) if weighted else None
    values, axes, scores = reference(x, scale, weights)
    model = fit(store(x), 4, scale=scale, weights=weights, solver=solver)
    assert_exact(model, values, axes)
    assert model.total_variance == pytest.approx(values.sum(), rel=1e-10)
    np.testing.assert_allclose(model.transform(store(x))[:, :2], scores[:, :2], atol=1e-3)


@pytest.mark.parametrize("decay", [0.9, 0.3, 0.03])
@pytest.mark.parametrize("shape", [(3000, 150), (150, 3000)])
def test_steep_spectra_are_refined(shape, decay):
    x, _ = with_spectrum(*shape, decay ** np.arange(60))
    assert_exact(fit(x + 5, 12), *reference(x + 5)[:2])


@pytest.mark.parametrize("kind", ["smooth", "steep", "offset", "few values"])
def test_float32_tables_keep_their_promise(kind):
    rng = np.random.default_rng(0)
    x = {
        "smooth": lambda: planted(20_000, 70, [6, 4, 3]),
        "steep": lambda: with_spectrum(20_000, 70, 0.2 ** np.arange(20))[0],
        "offset": lambda: planted(20_000, 70, [6, 4, 3]) + 1e4,
        "few values": lambda: 0.1 + 0.7 * (rng.random((20_000, 70)) < np.linspace(0.001, 0.3, 70) ** 2),
    }[kind]().astype(np.float32)
    assert_exact(fit(x, 8), *reference(x)[:2], eigenvalue=1e-6, axis=1e-4)


@pytest.mark.parametrize("variances", [1 / np.arange(1, 200), 0.2 ** np.arange(20)], ids=["slow", "steep"])
@pytest.mark.parametrize("shape", [(1500, 1050), (1050, 1500)])
def test_a_float32_search_ends_exact(shape, variances):
    x, axes = with_spectrum(*shape, variances)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    assert_exact(fit(x + 2, 10, solver="iterative"), variances, axes)


def test_iteration_finds_every_copy_of_a_repeated_eigenvalue():
    variances = np.concatenate([np.full(14, 5.0), np.linspace(4, 0.1, 150)])
    model = fit(with_spectrum(400, 300, variances)[0], 18, solver="iterative")
    np.testing.assert_allclose(model.explained_variance, variances[:18], rtol=1e-9)


def test_balanced_indicator_columns_have_one_repeated_eigenvalue(solver):
    x = sparse.csr_array(np.tile(np.eye(60), (5, 1)))
    np.testing.assert_allclose(fit(x, 12, solver=solver).explained_variance, 5 / 299, rtol=1e-9)


def test_a_stopped_iteration_says_so_and_auto_falls_back():
    x = np.random.default_rng(0).standard_normal((1500, 1300))
    stopped = fit(x, 3, solver="iterative", max_iterations=2)
    assert not stopped.solver.converged
    assert "not_converged" in codes(stopped)
    assert stopped.solver.relative_error > 1e-6
    exact = fit(x, 3, max_iterations=2)
    assert "not_converged" not in codes(exact)
    np.testing.assert_allclose(exact.explained_variance, np.linalg.eigvalsh(np.cov(x.T))[:-4:-1], rtol=1e-9)


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(("store", "cached"), [(np.asarray, 999), (sparse.csr_array, 999), (sparse.csr_array, 0)])
def test_a_search_in_float32_leaves_float64_only_to_confirm(store, cached, scale, monkeypatch):
    monkeypatch.setattr("pca_core.solvers.products._CACHED_VECTOR_LENGTH", cached)
    monkeypatch.setattr("pca_core.solvers.products._SPARSE_BLOCK_ROWS", 64)
    rng = np.random.default_rng(1)
    x = (planted(500, 200, [30, 20, 12]) * rng.uniform(0.5, 2, 200) + 3) * (rng.random((500, 200)) < 0.3)
    x[:, 0], weights = 80 + rng.standard_normal(500), rng.uniform(0.2, 3, 500)
    runs, search = [], iterative.leading_by_krylov
    monkeypatch.setattr(iterative, "searches_in_single", lambda _: True)
    monkeypatch.setattr("pca_core.solvers.krylov._PARALLEL_CELLS", 0)
    monkeypatch.setattr(iterative, "leading_by_krylov", lambda *given: runs.append(found := search(*given)) or found)
    model = fit(store(x), 4, scale=scale, weights=weights, solver="iterative")
    assert_exact(model, *reference(x, scale, weights)[:2])
    assert runs[1].steps <= 3 < runs[0].steps


def test_an_iteration_that_meets_noise_is_left_within_a_few_steps(monkeypatch):
    steps, iterate = [], routes.solve_by_iteration
    monkeypatch.setattr(routes, "solve_by_iteration", lambda *given: steps.append(found := iterate(*given)) or found)
    monkeypatch.setattr("pca_core.decomposing.choose_route", lambda *_: routes.Route("iterative", 500, True, True))
    noise = planted(900, 400, [])
    assert_exact(fit(noise, 5), *reference(noise)[:2])
    assert (steps[0].report.converged, steps[0].report.iterations < 8) == (False, True)
    assert fit(planted(900, 400, [9, 7, 5]), 3).solver.name == "iterative"


def test_very_long_axes_are_exact():
    x = planted(12, 300_000, [300, 200])
    assert_exact(fit(x, 8), *reference(x)[:2])


@pytest.mark.parametrize("target", [0.3, 0.9, 1.0])
def test_variance_target_keeps_the_fewest_components(target, solver):
    variances = 1 / np.arange(1, 41)
    model = fit(with_spectrum(200, 50, variances)[0], variance_target=target, solver=solver)
    assert model.n_components == min(np.searchsorted(np.cumsum(variances) / variances.sum(), target) + 1, 40)


@pytest.mark.parametrize(
    ("case", "route"),
    [
        ("plain", "gram_refined"),
        ("weighted and standardised", "gram_refined"),
        ("a large mean", "gram_refined"),
        ("a repeated column and row", "gram_refined"),
        ("three tied at the cut", None),
        ("one column dwarfs the rest", None),
        ("beyond float32", None),
    ],
)
@pytest.mark.parametrize("is_wide", [False, True])
def test_float32_products_of_a_float64_table_keep_the_promise(case, route, is_wide):
    spectrum = 1 / np.arange(1, 241) ** 0.8
    if case == "three tied at the cut":
        spectrum[2:5] = spectrum[2] * (1 + np.array([2e-8, 1e-8, 0]))
    n_rows, width = (241, 2500) if is_wide else (2500, 240)
    x, options = with_spectrum(n_rows, width, spectrum)[0], {}
    if case == "weighted and standardised":
        x, options = x * np.geomspace(1e-3, 1e3, width), {"scale": "standard", "weights": np.linspace(0.5, 1.5, n_rows)}
    x[:, 0] *= {"one column dwarfs the rest": 1e5, "beyond float32": 1e40}.get(case, 1)
    if case == "a repeated column and row":
        x[:, 1] = x[:, 2]
        x[1] = x[2]
    x += 1e6 * (case == "a large mean")
    options |= {"scale": "standard"} if case == "beyond float32" else {}

    model, exact = (fit(x, 3, solver=solver, **options) for solver in ("auto", "svd"))
    assert_allclose(model.explained_variance, exact.explained_variance, rtol=1e-9)
    assert model.total_variance == pytest.approx(exact.total_variance, rel=1e-12)
    assert_allclose(model.components[:2], exact.components[:2], atol=1e-6)
    assert model.rank == exact.rank or (model.rank is None and case != "plain")
    assert route is None or (model.solver.name, model.solver.iterations) == (route, 1)
