"""The figures that no outside program gives, each worked out again from its definition."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.clients import left_out, warning
from tests.tables import csv_text, planted, reference

X = planted(120, 18, [6, 4]) * np.linspace(1, 2, 18) + 5
NAMES, WEIGHTS = list("abcdefghijklmnopqr"), np.arange(120) % 3 + 1.0
VALUES, AXES, SCORES = reference(X, "pareto", WEIGHTS)
SHARES = WEIGHTS / WEIGHTS.sum()


@pytest.fixture
def fit(tools):
    table = csv_text(np.c_[X, WEIGHTS], [*NAMES, "w"])
    return tools.fit(text=table, weight_column="w", scale="pareto", n_components=3)


def test_the_fits_strongest_columns(fit):
    for top, axis in zip(fit["top_variables"][:2], AXES, strict=False):
        for end, sign in ("positive", 1), ("negative", -1):
            order = np.argsort(-sign * axis)[:3]
            assert [column["name"] for column in top[end]] == [NAMES[column] for column in order[: len(top[end])]]
            assert top[end][0]["weight"] == pytest.approx(axis[order[0]], rel=1e-5)
    assert fit["unexplained_variance_ratio"] == pytest.approx(VALUES[3:].sum() / VALUES.sum())


def test_the_diagnosis(tools, fit):
    found = tools.diagnose(model_id=fit["model_id"])
    numerics, outliers = found["numerics"], found["outliers"]
    assert (numerics["rank"], numerics["condition_number"]) == (
        18,
        pytest.approx((VALUES[0] / VALUES[-1]) ** 0.5, 1e-5),
    )
    assert numerics["reconstruction_error"] == pytest.approx(119 * VALUES[3:].sum())
    assert_allclose(found["spectrum"]["cumulative_variance_ratio"], np.cumsum(VALUES) / VALUES.sum())

    t2, q = (SCORES**2 / VALUES)[:, :3].sum(axis=1), (SCORES**2)[:, 3:].sum(axis=1)
    mean = SHARES @ q
    freedom = 2 * mean**2 / (SHARES @ (q - mean) ** 2)
    assert outliers["q_limit"] == pytest.approx(mean * stats.chi2.ppf(0.95, freedom) / freedom, rel=0.01)
    excess = np.maximum(t2 / outliers["t2_limit"], q / outliers["q_limit"])
    assert outliers["n_flagged"] == (excess > 1).sum()
    assert [int(row["name"]) - 1 for row in outliers["rows"]] == list(
        np.argsort(-excess)[: min((excess > 1).sum(), 10)]
    )
    text = tools.plot(model_id=fit["model_id"], kind="outliers").text
    assert f"{(excess > 1).sum()} of {len(excess)} rows exceed a 95% limit" in text
    assert f"The worst: '{excess.argmax() + 1}' (T² {t2[excess.argmax()]:.3g}, Q {q[excess.argmax()]:.3g})" in text


def test_the_description(tools, folder, fit):
    found = tools.describe(model_id=fit["model_id"], rows=["3", "1"], output_path="variables.csv")
    covariance = np.cov(X.T, aweights=WEIGHTS, ddof=0) * 120 / 119
    sd = covariance.diagonal() ** 0.5
    saved = pl.read_csv(folder / "variables.csv")
    for variables in pl.DataFrame(found["variables"]), saved:
        assert_allclose([variables["mean"], variables["sd"]], [SHARES @ X, sd])
    assert_allclose(saved["correlation_PC2"], AXES[1] * (VALUES[1] / sd) ** 0.5)
    squares = SHARES[:, None] * SCORES[:, :3] ** 2
    assert_allclose([row["contribution"] for row in found["rows"]], (squares / squares.sum(axis=0))[[2, 0]], rtol=1e-5)

    correlation = np.triu(covariance / np.outer(sd, sd), 1)
    pairs = list(zip(*np.unravel_index(np.argsort(-np.abs(correlation), None)[:10], (18, 18)), strict=True))
    assert found["correlations"]["strongest_pairs"] == [
        {"columns": [NAMES[a], NAMES[b]], "correlation": pytest.approx(correlation[a, b], rel=1e-5)} for a, b in pairs
    ]


def test_an_unconverged_fit_shows_in_its_residuals(tools):
    x = planted(150, 120, [])
    fit = tools.fit(data=x.tolist(), n_components=2, solver="iterative", max_iterations=1)
    axes, values = np.array(fit["components"]), np.array(fit["explained_variance"])
    expected = np.linalg.norm(axes @ np.cov(x.T) - values[:, None] * axes, axis=1) / values
    found = tools.diagnose(model_id=fit["model_id"], checks=["numerics"])
    assert_allclose(found["numerics"]["residuals"], expected, rtol=1e-3)
    assert found["summary"].startswith("The solver stopped after 1 iteration")


def test_the_q_limit_of_a_covariance_matrix(tools):
    model_id = tools.fit(data=np.diag([9, 2, 2, 2]).tolist(), input_kind="covariance", n_components=1)["model_id"]
    found = tools.transform(model_id=model_id, data=[[1, 0, 0, 0]], centered=True)
    assert [found["t2_limit"], found["q_limit"]] == pytest.approx(stats.chi2.ppf(0.95, [1, 3]) * [1, 2], rel=0.01)


def test_what_was_left_out_or_filled_is_counted(tools):
    x = np.c_[X[:, :6] * [9, 8, 7, 6, 1, 1], np.ones(120), X[:, 7]]
    x[:100, 7], x[:24, 0], x[:6, 1], x[119, :5] = np.nan, np.nan, np.nan, np.nan
    fit = tools.fit(text=csv_text(x, "abcdefgh"), top_variable=4)
    assert left_out(fit) == {"mostly empty": ["h"], "constant": ["g"], "not among the most variable": ["e", "f"]}
    assert fit["input"]["rows_left_out"] == [{"reason": "missing cells", "count": 1}]
    assert f"Imputed 30 cells ({30 / 119 / 7:.1%}) in 'a' and 'b'." in warning(fit, "missing_values")["message"]
    variances = np.nanvar(x[:119, :6], axis=0)
    assert fit["top_variable_share"] == pytest.approx(variances[:4].sum() / variances.sum(), abs=0.002)
    dropped = tools.fit(text=csv_text(x[:119, :4], "abcd"), missing="drop")
    assert (
        "Dropped 24 of 119 rows (20.2%) for missing cells in 'a' and 'b'."
        in warning(dropped, "missing_values")["message"]
    )


def test_dependent_columns_and_a_wide_tables_shrinkage(tools):
    found = warning(tools.fit(text=csv_text(np.c_[X[:, :3], X[:, 0] - X[:, 2]], "abcd")), "rank_deficient")
    assert ("The 4 varying columns span only 3 dimensions" in found["message"], found["columns"]) == (True, list("acd"))
    x = planted(2020, 1000, [9])
    fit = tools.fit(data=x[:20].tolist(), n_components=1)
    values, axes, _ = reference(x[:20])
    stated = int(warning(fit, "few_rows")["message"].split("roughly ")[1].split("%")[0]) / 100
    assert stated == pytest.approx(1 - (x[20:] @ axes[0]).std() / values[0] ** 0.5, abs=0.15)
