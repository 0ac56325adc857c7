"""pca_transform as a projector, a monitor and an exporter."""

import re

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.clients import warning
from tests.tables import csv_text, planted, reference

ALL = planted(400, 5, [6, 3], noise=0.3) + 10
X, NEW, NAMES = ALL[:200], ALL[200:], list("abcde")
LABELS = [f"r{i}" for i in range(200)]
VALUES, AXES, SCORES = reference(X)


@pytest.fixture
def model(tools):
    return {"model_id": tools.fit(path=tools.write("t.csv", csv_text(X, NAMES, LABELS)), n_components=2)["model_id"]}


def test_scores_distances_and_limits(tools, model):
    found = tools.transform(**model, data=NEW.tolist(), offset=3, limit=40)
    scores = ((NEW - X.mean(axis=0)) @ AXES.T)[3:43]
    assert_allclose(found["scores"], scores[:, :2], rtol=1e-5)
    assert_allclose(found["t2"], (scores**2 / VALUES)[:, :2].sum(axis=1), rtol=1e-5)
    assert_allclose(found["q"], (scores**2)[:, 2:].sum(axis=1), rtol=1e-5)
    assert found["t2_limit"] == pytest.approx(2 * 199 * 201 / (200 * 198) * stats.f.ppf(0.95, 2, 198), rel=1e-5)
    assert (found["row_names"][0], warning(found, "drift")) == ("4", None)
    assert "offset=43" in found["omitted"][0]


def test_modes(tools, model):
    assert_allclose(
        tools.transform(**model, mode="whiten", n_components=1)["scores"], SCORES[:, :1] / VALUES[0] ** 0.5, rtol=1e-5
    )
    rebuilt = SCORES[:9, :2] @ AXES[:2] + X.mean(axis=0)
    assert_allclose(tools.transform(**model, mode="reconstruct", limit=9)["reconstructed"], rebuilt, rtol=1e-13)
    tools.transform(**model, output_path="scores.csv")
    for table in {"data": SCORES[:9, :2].tolist()}, {"path": "scores.csv"}:
        assert_allclose(
            tools.transform(**model, mode="inverse", limit=9, **table)["reconstructed"], rebuilt, rtol=1e-13
        )
    tools.refusal("column_mismatch", "transform", **model, mode="inverse", data=[[1, 2, 3]])
    tools.refusal("invalid_argument", "transform", **model, n_components=3)


@pytest.mark.parametrize(("step", "original_units"), [("log", True), ("log1p", True), ("clr", False), ("l2", False)])
def test_reconstruction_after_a_step(tools, step, original_units):
    x = np.exp(X[:20] / 10)
    found = tools.transform(
        model_id=tools.fit(data=x.tolist(), preprocess=step, scale="standard")["model_id"], mode="reconstruct"
    )
    assert np.allclose(found["reconstructed"], x) == original_units
    assert ("preprocessed units" in found["summary"]) != original_units


def test_columns_are_matched_by_name(tools, model):
    shuffled = csv_text(np.c_[X[:3, ::-1], [7, 8, 1]], ["E", "d", "c", "b", "a", "extra"], LABELS[:3])
    assert_allclose(tools.transform(**model, text=shuffled)["scores"], SCORES[:3, :2], rtol=1e-5)
    assert "'e'" in tools.refusal("column_mismatch", "transform", **model, text=csv_text(X[:3], "abcdz"))
    tools.refusal("column_mismatch", "transform", **model, data=X[:3, :4].tolist())
    assert "Row 1 of column 'b'" in tools.refusal("non_finite", "transform", **model, text="a,b,c,d,e\n1,inf,3,4,5")


def test_rows_with_gaps_keep_their_place(tools, model):
    rows = X[:3].tolist()
    rows[0][2], rows[1] = None, [None] * 5
    found = tools.transform(**model, data=rows)
    assert found["scores"][1] == [None, None]
    assert_allclose([found["scores"][0], found["scores"][2]], SCORES[[0, 2], :2], atol=0.6)
    assert warning(found, "missing_values")["severity"] == "warning"
    assert re.findall(r"\d+ rows?", warning(found, "missing_values")["message"]) == ["1 row", "1 row"]


