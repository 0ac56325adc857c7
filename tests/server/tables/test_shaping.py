"""where, pivot, annotations and the choice of rows, against pandas: held, streamed and sparse."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.clients import Tools, left_out, warning
from tests.tables import csv_text, planted, reference

X = planted(30, 4, [3, 2]).round(3)
NAMES, LABELS = list("abcd"), [f"s{row}" for row in range(30)]
TEXT = csv_text(X, NAMES, LABELS)
CONDITIONS = [
    ("year >= 2022", lambda f: f.year >= 2022),
    ("shift <> 'night' OR year = 2020", lambda f: f["shift"].isin(["day", "late"]) | (f.year == 2020)),
    ("amount > 1 AND item NOT IN ('i0')", lambda f: (f.amount > 1) & (f["item"] != "i0")),
    (
        "NOT (year BETWEEN 2021 AND 2022) AND shift IS NOT NULL",
        lambda f: ~f.year.between(2021, 2022) & f["shift"].notna(),
    ),
]


def long_table(rng, n, n_sites):
    site = rng.integers(0, n_sites, n)
    return pd.DataFrame(
        {
            "site": [f"site {number}" for number in site],
            "zone": np.array(["north", "south", "east"])[site % 3],
            "item": [f"i{number}" for number in rng.integers(0, 6, n)],
            "year": rng.integers(2020, 2024, n),
            "shift": rng.choice(np.array(["day", "late", "night", None]), n),
            "amount": np.where(rng.random(n) < 0.02, np.nan, rng.lognormal(1 + site % 4 / 4, 1, n).round(2)),
        }
    )


def saved_rows(tools, fit):
    """The fitted rows themselves, by name."""
    tools.transform(model_id=fit["model_id"], mode="reconstruct", output_path="rows.parquet", overwrite=True)
    rows = pd.read_parquet(tools.folder / "rows.parquet")
    return rows.set_index(rows.columns[0])


@pytest.mark.parametrize("seed", range(12))
def test_where_pivot_and_annotations_agree_with_pandas(folder, seed):
    rng, is_streamed = np.random.default_rng(seed), seed % 4 == 3
    tools, frame = Tools(folder, 2**21 if is_streamed else 2**31), long_table(rng, 25_000 if is_streamed else 2500, 25)
    frame.to_csv(folder / "long.csv", index=False)
    sheet = pd.DataFrame({"size": rng.normal(size=28), "place": [f"site {n}" for n in range(2, 30)]})
    sheet = sheet.assign(owner=rng.choice(["x", "y", "z"], 28)).sample(frac=1, random_state=seed)
    sheet.to_csv(folder / "sites.csv", index=False)
    (where, meets), aggregate = CONDITIONS[seed // 3], ["sum", "mean", "count"][seed % 3]

    cells = frame[meets(frame)].groupby(["site", "item"]).amount
    wide = (cells.sum(min_count=1) if aggregate == "sum" else cells.agg(aggregate)).unstack(
        fill_value=np.nan if aggregate == "mean" else 0
    )
    about = sheet.set_index("place").reindex(wide.index)
    wide = wide[about.owner != "z"].dropna()
    about = about.loc[wide.index]

    assert tools.inspect(path="long.csv")["input"].get("streamed", False) == is_streamed
    fit = tools.fit(
        path="long.csv",
        where=f"({where}) AND (owner IS NULL OR owner <> 'z')",
        pivot={"rows": ["site"], "columns": "item", "values": "amount", "aggregate": aggregate},
        annotations="sites.csv",
        n_components=6,
        missing="drop",
    )
    pd.testing.assert_frame_equal(saved_rows(tools, fit), wide.astype(float), check_like=True, check_names=False)
    assert fit["input"]["annotations"]["unmatched_rows"] == 2
    described = tools.describe(model_id=fit["model_id"], components=[1])
    scores = pd.Series([row[0] for row in fit["scores"]], fit["row_names"])
    assert described["supplementary"][0]["correlation"][0] == pytest.approx(scores.corr(about["size"]), abs=1e-4)
    zones = frame.groupby("site").zone.first()[wide.index]
    expected = {**about.owner.value_counts(), **zones.value_counts()}
    assert {level["level"]: level["count"] for level in described["categories"]} == expected


@pytest.mark.parametrize("kind", ["held", "streamed", "sparse"])
def test_choosing_rows_of_a_large_table(folder, kind):
    rng, n = np.random.default_rng(0), 60_000
    x, tools = rng.poisson(0.4, (n, 6)) * np.arange(1.0, 7), Tools(folder, 2**22 if kind == "streamed" else 2**31)
    if kind == "sparse":
        sparse.save_npz(folder / "t.npz", sparse.csr_array(x))
    else:
        np.save(folder / "t.npy", x)
    path, numbers = next(folder.glob("t.*")).name, np.arange(1, n + 1)
    fit = tools.fit(path=path, where="x1 < 3", rows=["1*", "2*", "3*", "4*", "5*"], exclude_rows=["*77"])
    is_chosen = (x[:, 0] < 3) & np.isin(numbers.astype(str).astype("U1"), list("12345")) & (numbers % 100 != 77)
    assert fit["input"].get("streamed", False) == (kind == "streamed")
    assert_allclose(fit["explained_variance"], reference(x[is_chosen])[0][:5])
    page = tools.transform(model_id=fit["model_id"], offset=50_000, limit=3)
    assert page["row_names"] == numbers[is_chosen][50_000:50_003].astype(str).tolist()


def test_a_streamed_table_takes_annotations_and_yes_or_no(folder):
    n, tools = 40_000, Tools(folder, 2**23)
    x = planted(n, 12, [3]).round(3)
    frame = pd.DataFrame(x).add_prefix("v").assign(site=np.arange(n) % 50, ok=np.where(x[:, 0] > 0, "yes", "no"))
    frame.assign(site=frame.site.map("site {}".format)).to_csv(folder / "t.csv", index=False)
    tools.write("sites.csv", "site,kind\n" + "".join(f"site {site},{'ab'[site < 45]}\n" for site in range(50)))
    fit = tools.fit(path="t.csv", annotations="sites.csv", where="kind = 'b'", columns=["v*", "ok"])
    assert fit["input"]["streamed"]
    assert_allclose(fit["explained_variance"], reference(np.c_[x, x[:, 0] > 0][frame.site < 45])[0][:5])
    assert "streamed" in tools.refusal("too_large", "fit", path="t.csv", transpose=True)


def test_numbers_that_name_the_columns_are_sorted_with_their_values(tools):
    wide = pd.DataFrame(planted(9, 4, [3]) + np.arange(4), columns=[30, 10, 400, 20])
    long = wide.rename_axis(index="site", columns="depth").stack().rename("value").reset_index()
    fit = tools.fit(text=long.to_csv(index=False), pivot={"rows": ["site"], "columns": "depth", "values": "value"})
    variables = tools.describe(model_id=fit["model_id"])["variables"]
    assert [each["name"] for each in variables] == ["10", "20", "30", "400"]
    assert_allclose([each["mean"] for each in variables], wide.mean().sort_index())


@pytest.mark.parametrize("aggregate", [None, "mean"])
def test_keys_as_people_type_them_pivot_as_clean_ones(tools, aggregate):
    wide = pd.DataFrame(
        planted(6, 3, [3]), ["Le Mans", "Nice", "Metz", "Caen", "Lille", "Tours"], ["thé", "milk", "rice"]
    )
    long = wide.rename_axis(index="site", columns="product").stack().rename("amount").reset_index()
    long["region"] = np.repeat(["west", "east"] * 3, 3)
    long = pd.concat([long, long.assign(amount=0.0)], ignore_index=True) if aggregate else long
    long.loc[[2, 5, 17], "site"] = ["Le  Mans", "NICE", "tours."]
    long.loc[[3, 7, 11], "product"] = ["the\u0301", "Milk", "ｒｉｃｅ"]
    pivot = {"rows": ["site"], "columns": "product", "values": "amount"} | (
        {"aggregate": aggregate} if aggregate else {}
    )
    fit = tools.fit(text=long.to_csv(index=False), pivot=pivot)
    assert_allclose(fit["explained_variance"], reference(wide / (2 if aggregate else 1))[0])
    assert "Taken as one word: 'Le  Mans' for 'Le Mans', 'NICE' for 'Nice'" in fit["input"]["notes"][0]
    assert {level["level"]: level["count"] for level in tools.describe(model_id=fit["model_id"])["categories"]} == {
        "west": 3,
        "east": 3,
    }


@pytest.mark.parametrize(
    ("columns", "aggregate"),
    [(["Cat", "cat"], {}), (["AA", "Aa"], {"aggregate": "sum"}), (["0031x00aB", "0031x00Ab"], {"aggregate": "sum"})],
)
def test_keys_whose_case_matters_stay_apart(tools, columns, aggregate):
    wide = pd.DataFrame(planted(6, 3, [3]), columns=[*columns, "other"])
    long = wide.rename_axis(index="site", columns="gene").stack().rename("amount").reset_index()
    fit = tools.fit(
        text=long.to_csv(index=False), pivot={"rows": ["site"], "columns": "gene", "values": "amount", **aggregate}
    )
    assert_allclose(fit["explained_variance"], reference(wide)[0])


def test_a_large_and_empty_pivot_stays_sparse(folder):
    rng, n = np.random.default_rng(0), 30_000
    users, items = rng.integers(0, 6000, n), rng.integers(0, 4000, n) * (rng.random(n) < 0.9)
    pd.DataFrame({"user": users, "item": items}).to_parquet(folder / "t.parquet")
    # Dense, the counts would take 190 MB.
    pivot = {"rows": ["user"], "columns": "item", "aggregate": "count"}
    fit = Tools(folder, 2**26).fit(path="t.parquet", pivot=pivot, n_components=1)
    counts = sparse.csr_array((np.ones(n), (np.unique(users, return_inverse=True)[1], items)))
    variance = (counts.power(2).sum() - (counts.sum(axis=0) ** 2).sum() / counts.shape[0]) / (counts.shape[0] - 1)
    assert fit["total_variance"] == pytest.approx(variance)


LONG = pd.DataFrame(X, LABELS, NAMES).rename_axis("sample").reset_index().melt("sample")
PIVOT = {"rows": ["sample"], "columns": "variable", "values": "value"}


def test_repeats_need_an_aggregate_and_an_absent_cell_is_missing_without_one(tools):
    twice = pd.concat([LONG, LONG[31:32]]).to_csv(index=False)
    assert "sample 's1' and variable 'b'" in tools.refusal("ambiguous_table", "fit", text=twice, pivot=PIVOT)
    assert_allclose(
        tools.fit(text=LONG[1:].to_csv(index=False), pivot=PIVOT)["explained_variance"], reference(X[1:])[0]
    )


def test_new_rows_are_pivoted_as_the_fitted_ones_were(tools):
    fit = tools.fit(text=LONG.to_csv(index=False), pivot={**PIVOT, "aggregate": "sum"})
    model = {"model_id": fit["model_id"]}
    assert tools.transform(**model, text=LONG.to_csv(index=False), where="sample = 's3'")["scores"] == [
        fit["scores"][3]
    ]
    assert tools.transform(**model, text=TEXT)["scores"] == fit["scores"]
    without_d = tools.transform(**model, text=LONG.to_csv(index=False), where="variable <> 'd'")
    assert without_d["scores"] == tools.transform(**model, text=csv_text(X * [1, 1, 1, 0], NAMES))["scores"]


def test_excluded_rows_are_described_and_drawn_but_not_fitted(tools):
    fit = tools.fit(text=TEXT, exclude_rows=["s2*"], n_components=2)
    is_fitted = np.array([not label.startswith("s2") for label in LABELS])
    assert_allclose(fit["explained_variance"], reference(X[is_fitted])[0][:2])
    expected = (X - X[is_fitted].mean(axis=0)) @ np.array(fit["components"]).T
    model = {"model_id": fit["model_id"]}
    shown = tools.describe(**model)["supplementary_rows"]
    assert len(shown) == 11
    assert_allclose([row["score"] for row in shown], expected[[LABELS.index(row["name"]) for row in shown]], atol=1e-4)
    looked_up = tools.describe(**model, rows=["S21", "s1"])["rows"]
    assert [(row["name"], row.get("supplementary")) for row in looked_up] == [("s21", True), ("s1", None)]
    tools.plot(**model, kind="scores", output_path="t.svg")
    assert ">s21<" in (tools.folder / "t.svg").read_text()


def test_a_row_that_was_excluded_for_its_values_does_not_stop_the_description(tools):
    x = np.abs(X) + 1
    x[0, 0], x[1] = -1, 1e9
    model = {
        "model_id": tools.fit(text=csv_text(x, NAMES, LABELS), exclude_rows=["s0", "s1"], preprocess="log")["model_id"]
    }
    assert [row["name"] for row in tools.describe(**model)["supplementary_rows"]] == ["s1"]
    assert "too far out to draw: 's1'" in tools.plot(**model, kind="scores").text


def test_rows_without_names_keep_their_numbers(tools):
    x = X.copy()
    x[20] += 60
    fit = tools.fit(data=x.tolist(), exclude_rows=[3, 4])
    assert fit["row_names"][:4] == ["1", "2", "5", "6"]
    assert tools.diagnose(model_id=fit["model_id"])["outliers"]["rows"][0]["name"] == "21"


def test_a_name_that_matches_exactly_is_no_wildcard(tools):
    text = csv_text(X, ["a*", "ab", "ac", "d"], ["s*", *LABELS[1:]])
    fit = tools.fit(text=text, exclude=["a*"], exclude_rows=["s*"])
    assert (fit["columns"], fit["n_rows"]) == (["ab", "ac", "d"], 29)
    assert tools.fit(text=text, columns=["*"], exclude=["*c"])["columns"] == ["a*", "ab", "d"]
    assert [each["name"] for each in tools.describe(model_id=fit["model_id"], columns=["*c", "d"])["variables"]] == [
        "ac",
        "d",
    ]
    assert "matches no column" in tools.refusal("invalid_argument", "fit", text=text, columns=["z*"])
    assert "Did you mean 's12'" in tools.refusal("invalid_argument", "fit", text=text, rows=["s12x"])


def sheet(names, more=""):
    return "arm,name\n" + "".join(f"{'xy'[row % 2]},{name}\n" for row, name in enumerate(names)) + more


def test_annotations_are_confined_fingerprinted_and_protected(tools, folder):
    (folder.parent / "outside.csv").write_text(sheet(LABELS))
    tools.refusal("path_not_allowed", "fit", text=TEXT, annotations=str(folder.parent / "outside.csv"))
    tools.transform(model_id=tools.fit(text=TEXT)["model_id"], output_path="scores.csv")
    model = {"model_id": tools.fit(text=TEXT, annotations="scores.csv")["model_id"]}
    tools.refusal("file_exists", "transform", **model, output_path="scores.csv", overwrite=True)
    tools.write("scores.csv", sheet(LABELS))
    assert "scores.csv" in tools.refusal("source_changed", "describe", **model)


def test_keys_of_annotations(tools):
    def fit(content, text=TEXT):
        return tools.fit(text=text, annotations=tools.write("sheet.csv", content))

    assert "'s0' and 's1'" in warning(fit(sheet(LABELS[2:])), "suspect_values")["message"]
    files = csv_text(X, NAMES, [f"/runs/{label.upper()}.sorted.bam" for label in LABELS])
    assert fit(sheet(LABELS), files)["input"]["annotations"]["matched_rows"] == 30
    tools.write("sheet.csv", sheet(LABELS, "x,s4\n"))
    assert "'s4' stands more than once" in tools.refusal("ambiguous_table", "fit", text=TEXT, annotations="sheet.csv")
    tools.write("sheet.csv", sheet(range(30)))
    # An index from 0 matches all but one of the numbers from 1, each with the wrong row.
    tools.refusal("column_mismatch", "fit", data=X.tolist(), annotations="sheet.csv")
    numbered = fit(sheet(range(1, 31)), csv_text(X, NAMES, list(map(str, range(30, 0, -1))), "id"))
    assert (numbered["columns"], left_out(numbered)["category"]) == (NAMES, ["arm"])


def test_annotations_on_another_sheet(tools, folder):
    with pd.ExcelWriter(folder / "t.xlsx", engine="openpyxl") as book:
        pd.DataFrame(X, LABELS, NAMES).to_excel(book, sheet_name="Data")
        pd.DataFrame({"arm": ["x", "y"] * 15}, LABELS).to_excel(book, sheet_name="Samples")
    assert tools.fit(path="t.xlsx", annotations="t.xlsx#Samples", where="arm = 'x'")["row_names"] == LABELS[::2]


SCALE = ["Never", "2", "None of these", "Often", "Always"]
CODES = np.random.default_rng(0).integers(0, 5, (30, 3))
ANSWERS = pd.DataFrame(np.array(SCALE)[CODES], columns=["q1", "q2", "q3"]).assign(
    age=X[:, 0], town=["p", "q", "r"] * 10
)


def test_worded_answers_are_numbered_in_order_for_new_rows_too(tools):
    text = ANSWERS.to_csv(index=False).replace("Often", "often ")
    fit = tools.fit(text=text + "Refused,Never,Never,0,p\n", read={"levels": SCALE})
    assert_allclose(fit["explained_variance"], reference(np.c_[CODES, X[:, 0]])[0])
    assert "'Refused'" in warning(fit, "suspect_values")["message"]
    one = tools.transform(model_id=fit["model_id"], text="q1,q2,q3,age\n2,Always,Never,0.5", mode="reconstruct")
    assert one["reconstructed"][0] == pytest.approx([2, 5, 1, 0.5])
    assert tools.fit(text=text, read={"levels": SCALE}, where="q1 >= 4")["n_rows"] == (CODES[:, 0] >= 3).sum()
    assert "'Never'" in tools.refusal("invalid_argument", "fit", text=text, read={"levels": ["Bad", "Good"]})


@pytest.mark.parametrize(
    ("no", "yes"), [("No", "Yes"), ("false", "true"), ("Not.tea", "Black"), ("F", "M"), ("-", "+"), ("", "x")]
)
def test_two_levels_are_0_and_1(tools, no, yes):
    flags = X[:, 1] > 0
    text = pd.DataFrame({"a": X[:, 0], "flag": np.where(flags, yes, no)}).to_csv(index=False)
    fit = tools.fit(text=text, columns=["a", "flag"])
    assert fit["input"]["coded"][0]["values"] == {no: 0, yes: 1}
    assert_allclose(saved_rows(tools, fit)["flag"], flags, atol=1e-9)
    new = tools.transform(model_id=fit["model_id"], text=f"a,flag\n0.5,{yes}\n", mode="reconstruct")
    assert new["reconstructed"][0] == pytest.approx([0.5, 1])


def test_one_unit_throughout_can_be_fitted_by_name(tools):
    frame = pd.DataFrame({"a": X[:, 0], "mass": [f"{value} kg" for value in X[:, 1]]})
    fit = tools.fit(text=frame.to_csv(index=False), columns=["a", "mass"])
    assert_allclose(fit["explained_variance"], reference(X[:, :2])[0])
    frame.loc[3, "mass"] = "80 g"
    tools.refusal("invalid_argument", "fit", text=frame.to_csv(index=False), columns=["a", "mass"])


def test_spectra_in_columns_are_named_by_their_wavelengths(tools):
    fit = tools.fit(text=csv_text(np.c_[400 + np.arange(30) * 2.5, X], ["l", *NAMES]), transpose=True)
    assert (fit["row_names"], fit["columns"][:2]) == (NAMES, ["400", "402.5"])
