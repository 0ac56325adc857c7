"""Each fitted step does what it says of itself, and a chain replays on new rows what it did to the fitted ones."""

from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pca_core import fit
from pca_core.options import Preprocess
from pca_core.runtime.rows import Block
from tests.tables import planted, reference

X = np.exp(planted(40, 7, [3, 2]) / 5)
BY_HAND = {
    "none": X,
    "log": np.log(X),
    "log1p": np.log1p(X),
    "clr": np.log(X) - np.log(X).mean(axis=1, keepdims=True),
    "snv": (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True),
    "l2": X / np.linalg.norm(X, axis=1, keepdims=True),
}
each_preprocess = pytest.mark.parametrize("preprocess", get_args(Preprocess))


def applied(chain, values):
    return chain.apply(Block(values, range(values.shape[0]))).values


@each_preprocess
def test_a_chain_says_truly_what_it_undoes_and_what_rank_it_removes(preprocess):
    chain, expected = fit(X, preprocess=preprocess).chain, BY_HAND[preprocess]
    assert_allclose(applied(chain, X), expected, atol=1e-13)
    assert chain.is_invertible == np.allclose(chain.invert(expected), X)
    assert chain.removed_rank == 7 - np.linalg.matrix_rank(expected - expected.mean(axis=0), tol=1e-10)


@pytest.mark.parametrize("preprocess", ["log1p", "snv", "l2"])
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
