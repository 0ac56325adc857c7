"""Inputs that other tools get wrong, on every route that they can reach."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from pca_core import PcaError
from pca_core.fitting import fit_rows
from pca_core.options import Options
from pca_core.runtime.rows import Block, HeldRows
from pca_core.solvers import routes
from tests.tables import C5, B, C, D, codes, reference


@pytest.fixture(params=["svd", "gram", "iterative", "sparse gram", "sparse iterative"])
def fit(request, monkeypatch):
    monkeypatch.setattr(routes, "_SMALL_WORK", 0)
    solver = {"gram": "auto"}.get(route := request.param.split()[-1], route)
    store = sparse.csr_array if "sparse" in request.param else np.asarray
    return lambda x, *count, **options: pca_core.fit(store(np.asarray(x)), *count, solver=solver, **options)


def error_code(work):
    with pytest.raises(PcaError) as error:
        work()
    return error.value.code


@pytest.mark.parametrize("x", [C5 + 1e9, (C5 + 1e4).astype(np.float32), C5.astype(int) + 10**12])
def test_a_large_mean_loses_no_axis(fit, x):
    model = fit(x)
    assert_allclose(model.explained_variance_ratio, [0.9, 0.1], rtol=1e-9)
    assert_allclose(model.components, np.eye(2), atol=1e-9)


def test_a_tiny_eigenvalue_survives(fit):
    x = np.tile([[1, 1], [-1, -1], [1e-9, -1e-9], [-1e-9, 1e-9]], (5, 1))
    assert fit(x).explained_variance[1] == pytest.approx(20e-18 / 19, rel=1e-5, abs=0)


@pytest.mark.parametrize("exponent", [-400, -150, 0, 150, 400])
def test_powers_of_two_change_nothing(fit, exponent):
    model = fit(B * 2.0**exponent)
    assert_allclose(model.explained_variance_ratio, [0.8, 0.2], rtol=1e-12)
    assert_allclose(model.explained_variance, np.array([8, 2]) / 3 * 4.0**exponent, rtol=1e-12)
    assert_allclose(model.components, np.eye(2), atol=1e-14)


@pytest.mark.parametrize("size", [1e160, 1e-170, 1e307, 1e-310])
def test_extreme_units_are_right_or_refused(fit, size):
    assert_allclose(fit(D * size, scale="standard").explained_variance, [1.6, 0.4], rtol=1e-9)
    assert error_code(lambda: fit(C * size)) == "out_of_range"


def test_the_sign_does_not_depend_on_row_order(fit):
    rows = [(1, 8), (2, 5), (4, 6), (7, 1), (9, 3)]
    for order in list(permutations(rows))[::3]:
        assert_allclose(fit(order, scale="standard").components * 2**0.5, [[1, -1], [1, 1]], atol=1e-9)


@pytest.mark.parametrize(
    "x", [np.c_[np.tile(D, (3, 1)), np.full(12, 98.6)], np.c_[D, [0.3, 0.1 + 0.2, 0.1 + 0.2, 0.3]]]
)
def test_a_column_constant_up_to_rounding_is_left_out(fit, x):
    model = fit(x, scale="standard")
    assert_allclose(model.explained_variance_ratio, [0.8, 0.2], rtol=1e-12)
    assert [notice.columns for notice in model.warnings if notice.code == "constant_columns"] == [("x3",)]
    assert_allclose(model.inverse_transform(model.transform(x)), x)


def test_small_is_not_constant(fit):
    assert_allclose(fit(D * [1, 1e-18], scale="standard").explained_variance_ratio, [0.8, 0.2], rtol=1e-12)


def test_identical_rows_have_no_variance(fit):
    assert error_code(lambda: fit([[0.1, 7.3]] * 3)) == "no_variance"


@pytest.mark.parametrize("offset", [0, 1e9 + 0.1])
def test_a_sum_column_adds_no_component_to_whiten(fit, offset):
    x = np.c_[D / 7, (D / 7).sum(axis=1)] + offset
    model = fit(x)
    assert_allclose(np.cov(model.transform(x, whiten=True).T), np.eye(2), atol=1e-5)
    assert "rank_deficient" in codes(model)


def test_the_identity_has_two_components(fit):
    assert_allclose(fit(np.eye(3)).explained_variance_ratio, [0.5, 0.5])


def test_a_target_that_is_met_exactly_is_met(fit):
    assert fit(C, variance_target=0.9).n_components == 1


def test_no_start_vector_misses_an_axis(fit):
    model = fit(np.outer([-2, -1, 0, 1, 2], [1, -1]))
    assert_allclose(model.components, [[2**-0.5, -(2**-0.5)]])
    assert_allclose(model.explained_variance_ratio, [1])
    x = [[2, 0, 0], [-2, 0, 0], [0, 1.8, 1.8], [0, -1.8, -1.8]]
    assert fit(x, 1).explained_variance_ratio[0] == pytest.approx(6.48 / 10.48)


def test_weights_count_only_by_their_ratios(fit):
    for factor in 1, 1000, 1e-200:
        model = fit(D, scale="standard", weights=np.array([1, 1, 1, 9]) * factor)
        assert_allclose(model.explained_variance, [1.6333, 0.3667], atol=5e-5)
        assert model.effective_rows == pytest.approx(144 / 84)


def test_a_column_that_turns_constant_after_dropping_rows_is_named(fit):
    x = np.c_[np.r_[D, [[np.nan, 1]]], [5, 5, 5, 5, 6]]
    model = fit(x, scale="standard", missing="drop")
    assert [notice.columns for notice in model.warnings if notice.code == "constant_columns"] == [("x3",)]


def test_early_blocks_do_not_decide_the_axis():
    x = np.array([[1.5, 0], [-1.5, 0]] * 5 + [[0, 1], [0, -1]] * 95)
    blocks = [Block(x[start : start + 10], range(start, start + 10)) for start in range(0, 200, 10)]
    model = fit_rows(HeldRows(blocks), Options(n_components=1), ["a", "b"])
    assert_allclose(model.components, [[0, 1]], atol=1e-12)
    assert model.explained_variance_ratio[0] == pytest.approx(190 / 212.5)


@pytest.mark.parametrize("solver", ["auto", "iterative"])
def test_noise_gets_exact_axes_and_a_warning(solver):
    x = np.random.default_rng(0).standard_normal((1000, 768))
    model = pca_core.fit(x, 10, solver=solver)
    assert_allclose(model.components, reference(x)[1][:10], atol=1e-4)
    assert "spectral_gap" in codes(model)


def test_two_groups_in_5000_columns_warn_of_shrinking_scores():
    x = np.random.default_rng(0).standard_normal((40, 5000))
    x[:20, :100] += 1.2
    assert "shrink" in next(notice.message for notice in pca_core.fit(x).warnings if notice.code == "few_rows")


@pytest.mark.parametrize(
    ("x", "options", "code"),
    [
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], {"input_kind": "covariance"}, "invalid_argument"),
        ([[1, 0.5], [0.2, 1]], {"input_kind": "covariance"}, "invalid_argument"),
        (D, {"input_kind": "covariance"}, "invalid_argument"),
        ([[1, 2]], {}, "too_few_rows"),
        ([[1, 2], [3]], {}, "invalid_argument"),
        ([[1, 2], [3, np.inf], [0, 1]], {}, "non_finite"),
        ([[1, 2], [3, np.nan], [0, 1]], {"missing": "error"}, "missing_values"),
        (C, {"preprocess": "log"}, "out_of_range"),
        (D, {"weights": [1, -1, 1, 1]}, "out_of_range"),
        (D, {"n_components": 0.5}, "invalid_argument"),
        (D, {"scale": True}, "invalid_argument"),
    ],
)
def test_bad_input_is_refused(x, options, code):
    assert error_code(partial(pca_core.fit, x, **options)) == code
