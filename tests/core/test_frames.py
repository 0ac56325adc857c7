"""Data frames in the library."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from pca_core import PcaError, fit
from tests.tables import planted, reference

X, NAMES = planted(30, 4, [3, 2]), ["filled", "tocsr", "columns", "^a$"]
VALUES, _, SCORES = reference(X)
each_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def columns(order=range(4), **more):
    return {**{NAMES[j]: X[:, j] for j in order}, **more}


@each_library
def test_columns_are_matched_by_name(frame):
    model = fit(frame(columns()))
    assert_allclose(model.transform(frame(columns([2, 0, 3, 1], note=["text"] * 30))), SCORES, atol=1e-10)
    assert_allclose(model.transform(X), SCORES, atol=1e-10)
    with pytest.raises(PcaError, match=r"column_mismatch.*'tocsr'"):
        model.transform(frame(columns([0, 2, 3], other=X[:, 1])))


def test_numbered_columns_are_names_too_and_a_side_without_names_goes_by_position():
    numbered = pd.DataFrame(X)
    assert_allclose(fit(numbered).transform(numbered[[3, 2, 1, 0]]), SCORES, atol=1e-10)
    assert_allclose(fit(X).transform(pd.DataFrame(columns())), SCORES, atol=1e-10)
    assert_allclose(fit(X, column_names=NAMES).transform(numbered), SCORES, atol=1e-10)


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "boolean", object, "float64[pyarrow]"])
def test_na_is_a_missing_cell(dtype):
    flags = np.arange(30) % 2
    frame = pd.DataFrame(columns(flag=pd.array([pd.NA, *flags[1:].tolist()], dtype=dtype)))
    for table in frame, frame.to_numpy():
        assert_allclose(fit(table).explained_variance, reference(np.c_[X, flags][1:])[0])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(columns(odd=pd.date_range("2020-01-01", periods=30))),
        pd.DataFrame(columns(odd=pd.date_range("2020-01-01", periods=30, tz="UTC"))),
        pd.DataFrame(columns(odd=pd.Categorical(np.arange(30) % 3))),
        pl.DataFrame(columns(odd=pl.Series(np.arange(30)).cast(pl.Datetime))),
        pl.DataFrame(columns(odd=pl.Series(np.arange(30)).cast(pl.Date))),
        pl.DataFrame(columns(odd=pl.Series(np.arange(30)).cast(pl.Duration))),
    ],
)
def test_dates_and_categories_are_not_taken_for_numbers(frame):
    with pytest.raises(PcaError, match=r"invalid_argument.*'odd'"):
        fit(frame)
