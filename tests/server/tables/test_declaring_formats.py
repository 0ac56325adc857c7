"""What a format declares comes before any guess."""

import gzip
import json
import pickle
import sqlite3
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from pyarrow import feather, parquet
from scipy import io, sparse

from tests.clients import Tools, left_out, warning
from tests.tables import planted, reference

N = 40
X = np.round(planted(N, 3, [3, 2]), 3)
FRAME = pd.DataFrame(X, columns=list("abc"))
GROUPS = np.where(X[:, 0] > np.median(X[:, 0]), "high", "low")
COUNTS = np.random.default_rng(0).poisson(0.7, (N, 12))


def holds(fit, x=X):
    expected = reference(x)[0]
    assert_allclose(fit["explained_variance"], expected[: len(fit["explained_variance"])])
    return fit["n_rows"] == len(x) and fit["n_columns"] == x.shape[1]


def levels(tools, fit):
    described = tools.describe(model_id=fit["model_id"])["categories"]
    return {(level["column"], level["level"]): level["count"] for level in described}


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_make_categories_but_leave_ratings_numbers(tools, folder, write):
    answers = np.random.default_rng(0).integers(1, 4, (N, 3))
    frame = pd.DataFrame(answers, columns=["q1", "q2", "q3"]).assign(region=np.arange(N) % 3 + 1, a=X[:, 0])
    scale = {1: "Hardly", 2: "So-so", 3: "Much"}
    labels = {"q1": scale, "q2": scale, "q3": scale, "region": {1: "North", 2: "South", 3: "East"}}
    write(frame, str(folder / "t"), variable_value_labels=labels, column_labels={"q1": "I like it"})
    fit = tools.fit(path="t")
    assert holds(fit, np.c_[answers, X[:, 0]])
    assert levels(tools, fit) == {("region", "North"): 14, ("region", "South"): 13, ("region", "East"): 13}
    for where in "region = 'South'", "region = 2":
        assert tools.fit(path="t", where=where)["n_rows"] == 13
    assert tools.inspect(path="t")["columns"][0]["description"] == "I like it"


def test_declared_missing_values_are_missing(tools, folder):
    coded = FRAME.assign(a=np.where(np.arange(N) < 3, 7.0, X[:, 0]))
    pyreadstat.write_sav(coded, str(folder / "t.sav"), missing_ranges={"a": [7.0]})
    assert holds(tools.fit(path="t.sav"), X[3:])
    pyreadstat.write_dta(
        FRAME.assign(a=["a"] * 3 + X[3:, 0].tolist()), str(folder / "t.dta"), missing_user_values={"a": ["a"]}
    )
    assert holds(tools.fit(path="t.dta"), X[3:])


@pytest.mark.parametrize("write", [pyreadstat.write_xport, pyreadstat.write_por])
def test_transport_formats(tools, folder, write):
    write(FRAME, str(folder / "t"))
    assert holds(tools.fit(path="t"))


ARFF = "% A comment, with 'a quote\n@RELATION t\n@attribute 'a a' REAL\n@attribute b real\n@attribute c numeric\n"


def test_arff_with_quotes_comments_and_gaps(tools):
    lines = [f"{a},{b},{c},{['x', chr(39) + 'y, z' + chr(39)][row % 2]}" for row, (a, b, c) in enumerate(X)]
    content = f"{ARFF}@attribute kind {{x,'y, z'}}\n@data\n% here\n" + "\n".join([*lines, "?,1,2,x"]) + "\n"
    fit = tools.fit(path=tools.write("t", content))
    assert (holds(fit), fit["columns"]) == (True, ["a a", "b", "c"])
    assert levels(tools, fit) == {("kind", "x"): 20, ("kind", "y, z"): 20}


def test_sparse_arff(tools):
    cells = [[f"{j} {v}" for j, v in enumerate(row[:3]) if v] + ["3 y"] * (n % 4 == 0) for n, row in enumerate(COUNTS)]
    content = f"{ARFF}@attribute kind {{x,y}}\n@data\n" + "\n".join("{" + ", ".join(row) + "}" for row in cells)
    fit = tools.fit(path=tools.write("t", content))
    assert (holds(fit, COUNTS[:, :3]), levels(tools, fit)) == (True, {("kind", "x"): 30, ("kind", "y"): 10})


