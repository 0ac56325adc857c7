"""What every result and every error has in common."""

import json

import numpy as np
import pytest

from tests.tables import D, csv_text, planted


@pytest.mark.parametrize("name", ["x", "é" * 3000, "語" * 70])
def test_results_stay_in_budget_whatever_the_table(tools, name):
    """The `tools` fixture asserts the 20,000 characters on each call."""
    x = planted(150, 130, [9, 5]) * 1e-7
    x[::2, ::3] = np.nan
    groups = [f"{name}{i % 40}" for i in range(150)]
    table = csv_text(
        x, [f"{name}{j}" for j in range(130)], [f"{name}{i},{group}" for i, group in enumerate(groups)], "row,group"
    )
    model = {"model_id": tools.fit(text=table, n_components=110, exclude=[f"{name}{j}" for j in range(15)])["model_id"]}
    replies = [
        tools.describe(**model, limit=10**6, components=list(range(1, 111))),
        tools.describe(**model, components=list(range(1, 16)), rotation="varimax"),
        tools.diagnose(**model, limit=10**6),
        *(tools.transform(**model, text=table, mode=mode, limit=10**6) for mode in ("scores", "reconstruct")),
    ]
    assert all(reply["omitted"] for reply in replies)


@pytest.mark.parametrize("shape", [(60, 30), (60, 5), (8, 30), (5000, 30)])
def test_a_default_fit_of_30_columns_is_under_8000_characters(tools, shape):
    names = [f"a descriptive name of column {j}" for j in range(shape[1])]
    fit = tools.fit(text=csv_text(planted(*shape, []), names, [f"sample number {i}" for i in range(shape[0])]))
    assert len(json.dumps(fit)) < 8000
    assert len(fit["components"][0]) == shape[1]
    assert shape[0] > 8 or len(fit["scores"]) == 8
    assert "scores" in fit or "pca_transform" in fit["omitted"][-1]


def test_paging_reaches_every_row_and_variable_once(tools):
    model = {"model_id": tools.fit(data=planted(70, 70, [5]).tolist())["model_id"]}
    pages = [tools.describe(**model, offset=offset, limit=10) for offset in range(0, 80, 10)]
    for section, prefix in ("rows", ""), ("variables", "x"):
        assert sorted(entry["name"] for page in pages for entry in page[section]) == sorted(
            f"{prefix}{i}" for i in range(1, 71)
        )


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        ({"standardize": True}, "invalid_argument", "Did you mean 'scale'"),
        ({"n_component": 2}, "invalid_argument", "Did you mean 'n_components'"),
        ({"read": {"delimeter": ";"}}, "invalid_argument", "Did you mean 'delimiter'"),
        ({"sheet": "a"}, "invalid_argument", "'read'"),
        ({"n_components": True}, "invalid_argument", "n_components"),
        ({"n_components": 2, "variance_target": 0.5}, "invalid_argument", "not both"),
        ({"variance_target": 95}, "invalid_argument", "95"),
        ({"text": "a,b"}, "invalid_argument", "exactly one"),
        ({"data": [[1, 2], [3]]}, "invalid_argument", "Row 2"),
        ({"data": [[1, 2], [3, "x"]]}, "invalid_argument", "Row 2, column 2"),
        ({"data": [[1, 2], [3, float("inf")], [1, 1]]}, "non_finite", "Row 2 of column 'x2'"),
        ({"data": []}, "too_few_rows", "no rows"),
        ({"data": [[1, 2]] * 3}, "no_variance", "constant"),
        ({"data": [[1, 2], [0, 1]], "preprocess": "log"}, "out_of_range", "row 2 of column 'x1'"),
        ({"data": [[1, None], [2, 1], [3, 5]], "missing": "error"}, "missing_values", "row 1"),
        ({"data": None, "path": "absent.csv"}, "file_not_found", "uploaded to a chat"),
    ],
)
def test_errors_name_the_cause_and_store_nothing(tools, arguments, code, hint):
    assert hint in tools.refusal(code, "fit", **{"data": D.tolist(), **arguments})
    assert tools.models()["models"] == []


def test_the_same_call_gives_the_same_result(tools):
    x = planted(300, 40, [5, 3])
    x[::3, 0] = np.nan
    first, second = ({**tools.fit(data=x.tolist(), solver="iterative"), "model_id": None} for _ in range(2))
    assert first == second


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_default_replies_are_brief_begin_with_what_matters_and_can_be_had_whole(tools, scale):
    fit = tools.fit(text=csv_text(planted(506, 14, [5, 3, 2]), [f"column{j}" for j in range(14)]), scale=scale)
    model = {"model_id": fit["model_id"]}
    replies = [fit, tools.diagnose(**model), tools.describe(**model), tools.transform(**model)]
    texts = [json.dumps(reply, separators=(",", ":"), ensure_ascii=False) for reply in replies]
    assert sum(map(len, texts)) < 16_000
    assert all(text.encode().index(b'"omitted"') < 2000 for text in texts)
    whole = tools.describe(**model, limit=20)
    assert {"weight", "loading", "correlation", "cos2", "contribution"} <= whole["variables"][0].keys()
    assert (len(whole["correlations"]["matrix"]), len(tools.transform(**model, limit=200)["scores"])) == (14, 200)
    assert ("outliers" in replies[3], "outliers" in tools.transform(**model, offset=200)) == (True, False)
