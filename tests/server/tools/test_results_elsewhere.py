"""Results that leave the server: turned the way the user means, beside the user's own columns, and as arrays."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.clients import Tools
from tests.tables import planted, reference

RNG = np.random.default_rng(0)
X = planted(400, 4, [4, 2])
HOMES = pd.DataFrame(X, columns=list("abcd")).assign(
    hhid=RNG.permutation(400) + 100_000,
    w=RNG.uniform(0.2, 3, 400),
    tv=np.where(X[:, 0] > 0, "Yes", "No"),
    debt=-X[:, 0] + RNG.standard_normal(400),
    size=RNG.integers(1, 9, 400),
    note=["=1+1", "plain"] * 200,
    mail=[f"p{row}@example.org" for row in range(400)],
)
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}


@pytest.fixture
def fit_homes(tools):
    HOMES.to_csv(tools.folder / "homes.csv", index=False)
    return lambda **more: {"model_id": tools.fit(**{"path": "homes.csv", "columns": list("abcd"), **more})["model_id"]}


@pytest.mark.parametrize("names", [["a", "b"], ["b", "a"], ["debt"], ["tv", "debt"]])
def test_positive_holds_for_fitted_and_other_columns_in_every_tool(tools, fit_homes, names):
    model = fit_homes(positive=names, n_components=2)
    restarted = Tools(tools.folder)
    restarted.transform(**model, output_path="out.npy")
    scores, columns = np.load(tools.folder / "out.npy"), HOMES.assign(tv=HOMES.tv == "Yes")
    assert all(np.corrcoef(scores[:, axis], columns[name])[0, 1] > 0 for axis, name in enumerate(names))
    (described,) = restarted.describe(**model, columns=["c"])["variables"]
    assert_allclose(described["correlation"], np.corrcoef(X[:, 2], scores.T)[0, 1:], atol=1e-5)


@pytest.mark.parametrize("suffix", READERS)
def test_kept_columns_come_as_the_source_has_them(tools, fit_homes, suffix):
    model = fit_homes(columns=["a", "b", "tv"], n_components=1)
    tools.transform(**model, keep_columns=["hhid", "size", "tv", "note", "a"], output_path=f"out.{suffix}")
    written = READERS[suffix](tools.folder / f"out.{suffix}")
    assert list(written) == ["hhid", "size", "tv", "note", "a", "PC1", "t2", "q"]
    assert written[["size", "tv"]].equals(HOMES[["size", "tv"]])
    assert written.note[0] == ("'=1+1" if suffix == "csv" else "=1+1")
    assert_allclose(written.a, HOMES.a)


def test_a_reply_quotes_an_address_only_if_it_is_named(tools, fit_homes):
    model = fit_homes()
    assert "@" not in str(tools.transform(**model, keep_columns=["*"], limit=3))
    named = tools.transform(**model, keep_columns=["mail", "size"], limit=1, offset=2)
    assert (named["kept_columns"], named["kept_cells"]) == (
        ["mail", "size"],
        [["p2@example.org", str(HOMES["size"][2])]],
    )
    assert ".npy" in tools.refusal("invalid_argument", "transform", **model, keep_columns=["w"], output_path="x.npy")


@pytest.mark.parametrize("n_groups", [5, 7])
def test_quantiles_hold_equal_weight_and_new_rows_get_the_fitted_cuts(tools, fit_homes, n_groups):
    model = fit_homes(weight_column="w")
    tools.transform(**model, quantiles=n_groups, keep_columns=["w"], output_path="out.csv")
    written = pd.read_csv(tools.folder / "out.csv")
    ranked = written.sort_values("PC1")
    below = (ranked.w.cumsum() - ranked.w) / ranked.w.sum()
    assert ranked.PC1_quantile.tolist() == (1 + (below * n_groups).astype(int)).tolist()
    top = ranked.index[-30:]
    if n_groups == 5:
        (tools.folder / "homes.csv").unlink()
    new = tools.transform(**model, data=[*X[top].tolist(), [None] * 4], quantiles=n_groups)
    assert new["PC1_quantile"] == [*written.PC1_quantile[top], None]


def test_unweighted_quantiles_are_those_of_pandas_and_equal_rows_stay_together(tools):
    result = tools.transform(model_id=tools.fit(data=X[:100].tolist(), n_components=1)["model_id"], quantiles=4)
    assert result["PC1_quantile"] == (pd.qcut(reference(X[:100])[2][:, 0], 4, labels=False) + 1).tolist()
    flags = (X[:150, :3] > 0).astype(int)
    result = tools.transform(model_id=tools.fit(data=flags.tolist(), n_components=1)["model_id"], quantiles=5)
    assert pd.Series(result["PC1_quantile"]).groupby(flags @ [1, 2, 4]).nunique().max() == 1


@pytest.mark.parametrize("rotation", ["none", "varimax"])
def test_the_saved_projection_gives_the_scores(tools, rotation):
    counts = RNG.poisson(np.exp(planted(40, 12, [2, 1], noise=0.2) + 3))
    fit = tools.fit(data=counts.tolist(), preprocess="log_counts", top_variable=8, scale="standard", n_components=3)
    model = {"model_id": fit["model_id"]}
    tools.describe(**model, rotation=rotation, output_path="projection.npz")
    if rotation == "none":
        tools.transform(**model, output_path="scores.npy")
    else:
        tools.describe(**model, rotation=rotation, output_path="scores.npy")
    with np.load(tools.folder / "projection.npz") as saved:
        frame = pd.DataFrame(counts, columns=saved["input_columns"])
        x = np.log1p(frame.div(frame.sum(axis=1), axis=0) * saved["row_total"])[saved["columns"]]
        scores = ((x - saved["mean"]) / saved["divisor"]) @ saved["components"].T
        assert saved["steps"].tolist() == fit["input"]["steps"]
    assert_allclose(scores, np.load(tools.folder / "scores.npy"), atol=1e-10)
