"""What holds for any table."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA

from pca_core import fit
from pca_core.interpretation.variables import variable_figures
from tests.tables import planted, reference


@st.composite
def tables(draw):
    n, p, seed = draw(st.integers(3, 90)), draw(st.integers(2, 90)), draw(st.integers(0, 999))
    rng = np.random.default_rng(seed)
    return planted(n, p, [3], seed) * rng.uniform(0.2, 5, p) + rng.normal(size=p) * draw(st.sampled_from([0, 1, 1e4]))


@given(tables(), st.sampled_from(["none", "standard", "pareto"]), st.sampled_from([0, 1]))
def test_scores_are_centred_uncorrelated_and_of_variance_lambda(x, scale, ddof):
    model = fit(x, 100, scale=scale, ddof=ddof)
    scores, size = model.transform(x), model.explained_variance[0]
    assert_allclose(scores.mean(axis=0), 0, atol=1e-9)
    assert_allclose(scores.T @ scores / (len(x) - ddof), np.diag(model.explained_variance), atol=1e-9 * size)
    assert_allclose(np.cov(model.transform(x, whiten=True).T, ddof=ddof), np.eye(model.n_components), atol=1e-6)
    assert_allclose(model.inverse_transform(scores), x, atol=1e-8)
    cos2 = variable_figures(model, np.arange(model.n_components), np.arange(x.shape[1]))["cos2"]
    assert_allclose(cos2.sum(axis=1), 1)
    assert scale != "standard" or model.total_variance == pytest.approx(x.shape[1])


@given(tables())
def test_reconstruction_error_is_the_dropped_variance(x):
    model, values = fit(x, 1), reference(x)[0]
    error = np.square(model.inverse_transform(model.transform(x)) - x).sum()
    assert error == pytest.approx((len(x) - 1) * values[1:].sum())
    assert model.explained_variance_ratio[0] == pytest.approx(values[0] / values.sum())


@given(tables())
def test_both_gram_matrices_give_the_same_eigenvalues(x):
    x = x - x.mean(axis=0)
    x -= x.mean(axis=1, keepdims=True)
    assert fit(x, 1).explained_variance[0] * (x.shape[0] - 1) == pytest.approx(
        fit(x.T, 1).explained_variance[0] * (x.shape[1] - 1)
    )


@given(tables())
def test_agrees_with_scikit_learn(x):
    ours, theirs = fit(x, 2), PCA(2, svd_solver="full").fit(x)
    assert_allclose(ours.explained_variance_ratio, theirs.explained_variance_ratio_)
    assert_allclose(ours.transform(x), theirs.transform(x), atol=1e-7)


def test_whole_number_weights_are_repeated_rows():
    x, weights = planted(30, 4, [3]), np.arange(30) % 4
    weighted, repeated = fit(x, weights=weights, ddof=0), fit(np.repeat(x, weights, axis=0), ddof=0)
    assert_allclose(weighted.explained_variance, repeated.explained_variance)
    assert_allclose(weighted.components, repeated.components, atol=1e-10)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("options", [{}, {"scale": "standard", "preprocess": "log1p"}, {"missing": "impute"}])
def test_the_input_is_never_changed(store, options):
    x = np.abs(planted(300, 20, [3]))
    x[3, 4] = np.nan
    given_table = store(x)
    fit(given_table, **options).transform(given_table)
    assert_array_equal(given_table.toarray() if sparse.issparse(given_table) else given_table, x)


def test_a_model_is_immutable():
    model = fit(planted(20, 3, [3]))
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.total_variance = 1
    for array in model.components, model.explained_variance:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
