"""pca_describe and pca_diagnose against R, prince and closed forms."""

import tomllib

import numpy as np
import pandas as pd
import polars as pl
import prince
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.clients import FIXTURES
from tests.tables import csv_text, planted, reference, with_spectrum

WINES = (FIXTURES / "r_reference" / "wines.csv").read_text()
R = {
    name: np.array(values)
    for name, values in tomllib.loads((FIXTURES / "r_reference" / "figures.toml").read_text()).items()
}


def column(entries, figure):
    return np.array([entry[figure] for entry in entries])


@pytest.fixture
def wines(tools):
    return {"model_id": tools.fit(text=WINES, scale="standard", ddof=0, n_components=3, exclude=["price"])["model_id"]}


def test_describe_matches_factominer(tools, wines):
    found = tools.describe(**wines, rows=[f"wine{i:02}" for i in range(1, 37)], rotation="varimax")
    signs = np.sign(column(found["variables"], "correlation")[0] * R["correlation"][:3])
    for section, figure, name, signed in [
        ("variables", "correlation", "correlation", True),
        ("variables", "loading", "correlation", True),
        ("variables", "cos2", "variable_cos2", False),
        ("variables", "contribution", "variable_contribution", False),
        ("rows", "score", "score", True),
        ("rows", "cos2", "row_cos2", False),
        ("rows", "contribution", "row_contribution", False),
        ("supplementary", "correlation", "supplementary", True),
        ("categories", "centroid", "centroid", True),
        ("categories", "v_test", "v_test", True),
    ]:
        assert_allclose(
            column(found[section], figure), R[name].reshape(-1, 3) * (signs if signed else 1), atol=1e-5, err_msg=name
        )
    assert_allclose(found["categories"][0]["eta2"], R["eta2"], atol=1e-5)
    assert_allclose(found["rotation"]["variance"], R["varimax_variance"], atol=1e-4)


def test_diagnose_matches_psych(tools, wines):
    found = tools.diagnose(**wines)
    kmo, bartlett = found["adequacy"]["kmo"], found["adequacy"]["bartlett"]
    names = WINES.split("\n")[0].replace('"', "").split(",")[1:8]
    assert_allclose(found["spectrum"]["eigenvalues"], R["eigenvalues"], rtol=1e-9)
    assert_allclose([kmo["overall"], *(kmo["columns"][name] for name in names)], R["kmo"], atol=1e-5)
    assert_allclose([bartlett["statistic"], bartlett["df"], bartlett["p_value"]], R["bartlett"], rtol=1e-5)
    assert found["outliers"]["t2_limit"] == pytest.approx(35 * stats.beta.ppf(0.95, 1.5, 16), rel=1e-5)
    assert max(found["numerics"]["residuals"]) < 1e-12


def test_contributions_match_prince(tools):
    frame = pd.DataFrame(planted(25, 5, [4, 2]) * [1, 2, 3, 4, 5], columns=list("abcde"))
    theirs = prince.PCA(n_components=2, rescale_with_std=False, engine="scipy").fit(frame)
    found = tools.describe(
        model_id=tools.fit(text=frame.to_csv(index=False), n_components=2)["model_id"], rows=list(range(1, 26))
    )
    assert_allclose(column(found["rows"], "contribution"), theirs.row_contributions_, atol=1e-5)
    assert_allclose(column(found["variables"], "contribution"), theirs.column_contributions_, atol=1e-5)
    assert_allclose(found["correlations"]["matrix"], frame.corr(), atol=1e-5)


def test_rotated_scores_rebuild_what_the_components_do(tools, folder, wines):
    rotation = tools.describe(**wines, rotation="varimax", output_path="rotated.csv")["rotation"]
    scores = pl.read_csv(folder / "rotated.csv").select("RC1", "RC2", "RC3").to_numpy()
    pattern = {item["name"]: item["loading"] for item in rotation["loadings"]}
    assert_allclose(
        scores @ np.array([pattern[name] for name in WINES.split("\n")[0].replace('"', "").split(",")[1:8]]).T,
        R["score"].reshape(-1, 3) @ (R["correlation"].reshape(-1, 3) / R["eigenvalues"][:3] ** 0.5).T,
        atol=1e-4,
    )