def test_a_row_of_na_keeps_its_place_and_a_label_na_its_name(tools, model):
    assert tools.transform(**model, text="a,b,c,d,e\n1,2,3,4,5\nNA,NA,NA,NA,NA\n5,4,3,2,1\n")["scores"][1] == [
        None,
        None,
    ]
    assert tools.transform(**model, text="name,a,b,c,d,e\nNA,1,2,NA,4,5\nZA,5,4,3,2,1\n")["row_names"] == ["NA", "ZA"]


def test_a_shift_in_one_column_is_drift_and_is_blamed(tools, model):
    found = tools.transform(
        **model, data=(NEW + 3 * (np.abs(AXES[:2]).sum(axis=0) == np.abs(AXES[:2]).sum(axis=0).min())).tolist()
    )
    assert warning(found, "drift")["severity"] == "warning"
    assert found["outliers"][0]["columns"][0] == NAMES[np.abs(AXES[:2]).sum(axis=0).argmin()]


def test_a_changed_source_stops_only_the_work_that_needs_it(tools, model):
    tools.write("t.csv", csv_text(NEW, NAMES, LABELS))
    for tool in "transform", "diagnose", "describe", "plot":
        tools.refusal("source_changed", tool, **model)
    (tools.folder / "t.csv").unlink()
    tools.refusal("source_changed", "transform", **model)
    assert_allclose(tools.transform(**model, data=X[:2].tolist())["scores"], SCORES[:2, :2], rtol=1e-5)
    assert tools.plot(**model, kind="circle").png


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "npy"])
def test_every_row_is_saved_at_full_precision(tools, folder, model, suffix):
    tools.transform(**model, output_path=f"out.{suffix}")
    saved = {"csv": pd.read_csv, "parquet": pl.read_parquet, "xlsx": pd.read_excel, "npy": np.load}[suffix](
        folder / f"out.{suffix}"
    )
    if suffix != "npy":
        assert (list(saved.columns), list(saved["name"])) == (["name", "PC1", "PC2", "t2", "q"], LABELS)
        saved = saved[["PC1", "PC2"]].to_numpy()
    assert_allclose(saved, SCORES[:, :2], atol=1e-12)
    tools.refusal("file_exists", "transform", **model, output_path=f"out.{suffix}")
    tools.transform(**model, output_path=f"out.{suffix}", overwrite=True)
    assert {path.name for path in folder.iterdir()} == {"t.csv", f"out.{suffix}"}


def test_no_source_is_ever_written_to(tools, folder, model):
    tools.fit(path=tools.write("other.csv", csv_text(NEW, NAMES)))
    (folder / "alias.csv").hardlink_to(folder / "t.csv")
    for target in "t.csv", "alias.csv", "other.csv":
        before = (folder / target).read_bytes()
        assert "source" in tools.refusal("file_exists", "transform", **model, output_path=target, overwrite=True)
        assert (folder / target).read_bytes() == before
    assert "part" in tools.refusal("file_exists", "transform", **model, path="oth*.csv", output_path="other2.csv")


def test_a_failure_midway_leaves_the_old_file(tools, folder, model):
    tools.transform(**model, output_path="out.csv")
    earlier = (folder / "out.csv").read_text()
    rows = np.tile(X, (400, 1))
    rows[-1, 0] = np.inf
    np.save(folder / "bad.npy", rows)
    tools.refusal("non_finite", "transform", **model, path="bad.npy", output_path="out.csv", overwrite=True)
    assert (folder / "out.csv").read_text() == earlier
    assert len(list(folder.iterdir())) == 3


def test_labels_never_become_formulas(tools, folder):
    labels = ["=1+1", "+cmd", "@SUM(A1)", "-x", "-3", "{=A1}", "http://example.org"]
    model = {"model_id": tools.fit(data=X[:7].tolist(), row_names=labels, column_names=["=a", *"bcde"])["model_id"]}
    for suffix in "csv", "xlsx":
        tools.transform(**model, mode="reconstruct", output_path=f"out.{suffix}")
    saved = pd.read_csv(folder / "out.csv", dtype=str)
    assert [saved.columns[1], *saved.iloc[:5, 0]] == ["'=a", "'=1+1", "'+cmd", "'@SUM(A1)", "'-x", "-3"]
    cells = openpyxl.load_workbook(folder / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(label, "s", None) for label in labels]
