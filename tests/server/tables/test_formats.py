"""Every format gives the same PCA, whatever the extension says."""

import json
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import io, sparse

from tests.clients import Tools, left_out, warning
from tests.tables import csv_text, planted, reference

X = planted(30, 4, [3, 2]) * [1, 1e-12, 1e6, 1]
NAMES, LABELS = list("abcd"), [f"r{i}" for i in range(30)]
FRAME = pd.DataFrame(X, columns=NAMES).assign(name=LABELS)
POLARS = pl.DataFrame({"name": LABELS, **dict(zip(NAMES, X.T, strict=True))})
EMBEDDED = pl.DataFrame({"id": np.arange(30) + 2**60, "vector": X.tolist()})


def write_h5ad(path, store):
    with h5py.File(path, "w") as file:
        if store is np.asarray:
            file["X"] = X
        else:
            matrix, group = store(X), file.create_group("X")
            group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
            group.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": X.shape})
        for part, index in ("obs", LABELS), ("var", NAMES):
            file.create_group(part).attrs["_index"] = "_index"
            file[part]["_index"] = index
        kind = file["obs"].create_group("kind")
        kind.update(categories=["T", "B"], codes=np.arange(30) % 2)
        kind.attrs["encoding-type"] = "categorical"


def to_file(write):
    def save(path):
        with path.open("wb") as file:
            write(file)

    return save


WRITERS = {
    "parquet": POLARS.write_parquet,
    "arrow": POLARS.write_ipc,
    "arrow stream": POLARS.write_ipc_stream,
    "parquet lists": EMBEDDED.write_parquet,
    "parquet arrays": EMBEDDED.cast({"vector": pl.Array(pl.Float64, 4)}).write_parquet,
    "json records": POLARS.write_json,
    "json lines": POLARS.write_ndjson,
    "json lines of lists": EMBEDDED.write_ndjson,
    "json matrix": lambda path: path.write_text(json.dumps(X.tolist(), indent=1)),
    "json wrapped": lambda path: path.write_text(json.dumps({"version": 2, "rows": POLARS.to_dicts()}, indent=2)),
    "json columns": lambda path: path.write_text(json.dumps(FRAME.to_dict())),
    "json split": lambda path: path.write_text(json.dumps(FRAME.to_dict("split")), "utf-16"),
    "npy": to_file(lambda file: np.save(file, X)),
    "npy by columns": to_file(lambda file: np.save(file, np.asfortranarray(X.astype(">f8")))),
    "npy records": to_file(lambda file: np.save(file, FRAME[NAMES].to_records(index=False))),
    "npz": to_file(lambda file: np.savez_compressed(file, x=X, y=np.arange(30))),
    "npz sparse": to_file(lambda file: sparse.save_npz(file, sparse.csc_array(X))),
    "matrix market": to_file(lambda file: io.mmwrite(file, sparse.coo_array(X))),
    "matrix market dense": to_file(lambda file: io.mmwrite(file, X)),
    "savetxt": lambda path: np.savetxt(path, X, header="a b c d"),
    "xlsx": to_file(lambda file: FRAME.to_excel(file, engine="openpyxl", startrow=3, startcol=2)),
    "ods": to_file(lambda file: FRAME.to_excel(file, engine="odf", index=False)),
    "h5ad": lambda path: write_h5ad(path, np.asarray),
    "h5ad csr": lambda path: write_h5ad(path, sparse.csr_array),
    "h5ad csc": lambda path: write_h5ad(path, sparse.csc_array),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_formats_are_known_by_content(tools, folder, kind):
    WRITERS[kind](folder / "table [1].csv")
    fit = tools.fit(path="table [1].csv", scale="standard")
    assert_allclose(fit["explained_variance"], reference(X, "standard")[0])
    assert_allclose(tools.transform(model_id=fit["model_id"], path="table [1].csv")["scores"], fit["scores"])


@pytest.mark.parametrize("kind", sorted(set(WRITERS) - {"savetxt"}))
def test_a_truncated_file_is_unreadable(tools, folder, kind):
    WRITERS[kind](path := folder / "table")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10 + 3])
    tools.refusal("unreadable_table", "fit", path="table")


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("sign", [1, -1])
def test_matrix_market_stores_one_triangle_of_a_symmetric_matrix(tools, folder, store, sign):
    square = planted(6, 6, [3])
    square += sign * square.T.copy()
    io.mmwrite(folder / "t.mtx", store(square), symmetry="symmetric" if sign > 0 else "skew-symmetric")
    assert_allclose(tools.fit(path="t.mtx", n_components=3)["explained_variance"], reference(square)[0][:3])


def test_long_keys_name_rows_exactly(tools, folder):
    EMBEDDED.write_parquet(folder / "e.parquet")
    assert tools.fit(path="e.parquet")["row_names"][:2] == [str(2**60), str(2**60 + 1)]


