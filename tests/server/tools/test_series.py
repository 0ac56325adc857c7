"""Series through the tools: their changes against pandas, however they are dated; and what is said of them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.clients import Tools, alarms, statuses, thorough, warning
from tests.tables import autoregressive, csv_text, planted, random_walks, reference

N, NAMES = 90, list("abcd")
PRICES = pd.DataFrame(100 * np.exp(np.cumsum(planted(N, 4, [2]) / 20, axis=0)), columns=NAMES)
DAYS, MONTHS = pd.bdate_range("2020-01-01", periods=N), pd.date_range("2010-01-01", periods=N, freq="MS")
HOURS = pd.date_range("2020-01-11", periods=N, freq="h")
CLOCKS = {
    "ISO": {"date": DAYS.strftime("%Y-%m-%d")},
    "day first": {"date": DAYS.strftime("%d/%m/%Y")},
    "month first": {"date": DAYS.strftime("%m/%d/%Y")},
    "month names": {"date": MONTHS.strftime("%b %Y")},
    "months": {"month": MONTHS.strftime("%Y-%m")},
    "quarters": {"period": pd.period_range("2000Q1", periods=N, freq="Q").astype(str)},
    "parts": {"month": MONTHS.month, "year": MONTHS.year},
    "a date and a time": {"date": HOURS.strftime("%Y-%m-%d"), "time": HOURS.strftime("%I:%M %p")},
    "a number": {"date": DAYS.strftime("%Y%m%d").astype(int)},
}
ORDERS = {
    "oldest first": np.arange(N),
    "newest first": np.arange(N)[::-1],
    "shuffled": np.argsort(np.sin(np.arange(N))),
}


def saved(tools, frame, name="t.csv"):
    frame.to_csv(tools.folder / name, index=False)
    return name


def scores_in_file(tools, fit, **arguments):
    tools.transform(model_id=fit["model_id"], output_path="out.parquet", overwrite=True, **arguments)
    return pd.read_parquet(tools.folder / "out.parquet")


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_change_is_later_minus_earlier_however_the_rows_are_dated(tools, clock, order):
    frame = pd.DataFrame(CLOCKS[clock]).join(PRICES).iloc[ORDERS[order]]
    fit = tools.fit(path=saved(tools, frame), preprocess="log_return", n_components=1)
    scores = pd.Series(reference(np.log(PRICES).diff().dropna())[2][:, 0], range(1, N))
    assert_allclose(np.ravel(fit["scores"]), scores[[row for row in ORDERS[order] if row]], atol=1e-6)
    assert fit["input"]["rows_left_out"] == [{"reason": "no earlier row", "count": 1}]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("by", ["date", thorough("firm")])
def test_a_panel_changes_within_each_series_with_gaps_as_in_pandas(folder, by, is_streamed):
    tools, n = Tools(folder, memory=2**22 if is_streamed else 2**31), 12_000
    frame = pd.DataFrame(50 + np.abs(random_walks(3 * n, 8)), columns=list("abcdefgh"))
    frame.insert(0, "date", np.tile(pd.date_range("1980", periods=n).strftime("%Y-%m-%d"), 3))
    frame.insert(1, "firm", np.repeat(["x", "y", "z"], n))
    frame.iloc[::501, 4] = np.nan
    frame = frame.sort_values(by, kind="stable")
    fit = tools.fit(path=saved(tools, frame), preprocess="difference", log_columns=["a"], missing="drop")
    changes = frame.assign(a=np.log(frame.a)).drop(columns="date").groupby("firm").diff().dropna()
    assert (fit["n_rows"], fit["input"].get("streamed", False)) == (len(changes), is_streamed)
    written = scores_in_file(tools, fit, keep_columns=["a", "firm"])
    assert_allclose(written.PC1, reference(changes)[2][:, 0], atol=1e-8)
    assert_allclose(written.a, frame.a[changes.index])


def test_an_excluded_day_takes_its_change_with_it_and_the_model_reopens(tools):
    frame = pd.DataFrame(CLOCKS["ISO"]).join(PRICES)
    frame.loc[40:, NAMES] /= 2
    fit = tools.fit(path=saved(tools, frame), preprocess="log_return", exclude_rows=list(frame.date[[0, 40]]))
    assert_allclose(fit["explained_variance"], reference(np.log(PRICES).diff().drop([0, 40]))[0])
    (crash,) = Tools(tools.folder).describe(model_id=fit["model_id"])["supplementary_rows"]
    assert (crash["name"], abs(crash["score"][0]) > 0.5) == (frame.date[40], True)


def test_new_rows_become_changes_by_their_own_dates(tools):
    frame = pd.DataFrame(CLOCKS["ISO"]).join(PRICES)
    fit = tools.fit(path=saved(tools, frame), preprocess="difference")
    written = scores_in_file(tools, fit, path=saved(tools, frame[:20][::-1], "new.csv"), keep_columns=["b"])
    assert_allclose(written.PC1, reference(PRICES.diff().dropna())[2][:19, 0][::-1])
    assert_allclose(written.b, PRICES.b[1:20][::-1])


def test_a_trending_column_outside_the_fit_is_described_by_its_changes(tools):
    frame = PRICES.assign(index=PRICES.prod(axis=1) ** 0.25, news=np.log(PRICES.a).diff().fillna(0))
    fit = tools.fit(path=saved(tools, frame), preprocess="log_return", columns=NAMES)
    scores, changes = reference(np.log(PRICES).diff().dropna())[2], np.log(frame[["index", "a"]]).diff().dropna()
    found = {each["name"]: each["correlation"][0] for each in tools.describe(model_id=fit["model_id"])["supplementary"]}
    assert_allclose([found["index"], found["news"]], np.corrcoef(scores[:, 0], changes.T)[0, 1:], atol=1e-5)


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2020", "03/01/2020", "02/03/2020", "01/01/2020"], "day or the month first"),
        (["2020-01-02", "2020-01-01", "2020-01-02", "2020-01-03"], "row 3 repeats a date"),
        (["2020-01-02", "2020-01-01", "", "2020-01-03"], "row 3 has no date"),
    ],
)
def test_changes_are_refused_where_the_row_before_is_unknown(tools, dates, cause):
    text = csv_text(PRICES[:4], NAMES, dates, "date")
    assert cause in tools.refusal("ambiguous_table", "fit", text=text, preprocess="difference")


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("levels", "fix"), [(PRICES, "log_return"), (PRICES - 150, "difference")])
def test_a_trend_is_unjudged_in_every_tool_and_its_fix_ends_that(tools, levels, fix, order):
    path = saved(tools, pd.DataFrame(CLOCKS["ISO"]).join(levels).iloc[ORDERS[order]])
    fit = tools.fit(path=path, scale="standard")
    diagnosis = tools.diagnose(model_id=fit["model_id"])
    assert (set(statuses(fit)), warning(fit, "dependent_rows")["fix"]) == ({"unjudged"}, {"preprocess": fix})
    assert (diagnosis["retention"]["recommended"], diagnosis["stability"]["resamples"]) == (0, 0)
    assert all("the rows trend" in result["summary"] for result in (fit, diagnosis))
    fixed = tools.fit(path=path, scale="standard", preprocess=fix)
    assert ("dependent_rows" in alarms(fixed), statuses(fixed)[0] in ("clear", "loose")) == (False, True)


def test_with_dates_a_trend_under_noise_is_not_taken_for_sorting(tools):
    frame = pd.DataFrame(np.linspace(0, 6, N)[:, None] + planted(N, 4, []), columns=NAMES)
    tables = frame, pd.DataFrame(CLOCKS["ISO"]).join(frame)
    assert ["dependent_rows" in alarms(tools.fit(path=saved(tools, table))) for table in tables] == [False, True]


def test_people_with_a_date_of_birth_are_no_series(tools):
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(0, 15_000, 300))
    frame = pd.DataFrame(days[:, None] / 4000 + rng.standard_normal((300, 4)), columns=NAMES)
    frame.insert(0, "born", (pd.Timestamp("1960") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"))
    for rows in frame, frame.sample(frac=1, random_state=0):
        assert warning(tools.fit(path=saved(tools, rows)), "dependent_rows") is None


def test_slow_series_claim_no_link_that_only_their_slowness_gives(tools):
    rng, claimed = np.random.default_rng(0), 0
    for _ in range(5):
        fit = tools.fit(data=autoregressive(400, 8, 0.9, rng).tolist(), exclude=["x7", "x8"])
        claimed += "along PC" in tools.describe(model_id=fit["model_id"])["summary"]
        effective = int(warning(fit, "dependent_rows")["message"].split("about ")[1].split()[0])
        assert effective == pytest.approx(400 * 0.19 / 1.81, rel=0.4)
    assert claimed <= 1