def test_gct_keeps_what_it_says_of_samples_and_drops_what_it_says_of_genes(tools):
    lines = [["#1.3"], [3, N, 1, 2], ["id", "length", *(f"s{n}" for n in range(N))]]
    lines += [["arm", "na", *GROUPS], ["dose", "na", *X[:, 1] * 2]]
    lines += [[f"g{j}", 1000 + j, *X[:, j]] for j in range(3)]
    path = tools.write("t", "\n".join("\t".join(map(str, line)) for line in lines))
    fit = tools.fit(path=path, **warning(tools.fit(path=path), "wrong_shape")["fix"])
    assert (holds(fit), levels(tools, fit)) == (True, {("arm", "high"): 20, ("arm", "low"): 20})
    assert [column["name"] for column in tools.describe(model_id=fit["model_id"])["supplementary"]] == ["dose"]


def test_a_web_page_with_spans_footnotes_and_other_tables(tools):
    def cells(row):
        group = f"<td rowspan=20>g{row // 20}" * (row % 20 == 0)
        return f"<tr>{group}" + "".join(f"<td><b>{value}</b><sup>1</sup>" for value in X[row])

    table = "<table id=data><tr><th>group<th>a<th>b<th>c" + "".join(map(cells, range(N))) + "</table>"
    page = f"<!DOCTYPE html><script>x='<table>'</script><table><tr><td>Home<td>2024</table>{table}"
    fit = tools.fit(path=tools.write("t.xls", page))
    assert (holds(fit), levels(tools, fit)) == (True, {("group", "g0"): 20, ("group", "g1"): 20})
    twice = page + table.replace("id=data", "")
    assert "'data'" in tools.refusal("ambiguous_table", "fit", text=twice)
    assert holds(tools.fit(text=twice, read={"sheet": "3"}))
    assert "cut short" in tools.refusal("unreadable_table", "fit", text=page[:-200])


@pytest.mark.parametrize("packed", [False, True])
def test_a_10x_folder_has_cells_as_rows(tools, folder, packed):
    (run := folder / "run").mkdir()
    io.mmwrite(run / "matrix.mtx", sparse.coo_array(COUNTS.T))
    (run / "features.tsv").write_text("".join(f"ENSG{j}\tGene{j}\tGene Expression\n" for j in range(12)))
    (run / "barcodes.tsv").write_text("".join(f"AC{n}-1\n" for n in range(N)))
    for file in list(run.iterdir()) if packed else ():
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    fit = tools.fit(path="run")
    assert (holds(fit, COUNTS), fit["columns"][:2], fit["row_names"][:2]) == (
        True,
        ["Gene0", "Gene1"],
        ["AC0-1", "AC1-1"],
    )
    next(run.glob("barcodes*")).write_text("AC0-1\n")
    tools.refusal("source_changed", "describe", model_id=fit["model_id"])
    assert "one run" in tools.refusal("unreadable_table", "fit", path="run")


def test_h5ad_layers_and_numeric_observations(folder):
    n = 4000
    x, tools = planted(n, 3, [3]), Tools(folder, 64 * 2**20)
    with h5py.File(folder / "t", "w") as file:
        file["X"], file["layers/counts"] = x * 2, x
        for part, index in ("obs", [f"c{row}" for row in range(n)]), ("var", list("abc")):
            file.create_group(part).attrs["_index"] = "_index"
            file[part]["_index"] = index
        file["obs/depth"] = x @ reference(x)[1][0]
        for extra in range(90):
            file[f"obs/qc{extra}"] = np.random.default_rng(extra).random(n)
    assert "'counts'" in tools.fit(path="t")["input"]["notes"][0]
    fit = tools.fit(path="t", read={"sheet": "counts"})
    best = tools.describe(model_id=fit["model_id"])["supplementary"][0]
    assert (holds(fit, x), best["name"], abs(best["best_correlation"])) == (True, "depth", 1)
    assert "'counts'" in tools.refusal("invalid_argument", "fit", path="t", read={"sheet": "nope"})


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
def test_pandas_index_and_categories(tools, folder, write):
    frame = FRAME.assign(kind=pd.Categorical(np.arange(N) % 2 * 5)).set_axis(np.arange(N) ** 2 + 3)
    write(pa.Table.from_pandas(frame), folder / "t")
    fit = tools.fit(path="t")
    assert (holds(fit), fit["row_names"][:3], left_out(fit)["category"]) == (True, ["3", "4", "7"], ["kind"])


