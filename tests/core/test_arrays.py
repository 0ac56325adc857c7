"""The shortcuts through an array's memory give what plain indexing does."""

import numpy as np
import pytest
from scipy import sparse

from pca_core.arrays import dense, take_rows

ROWS = [slice(None), slice(3, 9), slice(9, 3), slice(15, 99), slice(-4, None), slice(1, 9, 2), np.array([7, -1, 0, 7])]


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_array])
def test_rows_are_taken_alike_in_every_layout(layout):
    x = np.random.default_rng(0).integers(0, 2, (20, 6)) * np.arange(120.0).reshape(20, 6)
    for rows in ROWS:
        np.testing.assert_array_equal(dense(take_rows(layout(x), rows)), x[rows], strict=True)
