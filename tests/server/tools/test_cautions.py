"""Sentences that keep a reader from a wrong conclusion."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.clients import warning
from tests.tables import csv_text, planted, reference, with_spectrum

COUNTS = np.array([[90, 20, 10, 5], [30, 60, 25, 15], [5, 15, 40, 80]])


@pytest.mark.parametrize(
    ("counts", "claim"),
    [
        (COUNTS, "are associated"),
        (np.array([[20, 30, 25, 22], [22, 28, 21, 25], [19, 33, 26, 20]]), "no clear association"),
    ],
)
def test_a_table_of_counts_gets_pearsons_test(tools, counts, claim):
    with_an_empty_column = np.c_[counts, np.zeros(3, int)]
    summary = tools.fit(text=csv_text(with_an_empty_column, "abcde", ["u", "v", "w"]), method="ca")["summary"]
    test = stats.chi2_contingency(counts)
    p_value = "p < 0.001" if test.pvalue < 0.001 else f"p = {test.pvalue:.2g}"
    assert f"{claim} (χ² = {test.statistic:.1f} on {test.dof} df, {p_value})" in summary


@pytest.mark.parametrize("cells", [COUNTS // 10, COUNTS / 1.7])
def test_it_is_withheld_from_few_counts_and_from_amounts(tools, cells):
    assert "χ²" not in tools.fit(text=csv_text(cells, "abcd", ["u", "v", "w"]), method="ca")["summary"]


def test_a_ca_pairs_each_end_with_the_rows_that_have_more_of_it(tools):
    model = tools.fit(text=csv_text(COUNTS, "abcd", ["u", "v", "w"]), method="ca", positive=["a", "b"])
    first, second = tools.describe(model_id=model["model_id"])["summary"].split("PC2 (")
    assert "are 'u' at the positive end, and 'w' at the negative end." in first
    assert "are 'v' at the positive end" in second


def test_a_row_that_is_far_out_for_one_rare_answer_is_said_to_be(tools):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(planted(200, 3, [4]), columns=list("abc")).assign(smokes=rng.choice(["yes", "no"], 200))
    table.loc[6, "smokes"], table.loc[9, "a"] = "pipe", 60
    summary = tools.diagnose(
        model_id=tools.fit(text=table.to_csv(index=False), method="famd", n_components=2)["model_id"]
    )["summary"]
    assert summary.count("mainly because") == summary.count("mainly because smokes=pipe is rare") == 1


@pytest.mark.parametrize(("top", "named"), [(5, ["education"]), (6, None)])
def test_a_column_on_another_scale_is_told_from_numbered_items(tools, top, named):
    rng, items = np.random.default_rng(0), [f"{scale}{item}" for scale in "ABC" for item in range(1, 5)]
    answers = np.c_[rng.integers(1, 7, (300, 12)), rng.integers(1, top + 1, 300)]
    found = warning(tools.fit(text=csv_text(answers, [*items, "education"])), "suspect_values")
    assert (found and found["fix"]["exclude"]) == named


@pytest.mark.parametrize(("names", "named"), [(["Lat", "Long"], ["Lat", "Long"]), (["short", "long"], None)])
def test_coordinates_among_measurements_are_pointed_out(tools, names, named):
    found = warning(tools.fit(text=csv_text(planted(40, 4, [3]), ["rain", "sun", *names])), "suspect_values")
    assert (found and (found["severity"], found["fix"]["exclude"])) == (named and ("info", named))


@pytest.mark.parametrize(
    ("p_value", "claim"), [(0.004, "Linked to"), (0.03, "Probably linked"), (0.08, "no clear link")]
)
def test_a_link_spread_over_the_axes_is_graded_by_its_f_test(tools, p_value, claim):
    x, axes = with_spectrum(200, 9, np.arange(9, 0, -1))
    scores = x @ axes.T / np.sqrt(np.arange(9, 0, -1))
    shared = stats.beta.isf(p_value, 8 / 2, (200 - 9) / 2)
    outcome = scores[:, :8].sum(axis=1) * (shared / 8) ** 0.5 + scores[:, 8] * (1 - shared) ** 0.5
    table = np.c_[scores[:, :8] * np.arange(8, 0, -1), outcome]
    model = tools.fit(text=csv_text(table, "abcdefghy"), exclude=["y"], n_components=8)
    assert claim in tools.describe(model_id=model["model_id"])["summary"]


def test_a_fit_describes_its_second_axis_only_if_that_can_be_read(tools):
    assert "PC2 (" in tools.fit(data=planted(300, 6, [9, 4]).tolist())["summary"]
    assert "PC2 (" not in tools.fit(data=planted(300, 6, [9]).tolist())["summary"]


@pytest.mark.parametrize("far", [0, 9])
def test_two_rows_that_give_a_clear_axis_much_of_its_size_are_named(tools, far):
    x = np.random.default_rng(0).standard_normal((250, 5)) * [9, 3, 0.3, 0.3, 0.3]
    x[[10, 20], 1] += [3 * far, -3 * far]
    x[[10, 20], 1] *= 1.1
    summary = tools.describe(model_id=tools.fit(data=x.tolist(), n_components=2)["model_id"])["summary"]
    squares = reference(x)[2][:, 1] ** 2
    assert (
        ("alone make" in summary)
        == (f"make {squares[[10, 20]].sum() / squares.sum():.1%} of PC2" in summary)
        == bool(far)
    )


def test_a_mixed_table_lists_its_few_categories_however_weak(tools):
    table = pd.DataFrame(planted(60, 40, [9, 7])).add_prefix("x").assign(kind=["a", "b"] * 30)
    result = tools.describe(model_id=tools.fit(text=table.to_csv(index=False), method="famd")["model_id"])
    assert result["variable_eta2"][0]["name"] == "kind"


def test_numbered_levels_are_one_whatever_their_case(tools):
    rng = np.random.default_rng(0)
    clean = pd.DataFrame(
        {"arm": rng.choice(["Treatment1", "Treatment2"], 60), "area": rng.choice(["Region_01", "Region_02"], 60)}
    )
    typed = pd.concat([clean[:50], clean[50:].map(str.lower)])
    first, second = (tools.fit(text=table.to_csv(index=False), method="mca") for table in (clean, typed))
    assert second["explained_variance"] == pytest.approx(first["explained_variance"])
