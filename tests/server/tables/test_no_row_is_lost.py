"""No row leaves the table unless a warning names it and an argument brings it back."""

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

from tests.clients import Tools, warning
from tests.tables import csv_text, planted, reference

SMALL = np.round(np.random.default_rng(0).uniform(0.001, 0.09, (20, 4)), 3)
LABELS = [f"site {number}" for number in range(20)]


def with_rows(x, **rows):
    return csv_text(np.vstack([x, *rows.values()]), "abcd", [*LABELS[: len(x)], *rows])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("label", ["Max", "SD", "Min", "N", "All", "Total", "Mean", "Average"])
def test_a_label_alone_drops_no_row_whatever_the_units(tools, label, unit):
    for labels in [*LABELS[:-1], label], [label, *LABELS[1:]]:
        assert tools.fit(text=csv_text(SMALL * unit, "abcd", labels))["row_names"] == labels


def test_a_respondent_called_max_may_give_the_highest_answers(tools):
    answers = np.random.default_rng(0).integers(1, 6, (20, 4))
    assert tools.fit(text=with_rows(answers, Max=[5] * 4))["n_rows"] == 21


def test_south_dakota_stays_although_a_total_follows(tools):
    fit = tools.fit(text=with_rows(SMALL[:-1], SD=SMALL[-1], Total=SMALL.sum(axis=0).round(3)))
    assert fit["row_names"][-1] == "SD"


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_real_summaries_are_named_and_can_be_kept(tools, unit):
    x = SMALL * unit
    summaries = {"Mean": x.mean(axis=0), "SD": x.std(axis=0, ddof=1), "Max": x.max(axis=0), "N": [20] * 4}
    table = with_rows(x, **summaries)
    fit = tools.fit(text=table)
    assert_allclose(fit["explained_variance"], reference(x)[0])
    for result in fit, tools.transform(model_id=fit["model_id"], text=table):
        notice = warning(result, "suspect_values")
        assert all(f"'{label}'" in notice["message"] for label in summaries)
    assert tools.fit(text=table, **notice["fix"])["n_rows"] == 24
    assert tools.transform(model_id=fit["model_id"], text=table, **notice["fix"])["n_rows"] == 24


def test_a_total_of_rounded_parts_and_one_under_another_name_are_found(tools):
    exact = np.random.default_rng(1).uniform(0, 0.09, (20, 4))
    assert tools.fit(text=with_rows(exact.round(2), Total=exact.sum(axis=0).round(2)))["n_rows"] == 20
    fit = tools.fit(text=with_rows(SMALL, World=SMALL.sum(axis=0).round(3)))
    assert (fit["n_rows"], "'World'" in warning(fit, "suspect_values")["message"]) == (20, True)


def test_a_far_row_called_max_is_checked_like_any_other(tools):
    model_id = tools.fit(text=with_rows(SMALL / 100), n_components=2)["model_id"]
    found = tools.transform(model_id=model_id, text=with_rows(SMALL[:6] / 100, Max=[0.04, 0.001, 0.03, 0.002]))
    assert found["outliers"][0]["name"] == "Max"


@pytest.mark.parametrize("delimiter", [",", "\t", ";", " "])
@pytest.mark.parametrize("marked", [[0], [7, 8], [19], range(20)], ids=str)
def test_a_label_may_start_like_a_comment(tools, delimiter, marked):
    labels = [f"# {row}" if row in marked else f"s{row}" for row in range(20)]
    lines = csv_text(SMALL, "abcd", labels).replace(",", delimiter).splitlines()
    fit = tools.fit(text="\n".join([*lines[:5], "# the sensor was cleaned here", *lines[5:]]))
    assert fit["row_names"] == labels
    assert fit["input"]["rows_left_out"] == [{"reason": "comments", "count": 1}]


def test_a_first_row_with_as_many_words_as_numbers_is_no_header(tools):
    fit = tools.fit(text="site,a,b\nA,pending,3\n" + "".join(f"s{row},{row % 5},{row * row}\n" for row in range(20)))
    assert (fit["input"]["rows_read"], fit["columns"]) == (21, ["a", "b"])


BODY = csv_text(SMALL, "abcd").splitlines()
YEARS = "1990,1995,2000,2005"


@pytest.mark.parametrize(
    ("lines", "quoted"),
    [
        ([*BODY[:9], "# 0.5,0.6,0.7,0.8", *BODY[9:]], "# 0.5, 0.6"),
        ([*BODY, "", "0.5"], "'0.5'"),
        (["0.5,0.6,0.7,0.8", "", *BODY], "0.5, 0.6"),
        ([YEARS, *BODY[1:] * 25, YEARS], "1990, 1995"),
    ],
    ids=["comment", "note", "title", "repeated header"],
)
def test_a_skipped_line_with_numbers_is_quoted_and_can_be_kept(tools, lines, quoted):
    fit = tools.fit(text="\n".join(lines) + "\n")
    notice = warning(fit, "suspect_values")
    assert quoted in notice["message"]
    assert (
        tools.fit(text="\n".join(lines) + "\n", **notice["fix"])["input"]["rows_read"] == fit["input"]["rows_read"] + 1
    )


def test_notes_in_a_workbook_and_in_later_parts_are_quoted_too(tools, folder):
    book = openpyxl.Workbook()
    for row in [["site", *"abcd"], *([label, *row] for label, row in zip(LABELS, SMALL, strict=True)), ["* Oslo", 0.5]]:
        book.active.append(row)
    book.save(folder / "t.xlsx")
    tools.write("1.csv", with_rows(SMALL))
    tools.write("2.csv", with_rows(SMALL) + "* Oslo,0.5,,,\n")
    for path, rows in ("t.xlsx", 21), ("*.csv", 41):
        notice = warning(tools.fit(path=path), "suspect_values")
        assert "* Oslo, 0.5" in notice["message"]
        assert tools.fit(path=path, **notice["fix"])["input"]["rows_read"] == rows


@pytest.mark.parametrize("left", [3, 10, 50, 9000])
@pytest.mark.parametrize("by", ["weights", "gaps"])
def test_the_few_rows_left_of_a_streamed_table_are_analysed_as_if_alone(folder, left, by):
    x = np.c_[planted(100_000, 6, [6, 3]), np.ones(100_000)]
    kept = np.sort(np.random.default_rng(0).choice(len(x), left, replace=False))
    np.save(folder / "alone.npy", x[kept])
    x[np.setdiff1d(np.arange(len(x)), kept), 6 if by == "weights" else 2] = 0 if by == "weights" else np.nan
    np.save(folder / "all.npy", x)
    tools, found = Tools(folder, 3 * 2**20), []
    for path in "all.npy", "alone.npy":
        fit = tools.fit(path=path, weight_column="x7", missing="drop", n_components=2)
        assert fit["input"].get("streamed", False) == (path == "all.npy")
        assert_allclose(fit["explained_variance"], reference(x[kept, :6])[0][:2])
        found.append(tools.diagnose(model_id=fit["model_id"]))
        assert tools.plot(model_id=fit["model_id"], kind="scores").png
    assert found[0]["retention"]["recommended"] == found[1]["retention"]["recommended"]
    if left < 9000:
        assert (found[0]["retention"], found[0]["stability"]) == (found[1]["retention"], found[1]["stability"])
        assert found[0]["outliers"]["q_limit"] == pytest.approx(found[1]["outliers"]["q_limit"])
    else:
        assert "3,510 of 9,000 rows" in found[0]["retention"]["note"]
