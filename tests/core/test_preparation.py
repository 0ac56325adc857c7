"""Preprocessing, missing cells and the choice of columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pca_core import PcaError, fit
from pca_core.steps.completion import impute
from pca_core.steps.imputation import FillCells
from tests.tables import codes, planted, reference

STEPS = {
    "log": np.log,
    "log1p": np.log1p,
    "clr": lambda x: np.log(x) - np.log(x).mean(axis=1, keepdims=True),
    "snv": lambda x: (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True),
    "l2": lambda x: x / np.linalg.norm(x, axis=1, keepdims=True),
}


def with_gaps(x, share, seed=0):
    return np.where(np.random.default_rng(seed + 1000).random(x.shape) < share, np.nan, x)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(400, 12), (12, 400)])
@pytest.mark.parametrize("step", STEPS)
def test_a_step_equals_doing_it_beforehand(step, shape, store):
    x = np.exp(planted(*shape, [4, 2]) / 3)
    values, _, scores = reference(STEPS[step](x))
    model = fit(store(x), 3, preprocess=step)
    assert_allclose(model.explained_variance, values[:3])
    assert_allclose(model.transform(store(x)), scores[:, :3], atol=1e-9)


@pytest.mark.parametrize("step", ["none", *STEPS])
def test_a_row_with_a_gap_lands_near_the_whole_row(step):
    x = np.exp(planted(300, 20, [1, 0.5], noise=0.003) + np.linspace(0, 3, 20))
    model, gappy = fit(x, 6, preprocess=step), x[:20].copy()
    gappy[:, 17] = np.nan
    assert_allclose(
        model.transform(gappy)[:, 0], model.transform(x[:20])[:, 0], atol=0.1 * model.explained_variance[0] ** 0.5
    )


def test_a_step_may_not_make_a_huge_sparse_table_dense():
    with pytest.raises(PcaError, match=r"too_large.*dense"):
        fit(sparse.eye_array(40_000, format="csr"), preprocess="snv")


def test_top_variable_keeps_the_most_variable_columns():
    x = planted(100, 8, [2]) * [1, 9, 1, 1, 7, 1, 8, 1]
    model = fit(x, top_variable=3, scale="standard")
    assert_allclose(model.components[:, [1, 4, 6]], reference(x[:, [1, 4, 6]], "standard")[1], atol=1e-10)
    assert_allclose(model.transform(x), reference(x[:, [1, 4, 6]], "standard")[2], atol=1e-10)


def test_auto_leaves_out_empty_columns_then_drops_few_rows_and_imputes_many():
    x = planted(100, 5, [4])
    x[:60, 4] = x[:10, 0] = x[99] = np.nan
    x[9, 0] = 1
    assert_allclose(fit(x).explained_variance, reference(x[9:99, :4])[0])
    x[20:30, 1] = np.nan
    assert fit(x).n_rows == 99


def test_a_row_without_a_weight_is_dropped_only_when_asked():
    x, weights = planted(20, 3, [3]), np.r_[np.nan, np.arange(1, 20)]
    assert_allclose(
        fit(x, weights=weights, missing="drop").explained_variance, reference(x[1:], weights=weights[1:])[0]
    )
    with pytest.raises(PcaError, match="weight of row 1 is missing"):
        fit(x, weights=weights)


def test_a_large_table_is_imputed_as_well_as_a_small_one():
    x = planted(45_000, 50, [9, 5], noise=0.1) + 1e6
    assert_allclose(fit(with_gaps(x, 0.1), 2).explained_variance, reference(x)[0][:2], rtol=1e-3)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shape", [(200, 9), (120, 40), (30, 90), (150, 14_000)])
def test_fills_are_the_shrunken_reconstruction_of_the_filled_table(shape, is_weighted):
    """Josse and Husson's fixed point, by LAPACK's SVD."""
    n, p = shape
    x = with_gaps(planted(n, p, [2 * p**0.5, p**0.5]) + 5, 0.1)
    weights = np.random.default_rng(1).uniform(0.2, 3, n) if is_weighted else np.ones(n)
    found, shares, gaps = impute(x, weights, None), weights / weights.sum(), np.isnan(x)
    observed = np.ma.masked_invalid(x)
    centre = np.ma.average(observed, 0, shares).data
    sd = np.ma.average((observed - centre) ** 2, 0, shares).data ** 0.5
    x[gaps] = found.values
    z, rank = (x - shares @ x) / sd, found.rank
    _, singular, axes = np.linalg.svd(z * np.sqrt(shares)[:, None], full_matrices=False)
    noise = (singular[rank:] ** 2).sum() * n * p / min(n - 1, p) / ((n - 1 - rank) * (p - rank))
    rebuilt = z @ axes[:rank].T * (1 - noise / singular[:rank] ** 2) @ axes[:rank]
    assert rank == 2
    assert np.sqrt(np.mean((rebuilt - z)[gaps] ** 2)) < (3e-3 if x.size > 10**6 else 1e-4)


def test_imputation_recovers_a_low_rank_table():
    x = planted(200, 12, [9, 5], noise=0.1) + 50
    model = fit(with_gaps(x, 0.2), 2, missing="impute")
    assert_allclose(model.explained_variance, reference(x)[0][:2], rtol=0.01)
    assert "not_converged" not in codes(model)
    assert "not_converged" in codes(fit(with_gaps(x, 0.2), 2, missing="impute", max_iterations=1))
    assert_allclose(fit(with_gaps(x, 0.2), 5, missing="impute").explained_variance[:2], model.explained_variance)


@pytest.mark.parametrize("shape", [(40, 8), (100, 10), (30, 60)])
def test_imputing_noise_invents_no_structure(shape):
    added = []
    for seed in range(15):
        x = planted(*shape, [], seed)
        imputed = fit(with_gaps(x, 0.25, seed), 2, scale="standard", missing="impute")
        added.append(
            imputed.explained_variance_ratio.sum() - fit(x, 2, scale="standard").explained_variance_ratio.sum()
        )
    assert np.quantile(added, 0.9) < 0.07


def test_fills_outside_the_observed_range_are_reported():
    x = np.outer(np.arange(30), [1, 2, 3, 4]) + planted(30, 4, [], noise=0.01)
    x[-4:, 0] = np.nan
    imputed = next(finding for finding in fit(x).warnings if finding.code == "missing_values")
    assert (imputed.count, imputed.outside_observed_range, imputed.columns_outside) == (4, 4, ("x1",))


def test_fills_follow_the_rows_that_have_the_weight():
    """The last two columns follow the first in the heavy rows, and oppose it in the light ones."""
    t = np.random.default_rng(0).standard_normal(300)
    x = np.outer(t, [1, 1, 1, 1]) + planted(300, 4, [], seed=1, noise=0.05)
    x[100:, 2:] *= -1
    row = np.abs(t[:100]).argmax()
    x[row, 2:] = np.nan
    model = fit(x, weights=np.where(np.arange(300) < 100, 1, 1e-6), missing="impute")
    assert model.chain.find(FillCells).values == pytest.approx([t[row]] * 2, abs=0.15)