ODD_COLUMNS = {
    "period": pd.period_range("2020-01", periods=N, freq="M"),
    "interval": pd.interval_range(0, N),
    "ragged": [[1.0] * (row % 3) for row in range(N)],
    "zone": pd.date_range("2020", periods=N, tz="+05:30"),
}


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_one_odd_column_is_left_out_and_reported(tools, folder, write, kind):
    write(pa.Table.from_pandas(FRAME.assign(odd=ODD_COLUMNS[kind])), folder / "t")
    fit = tools.fit(path="t")
    assert (holds(fit), left_out(fit)) == (True, {"label" if kind == "zone" else "unreadable": ["odd"]})


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
def test_a_tensor_is_a_matrix(tools, folder, write):
    write(pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(X)}), folder / "t")
    assert holds(tools.fit(path="t"))


@pytest.mark.parametrize("memory", [2**31, 2**20])
def test_partition_keys_are_categories(folder, memory):
    x, tools = planted(30_000, 3, [3]), Tools(folder, memory)
    years, sites = 2020 + np.arange(len(x)) // 10_000, np.where(np.arange(len(x)) % 2, "a b", "c")
    pd.DataFrame(x, columns=list("abc")).assign(year=years, site=sites).to_parquet(
        folder / "t", partition_cols=["year", "site"]
    )
    assert levels(tools, tools.fit(path="t"))["site", "a b"] == 15_000
    assert holds(tools.fit(path="t", where="year >= 2021 AND site = 'c'"), x[10_000::2])


def test_merged_hidden_and_spilled_cells(tools, folder):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([None, "group", *"abc"])
    for row, values in enumerate(X.tolist()):
        sheet.append([None, f"g{row // 20}", *values])
    sheet.append([None, "g1", 1, "#N/A", 2])
    sheet.merge_cells("B2:B21")
    sheet.merge_cells("B22:B41")
    sheet.row_dimensions[5].hidden = sheet.row_dimensions[6].hidden = True
    book.save(folder / "plain.xlsx")
    with zipfile.ZipFile(folder / "plain.xlsx") as plain, zipfile.ZipFile(folder / "t.xlsx", "w") as spilled:
        for name in plain.namelist():
            spilled.writestr(name, plain.read(name).replace(b"#N/A", b"#SPILL!"))
    fit = tools.fit(path="t.xlsx")
    assert (holds(fit), levels(tools, fit)) == (True, {("group", "g0"): 20, ("group", "g1"): 20})
    assert "2 hidden rows" in fit["input"]["notes"][0]


def test_a_second_table_on_a_sheet(tools, folder):
    book = openpyxl.Workbook()
    for row in [list("abc"), *X.tolist(), [], ["Means by year"], ["x", "y", "z"], [1, 2, 3], [4, 6, 5]]:
        book.active.append(row)
    book.save(folder / "t.xlsx")
    fit = tools.fit(path="t.xlsx")
    assert (holds(fit), "read.header_row=44" in warning(fit, "suspect_values")["message"]) == (True, True)
    assert tools.fit(path="t.xlsx", read={"header_row": 44})["columns"] == list("xyz")


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_json_of_two_kinds_of_keys_is_read_right_or_asked_about(tools, orient):
    years, names = FRAME.set_axis([2019, 2020, 2021], axis=1), [f"r{row}" for row in range(N)]
    for frame in years, FRAME, FRAME.set_axis(names).assign(kind=GROUPS):
        assert holds(tools.fit(text=frame.to_json(orient=orient)))
    for frame in years.set_axis(names), FRAME.set_axis(names):
        assert "read.orient" in tools.refusal("ambiguous_table", "fit", text=frame.to_json(orient=orient))
        assert holds(tools.fit(text=frame.to_json(orient=orient), read={"orient": orient}))


def test_a_ragged_list_in_json_is_left_out(tools):
    records = [{**row, "tags": [1] * (n % 3 + 1)} for n, row in enumerate(FRAME.to_dict("records"))]
    assert holds(tools.fit(text=json.dumps(records)))


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda path: path.write_bytes(pickle.dumps(FRAME)), "pickle"),
        (lambda path: io.savemat(path, {"x": X}, appendmat=False), "MATLAB"),
        (lambda path: sqlite3.connect(path).execute("create table t (a)").connection.close(), "SQLite"),
        (lambda path: path.write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t2\n"), "plink2"),
        (lambda path: path.write_bytes(gzip.compress(b"RDX3\nX\n\0\0\0\3")), "R workspace"),
    ],
)
def test_a_known_format_that_is_not_read_is_named(tools, folder, save, words):
    save(folder / "t.csv")
    assert words in tools.refusal("unreadable_table", "fit", path="t.csv")
