"""pca_inspect says what a fit would take, with each column's figures over all the rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from tests.clients import Tools, warning
from tests.tables import csv_text, planted


@pytest.mark.parametrize("memory", [2**31, 2**21])
def test_columns_have_their_gaps_range_skew_and_levels(folder, memory):
    rng, n, tools = np.random.default_rng(0), 40_000, Tools(folder, memory)
    frame = pd.DataFrame(
        {"id": np.arange(n) + 1, "far": 1e9 + rng.exponential(size=n), "income": rng.lognormal(size=n)}
    )
    frame = frame.assign(kind=rng.choice(np.array(["a", "b", "c", None]), n, p=[0.2, 0.5, 0.29, 0.01]))
    frame.loc[rng.choice(n, 70, replace=False), "income"] = np.nan
    frame.to_csv(folder / "t.csv", index=False)
    found = tools.inspect(path="t.csv")
    columns = {column["name"]: column for column in found["columns"]}
    assert [column["role"] for column in columns.values()] == ["label", "measurement", "measurement", "category"]
    assert [column["missing"] for column in columns.values()] == frame.isna().sum().tolist()
    for name in "far", "income":
        assert (columns[name]["min"], columns[name]["max"]) == pytest.approx(
            (frame[name].min(), frame[name].max()), 1e-5
        )
        assert columns[name]["skew"] == pytest.approx(stats.skew(frame[name].dropna()), abs=0.006)
    assert dict(zip(columns["kind"]["levels"], columns["kind"]["level_counts"], strict=True)) == dict(
        frame.kind.value_counts()
    )
    assert columns["kind"]["levels"][0] == "b"
    assert found["first_rows"]["cells"][0] == frame.iloc[0, 1:].tolist()
    assert "A fit would take 2 of those, with gaps in 70 rows" in found["summary"]
    assert (found["n_rows"], tools.models()["total"]) == (n, 0)


def test_a_sparse_table_counts_its_zeros(tools, folder):
    x = np.random.default_rng(0).poisson(0.2, (500, 4)) * [1.0, 2, -3, 4]
    sparse.save_npz(folder / "t.npz", sparse.csr_array(x))
    columns = tools.inspect(path="t.npz")["columns"]
    assert [(column["min"], column["max"]) for column in columns] == list(
        zip(x.min(axis=0), x.max(axis=0), strict=True)
    )
    assert [column["skew"] for column in columns] == pytest.approx(stats.skew(x), abs=0.006)


def test_like_columns_are_merged_and_the_rest_are_paged(tools):
    spectrum = csv_text(planted(9, 3001, [3]).round(2), ["fat", *(f"{length} nm" for length in range(3000))])
    assert [(c["name"], c.get("last"), c.get("count")) for c in tools.inspect(text=spectrum)["columns"]] == [
        ("fat", None, None),
        ("0 nm", "2999 nm", 3000),
    ]
    assert [column["name"] for column in tools.inspect(text=spectrum, columns=["100* nm"], limit=2)["columns"]] == [
        "100 nm",
        "1000 nm",
    ]
    names = [first + second for first in "abcdefgh" for second in "stuvwxyz"]
    text = csv_text(planted(9, 64, [3]).round(2), names)
    first = tools.inspect(text=text)
    assert "offset=50" in first["omitted"][0]
    assert [column["name"] for column in first["columns"] + tools.inspect(text=text, offset=50)["columns"]] == names


def test_the_rows_of_a_small_table_are_named(tools):
    names = [f"city {letter}" for letter in "ABCDEFGH"]
    assert tools.inspect(text=csv_text(planted(8, 3, [3]), "abc", names), exclude_rows=["*H"])["row_names"] == names[:7]


def test_it_shows_what_a_fit_refuses(tools):
    x = planted(50, 3, [3])
    x[:4, 0] = -999
    fix = warning(tools.inspect(data=x.tolist()), "suspect_values")["fix"]
    assert tools.inspect(data=x.tolist(), **fix)["columns"][0]["missing"] == 4
    words = tools.inspect(text="hair,eyes\n" + "red,blue\nfair,brown\n" * 3)
    assert [column["levels"] for column in words["columns"]] == [["red", "fair"], ["blue", "brown"]]