def test_v_tests_ignore_the_size_of_the_weights(tools):
    x, found = planted(30, 3, [3]), []
    for factor in 1, 1000:
        table = csv_text(np.c_[x, (np.arange(30) % 5 + 1) * factor], "abcw", list("uv") * 15, "group")
        found.append(
            column(
                tools.describe(model_id=tools.fit(text=table, weight_column="w")["model_id"])["categories"], "v_test"
            )
        )
    assert_allclose(*found)
    assert_allclose(found[0][0], -found[0][1], rtol=1e-5)


def test_a_supplementary_column_finds_a_component_that_was_not_kept(tools):
    x = with_spectrum(80, 6, [9, 6, 4, 2, 1, 0.5])[0]
    others = np.c_[planted(80, 1, [], seed=5), 1e9 - reference(x)[2][:, 3]]
    fit = tools.fit(data=np.c_[x, others].tolist(), exclude=["x7", "x8"], n_components=2)
    found, _ = tools.describe(model_id=fit["model_id"])["supplementary"]
    assert (found["name"], found["best_component"], found["best_correlation"]) == ("x8", 4, -1)


def test_the_rules_of_thumb_and_the_gaps_follow_their_definitions(tools):
    """Of 20 in all, Kaiser's rule wants more than 2.5; the broken stick more than 6.79, 4.29, 3.04, 2.21."""
    values = np.array([7, 4.4, 2.9, 2.6, 1.5, 0.7, 0.5, 0.4])
    found = tools.diagnose(model_id=tools.fit(data=with_spectrum(100, 8, values)[0].tolist())["model_id"])
    expected = {"kaiser": 4, "broken_stick": 2, "cumulative_80": 4, "cumulative_90": 5, "elbow": 4}
    assert expected.items() <= found["retention"]["rules"].items()
    gaps, upper, lower = found["gaps"]["gaps"][:5], values[:5], values[1:6]
    assert_allclose([column(gaps, "gap"), column(gaps, "relative_gap")], [upper - lower, 1 - lower / upper], rtol=1e-5)
    angles = np.degrees(np.arcsin(np.sqrt(upper * lower / 100) / (upper - lower)))
    assert_allclose(column(gaps, "angle"), angles, rtol=1e-5)


def test_a_row_off_the_plane_comes_first_by_q(tools):
    x = np.r_[np.random.default_rng(0).standard_normal((200, 5)) * [10, 3, 0.1, 0.1, 0.1], [[0, 0, 5, 0, 0]]]
    worst = tools.diagnose(model_id=tools.fit(data=x.tolist(), n_components=2)["model_id"])["outliers"]["rows"][0]
    assert (worst["name"], worst["columns"]) == ("201", ["x3"])


def test_spectra_are_described_by_bands(tools):
    grid, rng = np.arange(400, 800, 2), np.random.default_rng(0)
    shape = sum(height * np.exp(-(((grid - peak) / 20) ** 2)) for peak, height in ((420, 0.6), (500, 1), (700, -0.8)))
    x = np.outer(rng.standard_normal(40), shape) + 0.002 * rng.standard_normal((40, 200))
    top = tools.fit(text=csv_text(x, map(str, grid)))["top_variables"][0]
    assert [end["name"] for end in top["positive"] + top["negative"]] == ["484 to 516", "412 to 428", "684 to 716"]


def test_singular_and_rowless_models_say_what_is_undefined(tools):
    wide = tools.diagnose(model_id=tools.fit(data=planted(5, 9, [3]).tolist())["model_id"])["adequacy"]
    assert (wide["kmo"], "singular" in wide["reason"]) == (None, True)
    correlation = np.corrcoef(planted(300, 8, [5, 3]).T).tolist()
    bare = tools.diagnose(model_id=tools.fit(data=correlation, input_kind="covariance")["model_id"])
    assert "no rows" in bare["outliers"]["note"]
    assert "sample_size" in bare["stability"]["note"]
    sized = tools.diagnose(model_id=tools.fit(data=correlation, input_kind="covariance", sample_size=300)["model_id"])
    assert sized["retention"]["recommended"] == 2


def test_the_spectrum_is_paged_beyond_the_kept_components(tools):
    x = planted(90, 60, [4])
    found = tools.diagnose(model_id=tools.fit(data=x.tolist())["model_id"], checks=["spectrum"], offset=40, limit=15)
    assert_allclose(found["spectrum"]["eigenvalues"], reference(x)[0][40:55])
    assert "offset=55" in found["omitted"][0]
    assert "retention" not in found
