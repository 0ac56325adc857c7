"""Rows that a result names: as outliers, as making an axis, or as left out."""

import numpy as np
import pytest

from tests.clients import warning
from tests.tables import csv_text, planted, reference

NAMES = [f"r{row}" for row in range(200)]


def table(x):
    return csv_text(x, "abcdefgh"[: x.shape[1]], NAMES[: len(x)])


@pytest.mark.parametrize("new", [False, True])
def test_a_cell_that_we_filled_is_never_blamed(tools, new):
    """Column a follows the first factor most strongly, so its fill in a far row is the most extreme cell."""
    rng = np.random.default_rng(0)
    x = np.outer(rng.standard_normal(200), [4, 1, 1, 1, 1, 1]) + 0.1 * rng.standard_normal((200, 6))
    far = np.r_[x[:199], [[np.nan, 6, 6, 6, 6, 6]]]
    model = {"model_id": tools.fit(text=table(x if new else far), missing="impute", n_components=1)["model_id"]}
    worst = (
        tools.transform(**model, text=table(far))["outliers"] if new else tools.diagnose(**model)["outliers"]["rows"]
    )[0]
    assert worst["name"] == "r199"
    assert set() < set(worst["columns"]) <= set("bcdef")


def test_a_row_that_is_mostly_empty_is_left_out_named_and_can_be_brought_back(tools):
    x = planted(200, 8, [4, 2])
    x[::4, 7], x[77, 1:] = np.nan, np.nan
    fit = tools.fit(text=table(x))
    assert fit["n_rows"] == 199
    assert (
        "Left out 1 row with more than half of the cells missing: 'r77'." in warning(fit, "missing_values")["message"]
    )
    imputed = tools.fit(text=table(x), missing="impute")
    assert (imputed["n_rows"], "'r77'" in warning(imputed, "missing_values")["message"]) == (200, True)


def test_rows_are_kept_where_half_of_them_answered_only_a_short_form(tools):
    x = planted(200, 8, [4, 2])
    x[::2, 3:], x[1::2, 0] = np.nan, np.nan
    fit = tools.fit(text=table(x))
    assert (fit["n_rows"], fit["n_columns"]) == (200, 8)
    assert "Most of the cells were imputed in rows such as 'r0', 'r2'" in warning(fit, "missing_values")["message"]


def test_dropped_rows_are_named(tools):
    x = planted(100, 4, [4])
    x[[3, 50], [0, 2]] = np.nan
    found = warning(tools.fit(text=table(x)), "missing_values")
    assert ("They are 'r3' and 'r50'." in found["message"], found["fix"]) == (True, {"missing": "impute"})


@pytest.mark.parametrize("sign", [1, -1])
def test_a_shifted_group_is_said_to_make_its_axis(tools, sign):
    x = planted(200, 8, [])
    x[40:60] += 30 * sign
    fit = tools.fit(text=table(x), scale="standard")
    scores = reference(x, "standard")[2][:, 0]
    share = scores[40:60] @ scores[40:60] / (scores @ scores)
    furthest = NAMES[np.abs(scores).argmax()]
    for result in fit, tools.describe(model_id=fit["model_id"]), tools.diagnose(model_id=fit["model_id"]):
        assert (
            f"PC1 separates 20 rows from the rest, and they make {share:.1%} of it: '{furthest}'" in result["summary"]
        )


def test_a_group_in_a_large_table_is_counted_over_all_rows(tools, folder):
    x = planted(80_000, 6, [])
    x[::97] += 30
    np.save(folder / "t.npy", x)
    assert f"PC1 separates {len(x[::97])} rows from the rest" in tools.fit(path="t.npy")["summary"]


def test_the_fitted_rows_have_the_same_outliers_in_every_tool(tools):
    x = np.random.default_rng(0).standard_t(4, (30, 6))
    model = {"model_id": tools.fit(text=table(x), n_components=3)["model_id"]}
    diagnosed, transformed = tools.diagnose(**model)["outliers"], tools.transform(**model)
    assert diagnosed["n_flagged"] == transformed["n_outliers"] > 2
    assert [diagnosed[field] for field in ("t2_limit", "q_limit", "rows")] == [
        transformed[field] for field in ("t2_limit", "q_limit", "outliers")
    ]
    assert (
        f"T² {diagnosed['t2_limit']:.4g} and Q {diagnosed['q_limit']:.4g}" in tools.plot(**model, kind="outliers").text
    )
    assert tools.transform(**model, text=table(x))["t2_limit"] > diagnosed["t2_limit"]
