"""Each fitted step does what it says of itself, and a chain replays on new rows what it did to the fitted ones."""

from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pca_core import PcaError, fit, judge
from pca_core.options import Preprocess
from pca_core.runtime.rows import Block, HeldRows
from tests.tables import planted, reference

X = np.exp(planted(40, 7, [3, 2]) / 5)
BY_HAND = {
    "none": X,
    "log": np.log(X),
    "log1p": np.log1p(X),
    "clr": np.log(X) - np.log(X).mean(axis=1, keepdims=True),
    "snv": (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True),
    "l2": X / np.linalg.norm(X, axis=1, keepdims=True),
    "log_counts": np.log1p(X / X.sum(axis=1, keepdims=True) * np.median(X.sum(axis=1))),
    "hellinger": np.sqrt(X / X.sum(axis=1, keepdims=True)),
    # Seven columns get a window of three, whose parabola passes through all its points.
    "derivative": np.gradient(X, axis=1, edge_order=2),
}
CHANGES = {"difference": X[1:] - X[:-1], "log_return": np.log(X[1:] / X[:-1])}
each_preprocess = pytest.mark.parametrize("preprocess", [name for name in get_args(Preprocess) if name not in CHANGES])


def applied(chain, values):
    return chain.apply(Block(values, range(values.shape[0]))).values


@each_preprocess
def test_a_chain_says_truly_what_it_undoes_and_what_rank_it_removes(preprocess):
    chain, expected = fit(X, preprocess=preprocess).chain, BY_HAND[preprocess]
    assert_allclose(applied(chain, X), expected, atol=1e-13)
    assert chain.is_invertible == np.allclose(chain.invert(expected), X)
    assert chain.removed_rank == 7 - np.linalg.matrix_rank(expected - expected.mean(axis=0), tol=1e-10)


@pytest.mark.parametrize("preprocess", ["log1p", "snv", "l2", "log_counts", "hellinger", "derivative"])
def test_a_step_keeps_a_table_sparse_if_it_says_so(preprocess):
    x = sparse.csr_array(X * (np.arange(X.size).reshape(X.shape) % 3 > 0))
    chain = fit(x, preprocess=preprocess).chain
    assert sparse.issparse(applied(chain, x)) == all(step.keeps_sparsity for step in chain.steps)


@each_preprocess
def test_columns_are_traced_through_every_step_that_drops_some(preprocess):
    """The first column is empty and the last row incomplete; then the four most variable are chosen."""
    table = np.c_[np.full(41, np.nan), np.r_[X, [[np.nan, *X[0, 1:]]]]]
    model = fit(table, 3, preprocess=preprocess, top_variable=4, scale="pareto", column_names=list("_abcdefg"))
    chosen = np.sort(np.argsort(-BY_HAND[preprocess].var(axis=0))[:4])
    kept, columns = BY_HAND[preprocess][:, chosen], model.columns
    assert (list(columns.names), list(columns.source)) == (["abcdefg"[j] for j in chosen], list(chosen + 1))
    assert_allclose([columns.centre, columns.divisor], [kept.mean(axis=0), kept.std(axis=0, ddof=1) ** 0.5])
    assert_allclose(model.transform(table[:40]), reference(kept, "pareto")[2][:, :3], atol=1e-10)
    assert not np.delete(model.components, chosen + 1, axis=1).any()


@pytest.mark.parametrize("preprocess", CHANGES)
def test_changes_are_fitted_and_taken_of_new_rows_too(preprocess):
    model, (values, _, scores) = fit(X, 3, preprocess=preprocess), reference(CHANGES[preprocess])
    assert_allclose(model.explained_variance, values[:3])
    assert_allclose(model.transform(X[10:20]), scores[10:19, :3], atol=1e-12)
    assert (model.n_rows, len(judge(model, X))) == (39, 3)


def test_a_derivative_is_the_slope_of_a_parabola_through_eleven_columns():
    x, places = planted(12, 30, [3, 2]), np.arange(30)
    chain = fit(x, preprocess="derivative").chain
    windows = [slice(start, start + 11) for start in np.clip(places - 5, 0, 19)]
    slopes = [np.polyfit(places[window] - place, x[:, window].T, 2)[1] for place, window in enumerate(windows)]
    assert_allclose(applied(chain, x), np.transpose(slopes), atol=1e-12)
    assert chain.removed_rank == 30 - np.linalg.matrix_rank(applied(chain, np.eye(30)), tol=1e-10)
    x[0, 8] = np.nan
    assert np.flatnonzero(np.isnan(applied(chain, x)[0])).tolist() == list(range(14))


@pytest.mark.parametrize("preprocess", ["log_counts", "hellinger", "derivative"])
def test_a_new_row_with_a_gap_is_scored_near_the_whole_row(preprocess):
    x = 100 + planted(60, 40, [40, 25], noise=0.3)
    model, gappy = fit(x, 2, preprocess=preprocess, top_variable=30), x.copy()
    gappy[:, 20] = np.nan
    assert np.corrcoef(model.transform(gappy)[:, 0], model.transform(x)[:, 0])[0, 1] > 0.97


@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_array])
def test_only_the_named_columns_are_logged_and_with_one_more_where_there_are_zeros(as_given):
    x = X.copy()
    x[3, 2] = 0
    model = fit(as_given(x), 6, column_names=list("abcdefg"), log_columns=["c", "e"], top_variable=6)
    logged = np.c_[x[:, :2], np.log1p(x[:, 2]), x[:, 3], np.log(x[:, 4]), x[:, 5:]]
    kept = np.sort(np.argsort(-logged.var(axis=0))[:6])
    assert_allclose(model.transform(x), reference(logged[:, kept])[2], atol=1e-10)
    assert_allclose(model.inverse_transform(model.transform(x))[:, kept], x[:, kept], atol=1e-10)
    assert_allclose(model.reconstruct(model.transform(x)), x[:, kept], atol=1e-10)


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"log_columns": ["x2"]}, "out_of_range", "row 5 of column 'x2' is -1"),
        ({"preprocess": "log_counts"}, "out_of_range", "row 5 of column 'x2' is -1"),
        ({"preprocess": "log_return"}, "out_of_range", "row 5 of column 'x2' is -1"),
        ({"log_columns": ["x9"]}, "invalid_argument", "'x9'"),
        ({"log_columns": ["x1"], "preprocess": "clr"}, "invalid_argument", "Leave one of them out"),
        ({"positive": ["x1", "x2"], "n_components": 1}, "invalid_argument", "positive names 2 columns"),
    ],
)
def test_a_step_that_cannot_be_taken_names_the_cause(options, code, cause):
    x = X.copy()
    x[4, 1] = -1
    with pytest.raises(PcaError, match=cause) as error:
        fit(x, **options)
    assert error.value.code == code


def test_positive_turns_each_axis_to_its_own_column():
    x = planted(50, 4, [5, 3])
    for first, second in ("x1", "x2"), ("x2", "x3"), ("x3", "x4"), ("x4", "x1"):
        scores = fit(x, 3, positive=[first, second]).transform(x)
        assert min(scores[:, axis] @ x[:, int(name[1]) - 1] for axis, name in enumerate([first, second])) > 0
        assert_allclose(scores[:, 2], fit(x, 3).transform(x)[:, 2])


def test_joining_parts_of_two_precisions_rounds_neither():
    x = np.random.default_rng(0).standard_normal((6, 3))
    x[:3] = x[:3].astype(np.float32)
    rows = HeldRows([Block(x[:3].astype(np.float32), range(3)), Block(x[3:], range(3, 6))])
    assert (rows.whole().values == x).all()
