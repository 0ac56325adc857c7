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
    assert ("The rows are 'r3' and 'r50'." in found["message"], found["fix"]) == (True, {"missing": "impute"})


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


def test_the_rows_described_are_those_furthest_out_on_the_steady_axes(tools):
    x = planted(200, 8, [6, 4])
    found = tools.describe(model_id=tools.fit(text=table(x))["model_id"])
    reach = np.abs(reference(x)[2][:, :2]).max(axis=1)
    assert [row["name"] for row in found["rows"]] == [NAMES[row] for row in np.argsort(-reach)[:10]]


@pytest.mark.parametrize(("sign", "side"), [(1, "positive"), (-1, "negative")])
def test_a_row_that_stands_out_is_put_at_its_end_of_the_axis(tools, sign, side):
    x = np.outer(sign * np.array([-2, -1, -1, 0, 1, -1, 4]), [1, 2, 3]) + planted(7, 3, [], noise=0.01)
    summary = tools.describe(model_id=tools.fit(text=table(x))["model_id"])["summary"]
    scores = reference(x)[2][:, 0]
    assert (
        f"'r6' stands out most: at the {side} end, it makes {scores[6] ** 2 / (scores @ scores):.1%} of PC1" in summary
    )


def test_only_rows_far_beyond_a_limit_are_named_and_chance_is_allowed_for(tools):
    x = planted(1200, 8, [6, 4], seed=1, noise=0.5)
    model = {"model_id": tools.fit(data=x[200:].tolist(), column_names=list("abcdefgh"), n_components=2)["model_id"]}
    calm = tools.transform(**model, text=table(x[:200]))
    assert calm["expected_by_chance"] == pytest.approx(200 * (1 - 0.95**2))
    beyond = (np.array(calm["t2"]) > calm["t2_limit"]) | (np.array(calm["q"]) > calm["q_limit"])
    assert (
        f"{beyond.sum()} of 200 rows exceed a 95% limit (T² or Q), where chance alone gives about 20; none is far"
        in calm["summary"]
    )
    x[9, 2] += 30
    found = tools.transform(**model, text=table(x[:200]))
    assert f"furthest beyond it: 'r9' ({found['q'][9] / found['q_limit']:.0f} times the limit, in c" in found["summary"]


@pytest.mark.parametrize(("axis", "field", "words"), [(0, "t2", "T² limit"), (7, "q", "Q limit")])
def test_drift_names_the_limit_that_the_rows_exceed(tools, axis, field, words):
    x = planted(1200, 8, [6, 4], noise=0.5)
    values, axes, _ = reference(x[200:])
    model_id = tools.fit(data=x[200:].tolist(), n_components=2)["model_id"]
    found = tools.transform(model_id=model_id, data=(x[:200] + 3 * values[axis] ** 0.5 * axes[axis]).tolist())
    count = (np.array(found[field]) > found[f"{field}_limit"]).sum()
    assert f"{count} of 200 rows ({count / 200:.1%}) exceed the {words}" in warning(found, "drift")["message"]
