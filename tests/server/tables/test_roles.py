"""Identifiers stay out of the fit, measurements stay in, and doubts are spoken."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.clients import left_out, warning
from tests.tables import csv_text, planted, reference

N = 40
X = np.round(planted(N, 3, [3]), 3)
RNG = np.random.default_rng(0)
SORTED_MEASUREMENT = np.sort(RNG.choice(np.arange(150, 260), N, replace=False))


def table_with(name, values, leading=True, header=True):
    columns = [{name: values}, dict(zip("abc", X.T, strict=True))]
    first, second = columns if leading else columns[::-1]
    return pl.DataFrame({**first, **second}).write_csv(include_header=header)


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("id", RNG.permutation(9000)[:N], {}),
        ("PatientID", RNG.permutation(9000)[:N], {"leading": False}),
        ("sample_no", np.arange(N) + 7, {"leading": False}),
        ("No.", np.arange(N) + 1, {}),
        ("animal", np.arange(N) + 1, {}),
        ("Unnamed: 0", np.arange(N) * 2, {}),
        ("Year", np.arange(N) * 5 + 1810, {}),
        ("when", 20200101 + np.arange(N) % 20 + 100 * (np.arange(N) // 20), {}),
        ("zip", [f"{value:05}" for value in RNG.permutation(9000)[:N]], {}),
        ("key", RNG.permutation(N) * 100_003 + 842_302, {"header": False}),
    ],
)
def test_identifiers_are_left_out_and_name_the_rows(tools, name, values, options):
    fit = tools.fit(text=table_with(name, values, **options))
    assert_allclose(fit["explained_variance"], reference(X)[0])
    assert len(left_out(fit)["identifier"]) == 1
    assert fit["row_names"] == [str(value) for value in values]


@pytest.mark.parametrize("name", ["height", "population", "number of rooms", "price index", "humid"])
def test_a_measurement_that_the_file_is_sorted_by_is_fitted(tools, name):
    fit = tools.fit(text=table_with(name, SORTED_MEASUREMENT), scale="standard")
    assert (fit["n_columns"], warning(fit, "suspect_values")) == (4, None)


@pytest.mark.parametrize(
    ("name", "values", "leading"),
    [
        ("age", np.arange(N) + 18, True),
        ("rank", np.arange(N) + 1, False),
        ("subject_id", np.arange(N) // 4, True),
        ("year", 2000 + np.arange(N) % 4, True),
        ("cultivar", np.arange(N) % 3 + 1, True),
        ("y", np.arange(N) % 2, False),
    ],
)
def test_a_doubtful_column_is_fitted_with_a_warning(tools, name, values, leading):
    fit = tools.fit(text=table_with(name, values, leading), scale="standard")
    assert name in fit["columns"]
    assert warning(fit, "suspect_values")["fix"] == {"exclude": [name]}


def test_a_date_saved_as_a_serial_number_is_a_date(tools):
    assert left_out(tools.fit(text=table_with("order date", 43_831 + np.arange(N) // 2, leading=False))) == {
        "label": ["order date"]
    }


def test_inline_data_has_no_identifier(tools):
    assert tools.fit(data=np.c_[np.arange(N), X].tolist(), column_names=["id", *"abc"])["n_columns"] == 4


def test_columns_exclude_and_label_column(tools):
    table = table_with("id", np.arange(N))
    assert tools.fit(text=table, columns=["c", "id"])["columns"] == ["c", "id"]
    assert tools.fit(text=table, exclude=["b"])["columns"] == ["a", "c"]
    assert tools.fit(text=table, label_column="a")["row_names"][0] == str(X[0, 0])
    assert "Did you mean 'id'" in tools.refusal("invalid_argument", "fit", text=table, exclude=["idd"])
    assert "method='mca'" in tools.refusal("no_numeric_columns", "fit", text="hair,eyes\nred,blue\nfair,brown\n")


@pytest.mark.parametrize("code", [-999, 9999, -99.9])
@pytest.mark.parametrize("inline", [False, True])
def test_a_missing_value_code_is_settled_either_way(tools, code, inline):
    x = planted(500, 4, [4])
    x[:5, 2] = code
    table = {"data": x.tolist()} if inline else {"text": csv_text(x, "abcd")}
    assert f'read.missing_values=["{code}"]' in tools.refusal("ambiguous_table", "fit", **table)
    assert_allclose(tools.fit(**table, read={"missing_values": []})["explained_variance"][0], reference(x)[0][0])
    fit = tools.fit(**table, read={"missing_values": [code]})
    assert_allclose(fit["explained_variance"], reference(x[5:])[0])
    assert "5 rows" in warning(tools.transform(model_id=fit["model_id"], **table), "missing_values")["message"]


def test_an_unusual_code_gets_a_warning(tools):
    fit = tools.fit(text=table_with("ozone", np.where(np.arange(N) % 8, X[:, 0] + 20, -200)))
    assert warning(fit, "suspect_values")["fix"] == {"read": {"missing_values": ["-200"]}}


def test_transposing_swaps_labels_and_names_and_drops_a_totals_column(tools):
    foods = np.abs(np.round(planted(7, 5, [30]) * 10))
    table = csv_text(np.c_[foods, foods.sum(axis=1)], [*"VWXYZ", "Total"], list("abcdefg"), "")
    fit = tools.fit(text=table, transpose=True)
    assert (fit["columns"], fit["row_names"]) == (list("abcdefg"), list("VWXYZ"))
    assert_allclose(fit["explained_variance"], reference(foods.T)[0][:4])
    assert tools.transform(model_id=fit["model_id"], text=table, transpose=True)["scores"] == fit["scores"]


def test_a_total_that_does_not_add_up_is_fitted_with_a_warning(tools):
    fit = tools.fit(text=csv_text(X, "abc", [*(f"r{i}" for i in range(N - 1)), "Total"]))
    assert (fit["n_rows"], "'Total'" in warning(fit, "suspect_values")["message"]) == (N, True)


def test_the_report_stays_compact_with_50000_columns(tools):
    x = np.round(planted(6, 50_000, [99]), 2)
    x[:, ::2] = 1
    fit = tools.fit(path=tools.write("wide.csv", csv_text(x, [f"gene{j}" for j in range(50_000)])), scale="standard")
    assert fit["input"]["columns_left_out"] == [
        {"reason": "constant", "count": 25_000, "names": [f"gene{j}" for j in range(0, 16, 2)]}
    ]