def test_arrays_that_are_no_table(tools, folder):
    np.save(folder / "objects.npy", np.array([[{}, 1]], object))
    np.save(folder / "cube.npy", np.zeros((2, 2, 2)))
    np.savez(folder / "two.npz", train=X, test=X[:9])
    pl.DataFrame({"v": [[1.0, 2], [3.0]]}).write_parquet(folder / "ragged.parquet")
    assert "pickled" in tools.refusal("unreadable_table", "fit", path="objects.npy")
    assert "2-D" in tools.refusal("unreadable_table", "fit", path="cube.npy")
    assert "differ in length" in tools.refusal("unreadable_table", "fit", path="ragged.parquet")
    assert "'train' and 'test'" in tools.refusal("ambiguous_table", "fit", path="two.npz")
    assert tools.fit(path="two.npz", read={"sheet": "test"})["n_rows"] == 9


def test_sparse_indices_out_of_bounds_are_refused(tools, folder):
    np.savez(folder / "bad.npz", format="csr", shape=[2, 2], data=[1.0, 2], indices=[0, 99999], indptr=[0, 1, 2])
    tools.refusal("unreadable_table", "fit", path="bad.npz")


def test_a_workbook_with_notes_titles_errors_and_several_sheets(tools, folder):
    book, curves = openpyxl.Workbook(), np.round(planted(6, 8, [1], noise=0.02) + np.linspace(3, 5, 8), 3)
    book.active.append(["Notes on the curves, 2004"])
    for name in "spot", "forward":
        sheet = book.create_sheet(name)
        for row in [[None, "Yield curves"], [], ["Maturity"], ["years:", *np.arange(1, 9) / 2], []]:
            sheet.append(row)
        for day, row in enumerate(curves.tolist(), 1):
            sheet.append([pd.Timestamp(2026, 5, day), *row])
        sheet.append([pd.Timestamp(2026, 5, 9), "#VALUE!"])
        sheet.append(["Source: own work"])
        book.save(folder / f"{name}.xlsx")
    assert "'spot' and 'forward'" in tools.refusal("ambiguous_table", "fit", path="forward.xlsx")
    assert "'spot'" in tools.refusal("invalid_argument", "fit", path="forward.xlsx", read={"sheet": "nope"})
    for arguments in {"path": "spot.xlsx"}, {"path": "forward.xlsx", "read": {"sheet": "forward"}}:
        fit = tools.fit(**arguments)
        assert (fit["columns"][:2], fit["row_names"][0]) == (["0.5", "1"], "2026-05-01")
        assert_allclose(fit["explained_variance"], reference(curves)[0][:5])
        assert warning(fit, "suspect_values") is None


def test_text_numbers_in_a_workbook_do_not_change_real_ones(tools, folder):
    book = openpyxl.Workbook()
    for row in [["a", "b", "ok"], [1.234, 1, True], ["2,5", 5, False], [3.125, 2, True], ["1.025", 4, True]]:
        book.active.append(row)
    book.save(folder / "mixed.xlsx")
    fit = tools.fit(path="mixed.xlsx")
    assert_allclose(fit["explained_variance"], reference([[1.234, 1], [2.5, 5], [3.125, 2], [1025, 4]])[0])
    assert left_out(fit) == {"category": ["ok"]}


def test_parts_are_joined_in_natural_order_and_by_name(tools, folder):
    (folder / "parts").mkdir()
    (folder / "parts" / "README.md").write_text("About these files")
    for number, rows, order in (
        (1, slice(10), [0, 1, 2, 3]),
        (2, slice(10, 20), [3, 1, 0, 2]),
        (10, slice(20, 30), [0, 1, 2, 3]),
    ):
        tools.write(f"parts/part{number}.csv", csv_text(X[rows][:, order], [NAMES[j] for j in order], LABELS[rows]))
    for path in "parts", "parts/part*.csv", "**/*.csv":
        fit = tools.fit(path=path, scale="standard")
        assert (fit["row_names"], fit["input"]["parts"]) == (LABELS, 3)
        assert_allclose(fit["explained_variance"], reference(X, "standard")[0])
    tools.write("parts/part11.csv", csv_text(X, list("abcz"), LABELS))
    assert "part11.csv" in tools.refusal("column_mismatch", "fit", path="parts")


def test_a_plain_zip_says_to_unpack_it(tools, folder):
    with zipfile.ZipFile(folder / "t.zip", "w") as archive:
        archive.writestr("t.csv", "a,b\n1,2\n")
    assert "Unpack" in tools.refusal("unreadable_table", "fit", path="t.zip")


@pytest.mark.parametrize("kind", ["parquet", "arrow", "arrow stream"])
def test_columnar_files_are_read_where_pyarrow_has_no_wheel(tools, folder, monkeypatch, kind):
    WRITERS[kind](folder / "table")
    monkeypatch.setattr("pca_server.tables.read.columnar._has_pyarrow", lambda: False)
    assert_allclose(tools.fit(path="table", scale="standard")["explained_variance"], reference(X, "standard")[0])


def test_an_arrow_record_batch_past_the_limit_is_refused(folder, monkeypatch):
    pl.DataFrame(planted(80_000, 4, [3])).write_ipc(folder / "table")
    monkeypatch.setattr("pca_server.limits.RECORD_BATCH_BYTES", 2**20)
    assert "record batch of 2 MB" in Tools(folder, 2**20).refusal("too_large", "fit", path="table")
