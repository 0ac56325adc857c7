"""A name stays the same text through every reader and writer."""

import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from numpy.testing import assert_allclose

from pca_server.tables.cells import names as naming
from tests.tables import csv_text, planted

X = planted(9, 4, [3])
NAMES = ["=1+1", "^a.*$", "*", "-x"]
LABELS = ["=A1", "@home", "+1 555", "# 4", "^.*$", "'quoted", "a", "b", "c"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@pytest.mark.parametrize("label", ["^b.*$", "=label"])
def test_saved_rows_are_read_back_under_their_names(tools, suffix, label):
    fit = tools.fit(text=csv_text(X, NAMES, LABELS, label))
    tools.transform(model_id=fit["model_id"], mode="reconstruct", output_path=f"out.{suffix}")
    again = tools.transform(model_id=fit["model_id"], path=f"out.{suffix}")
    assert (again["row_names"], again["input"]["label_column"]) == (LABELS, label)
    assert_allclose(again["scores"], fit["scores"], atol=1e-5)
    assert tools.fit(path=f"out.{suffix}")["columns"] == NAMES


def test_names_that_polars_takes_for_patterns_are_read_from_typed_columns(tools, folder):
    columns = {
        "^a$": LABELS,
        "^i.*$": [3, 1, 4, 1, 5, 9, 2, 6, 5],
        "^v$": X.tolist(),
        "^s$": [{"*": x} for x in X[:, 0]],
    }
    pl.DataFrame(columns).write_parquet(folder / "t.parquet")
    assert tools.fit(path="t.parquet")["columns"] == ["^i.*$", *(f"^v$_{j}" for j in range(1, 5)), "^s$.*"]


def test_a_name_is_found_while_another_call_is_still_indexing(monkeypatch):
    index, key = naming.NameIndex(["First", "Last"]), naming.name_key
    halfway, answered = threading.Event(), threading.Event()

    def stalling(name):
        if not halfway.is_set():
            halfway.set()
            answered.wait(10)
        return key(name)

    monkeypatch.setattr(naming, "name_key", stalling)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(index.find, "last")
        halfway.wait(10)
        found = index.find("last")
        answered.set()
    assert (found, slow.result()) == (1, 1)
