"""`where` is a condition on one row, and nothing more."""

import numpy as np
import pandas as pd
import pytest

from tests.clients import warning
from tests.tables import planted

N = 24
DAYS = pd.date_range("2023-01-20", periods=N, freq="9D")
FRAME = pd.DataFrame(planted(N, 2, [3]).round(2), columns=["a", "Sepal.Length"]).assign(
    **{"body mass": np.arange(N) % 5 * 10.0},
    sex=["M", "F", "F"] * 8,
    smoker=["Yes", "No"] * 12,
    day=DAYS.strftime("%m/%d/%Y"),
    end=np.where(np.arange(N) % 4, np.arange(N) % 7, np.nan),
    name=[f"O'{chr(65 + row)}" for row in range(N)],
)
TEXT, ROWS = FRAME.to_csv(index=False), np.arange(N)


def kept(tools, where):
    fit = tools.fit(text=TEXT, where=where, columns=["a", "Sepal.Length"], label_column="name")
    return fit["row_names"]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("SEX = 'M' or sepal.length > 0", (FRAME.sex == "M") | (FRAME["Sepal.Length"] > 0)),
        ('"body mass" BETWEEN 10 AND 30 AND [body mass] <> 20', FRAME["body mass"].isin([10, 30])),
        ("`body mass` = '10'", FRAME["body mass"] == 10),
        ("end IS NULL OR end > 4", FRAME.end.isna() | (FRAME.end > 4)),
        ("NOT end > 2", FRAME.end <= 2),
        ("name NOT IN ('O''A', 'O''B') AND name NOT LIKE '%C'", ROWS > 2),
        ("lower(sex) = 'f'", FRAME.sex == "F"),
        ("smoker", FRAME.smoker == "Yes"),
        ("NOT smoker AND abs(-a) * 2 >= 1", (FRAME.smoker == "No") & (FRAME.a.abs() >= 0.5)),
        ("smoker = false", FRAME.smoker == "No"),
        ("day >= '2023-06-01'", DAYS >= "2023-06-01"),
        ("'2023-06-01' > day", DAYS < "2023-06-01"),
        ("day BETWEEN '2023-02' AND '2023-04'", DAYS.month.isin([2, 3, 4])),
        ("MONTH(day) IN (3, 7)", DAYS.month.isin([3, 7])),
        ("EXTRACT(MONTH FROM day) < 4", DAYS.month < 4),
        ("day < DATE '2023-04-01'", DAYS.month < 4),
        ("CASE WHEN sex = 'M' AND a < 99 THEN 1 ELSE 0 END = 1", FRAME.sex == "M"),
        ("CAST(end AS INT) % 2 = 1", FRAME.end % 2 == 1),
        ("end IS DISTINCT FROM 1", FRAME.end != 1),
    ],
)
def test_keeps_the_rows_that_pandas_does(tools, where, expected):
    assert kept(tools, where) == FRAME.name[np.asarray(expected)].tolist()


@pytest.mark.parametrize(
    ("where", "place", "cause"),
    [
        ("sex = 'M' AND", "at its end", "missing"),
        ("a > 1 sex", "character 7", "operator"),
        ("body mass > 1", "character 6", "double quotes"),
        ("0 < a < 3", "character 7", "BETWEEN"),
        ("sex = 'M", "character 7", "never closed"),
        ("(a > 1", "character 1", "never closed"),
        ("a > 1)", "character 6", "operator"),
        ("a > 1 && a < 3", "character 7", "AND"),
        ("a = NULL", "character 5", "IS NULL"),
        ("sex IN 'M'", "character 8", "brackets"),
        ('a > 0 AND sex = "M"', "character 17", "single quotes"),
        ("sexx = 'M'", "character 1", "Did you mean 'sex'"),
        ("a > 0 AND sex > 1", "character 11", "holds text"),
        ("a > '1'", "character 1", "holds numbers"),
        ("sex <> 'm'", "character 1", "Write 'M'"),
        ("day > '06/01/2023'", "character 1", "2023-01-31"),
        ("a > avg(a)", "character 5", "no function avg"),
        ("a BETWEEN 1", "character 1", "not valid SQL"),
        (" OR ".join(["a = 1"] * 500), "character", "IN (…)"),
    ],
)
def test_a_malformed_condition_names_its_place(tools, where, place, cause):
    refusal = tools.refusal("invalid_argument", "fit", text=TEXT, where=where)
    assert (place in refusal, cause in refusal) == (True, True)


@pytest.mark.parametrize(
    "where",
    [
        "a IN (SELECT a FROM read_csv('{0}'))",
        "EXISTS (SELECT 1 FROM '{0}')",
        "a IN (FROM read_csv('{0}'))",
        'a IN (TABLE "{0}")',
        "read_csv('{0}') IS NULL",
        "\"read_csv\"('{0}') IS NULL",
        "a > 0) UNION SELECT * FROM read_csv('{0}') WHERE (1 = 1",
        "a > 0; SELECT * FROM read_csv('{0}')",
        "a IN (/**/SELECT a FROM read_csv('{0}'))",
        "a IN (CAST(1 AS select) FROM '{0}')",
    ],
)
def test_no_query_reaches_polars(tools, folder, monkeypatch, where):
    tools.write("other.csv", "a\n1\n")
    monkeypatch.setattr("polars.sql_expr", lambda text: pytest.fail(f"Polars was given {text}"))
    tools.refusal("invalid_argument", "fit", text=TEXT, where=where.format(folder / "other.csv"))


def test_a_condition_that_keeps_nothing_shows_what_there_is(tools):
    assert "'M' and 'F'" in tools.refusal("too_few_rows", "fit", text=TEXT, where="sex = 'Male'")


def test_rows_lost_to_a_gap_are_counted_and_named_as_such(tools):
    fit = tools.fit(text=TEXT, where="end <> 3", columns=["a", "Sepal.Length"])
    reasons = {entry["reason"]: entry["count"] for entry in fit["input"]["rows_left_out"]}
    assert reasons == {"where": (FRAME.end == 3).sum(), "missing a value that where needs": 6}
    assert "IS NULL" in warning(fit, "suspect_values")["message"]


def test_days_that_read_both_ways_are_asked_about(tools):
    text = FRAME.assign(day=[f"0{row % 9 + 1}/0{row % 7 + 2}/2023" for row in range(N)]).to_csv(index=False)
    tools.refusal("ambiguous_table", "fit", text=text, where="day > '2023-05-01'")


def test_an_index_stays_an_index_and_the_condition_s_constant_is_not_fitted(tools):
    text = FRAME[["a", "Sepal.Length"]].assign(wave=ROWS % 2).rename_axis("animal").to_csv()
    fit = tools.fit(text=text, where="wave = 1")
    assert (fit["columns"], fit["row_names"][:2]) == (["a", "Sepal.Length"], ["1", "3"])
