"""MCA, FAMD and CA, oblique rotations and group tests against R; and what they do with untidy tables."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pca_core
from tests.clients import FIXTURES, Tools, alarms, left_out, statuses, warning
from tests.tables import csv_text, planted

RECORDED = FIXTURES / "r_reference"
R = {name: np.array(figures) for name, figures in tomllib.loads((RECORDED / "methods.toml").read_text()).items()}
SURVEY, SITES = (pd.read_csv(RECORDED / name, index_col=0) for name in ("survey.csv", "sites.csv"))
ANSWERS, ITEMS = list(SURVEY)[:4], list(SURVEY)[4:13]
FITS = {
    "mca": {"path": "survey.csv", "method": "mca", "scale": "pareto"},
    "weighted": {"path": "survey.csv", "method": "mca", "weight_column": "weight"},
    "famd": {"path": "survey.csv", "method": "famd", "exclude": ["weight"]},
    "ca": {"path": "sites.csv", "method": "ca"},
}


@pytest.fixture(autouse=True)
def tables(folder):
    for name in "survey.csv", "sites.csv":
        shutil.copy(RECORDED / name, folder)


def recorded(name):
    return R[name].reshape(-1, 3)


def fitted(tools, frame, **arguments):
    frame.to_csv(tools.folder / "t.csv")
    return tools.fit(path="t.csv", **arguments)


@pytest.mark.parametrize("kind", FITS)
def test_every_figure_is_factominers_after_a_restart(tools, kind):
    fit = tools.fit(**FITS[kind], n_components=3)
    model, restarted = {"model_id": fit["model_id"]}, Tools(tools.folder)
    assert_allclose(fit["explained_variance"], R[f"{kind}_eigenvalues"], rtol=1e-7)
    described = restarted.describe(**model, rows=["*"], columns=ANSWERS + ITEMS if kind == "famd" else None)
    rows, columns = pd.DataFrame(described["rows"]), pd.DataFrame(described["variables"])
    signs = np.sign(np.sum(np.vstack(rows.score) * recorded(f"{kind}_score"), axis=0))
    for found, name in (rows.score, "score"), (columns.coordinate, "coordinate"):
        assert_allclose(np.vstack(found) * signs, recorded(f"{kind}_{name}"), rtol=1e-5, atol=1e-7)
    for name in "cos2", "contribution":
        assert_allclose(np.vstack(rows[name]), recorded(f"{kind}_row_{name}"), atol=1e-6)
        assert_allclose(np.vstack(columns[name]), recorded(f"{kind}_{name}"), atol=1e-6)
    if f"{kind}_eta2" in R:
        shares = {each["name"]: each["eta2"] for each in described["variable_eta2"]}
        assert_allclose([shares[name] for name in list(SURVEY)[: len(shares)]], recorded(f"{kind}_eta2"), atol=1e-6)
    again = restarted.transform(**model, path=FITS[kind]["path"])
    assert_allclose(again["scores"], np.vstack(rows.score), atol=1e-6)
    assert restarted.diagnose(**model)["verdict"] == fit["verdict"]


def test_the_library_takes_frames_with_text():
    for method, frame in ("mca", SURVEY[ANSWERS]), ("famd", SURVEY[ANSWERS + ITEMS]), ("ca", SITES):
        model = pca_core.fit(frame, 3, method=method)
        assert_allclose(
            np.abs(model.transform(frame[:5].iloc[:, ::-1])), np.abs(recorded(f"{method}_score"))[:5], atol=1e-6
        )
        assert len(pca_core.judge(model, frame)) == 3


def test_the_adjusted_rates_are_of_the_inertia_between_the_categories(tools):
    """With two categories that is their cross table's, whose CA they then give."""
    fit = tools.fit(path="survey.csv", method="mca", columns=["drink", "when"], n_components=2)
    cross = pca_core.fit(pd.crosstab(SURVEY.drink, SURVEY.when), method="ca")
    assert_allclose(fit["adjusted_ratio"], cross.explained_variance_ratio)


@pytest.mark.parametrize("method", ["mca", "famd", "ca"])
def test_a_streamed_or_sparse_table_gives_the_same(folder, method):
    frame = pd.concat([SITES if method == "ca" else SURVEY[ANSWERS + ITEMS]] * (4000 if method == "ca" else 500))
    frame.to_csv(folder / "long.csv", index=False)
    fit = Tools(folder, 2**21).fit(path="long.csv", method=method, n_components=3)
    assert fit["input"]["streamed"]
    assert_allclose(fit["explained_variance"], R[f"{method}_eigenvalues"], rtol=1e-7)
    if method == "ca":
        assert_allclose(pca_core.fit(sparse.csr_array(SITES), 3, method="ca").explained_variance, R["ca_eigenvalues"])


def test_codes_and_spellings_of_one_answer_are_one_level(tools):
    untidy = SURVEY[ANSWERS].assign(sugar=SURVEY.sugar.where(np.arange(60) % 3 > 0, SURVEY.sugar.str.upper() + " "))
    untidy = untidy.assign(
        when=10 * pd.factorize(untidy.when)[0], drink=untidy.drink.map({"coffee": "AA", "tea": "Aa", "water": "aa"})
    )
    fit = fitted(tools, untidy, method="mca", columns=ANSWERS, n_components=3)
    assert_allclose(fit["explained_variance"], R["mca_eigenvalues"], rtol=1e-7)
    assert "when=20" in fit["columns"]
    assert "'a1' holds fractions" in tools.refusal("invalid_argument", "fit", **FITS["mca"], columns=["a1", "drink"])


@pytest.mark.parametrize(("gaps", "n_rows"), [(3, 57), (20, 60)])
def test_a_few_missing_answers_cost_their_rows_and_many_are_a_level(tools, gaps, n_rows):
    frame = SURVEY[ANSWERS].assign(shop=[None] * gaps + list(SURVEY.shop[gaps:]))
    fit = fitted(tools, frame, method="mca")
    expected = pca_core.fit(frame.dropna() if n_rows < 60 else frame.fillna("?"), method="mca")
    assert (fit["n_rows"], warning(fit, "missing_values")["columns"]) == (n_rows, ["shop"])
    assert_allclose(fit["explained_variance"], expected.explained_variance)


def test_gaps_among_the_numbers_of_a_famd_are_imputed(tools):
    fit = fitted(tools, SURVEY[ANSWERS + ITEMS].assign(a1=SURVEY.a1.mask(np.arange(60) % 5 == 0)), method="famd")
    assert "Imputed 12 cells" in warning(fit, "missing_values")["message"]
    assert fit["explained_variance"][0] == pytest.approx(R["famd_eigenvalues"][0], rel=0.03)


def test_free_text_and_rare_levels_are_reported(tools):
    frame = SURVEY[ANSWERS].assign(remark=[f"remark {row}" for row in range(60)], same="yes")
    frame.iloc[0, :4] = "odd"
    assert left_out(fitted(tools, frame, method="mca"))["text"] == ["remark", "same"]
    fit = fitted(tools, frame, method="mca", columns=[*ANSWERS, "remark", "same"])
    message = warning(fit, "suspect_values")["message"]
    assert ("free text" in message, "Rare levels make 98" in message, "'drink=odd'" in message) == (True, True, True)
    assert warning(fit, "constant_columns")["columns"] == ["same"]


def test_a_level_that_the_fit_never_saw_counts_as_missing_and_is_named(tools):
    model = {"model_id": tools.fit(**FITS["mca"])["model_id"]}
    result = tools.transform(
        **model, text="drink,sugar,when,shop\ncocoa,yes,noon,chain\n,yes,noon,chain\nTea,no,noon,chain"
    )
    assert result["scores"][0] == result["scores"][1] != result["scores"][2]
    assert warning(result, "suspect_values")["message"].startswith("The fit never saw 'drink=cocoa'.")


def test_empty_rows_and_columns_and_blank_cells_of_a_count_table(tools):
    frame = SITES.assign(never=0).mask(SITES <= 1).reindex([*SITES.index, "bare"], fill_value=0).fillna({"never": 0})
    fit = fitted(tools, frame, method="ca")
    assert_allclose(fit["explained_variance"], pca_core.fit(SITES.mask(SITES <= 1, 0), method="ca").explained_variance)
    assert all(
        part in warning(fit, "missing_values")["message"] for part in ("without any count: 'bare'", "counted as 0")
    )
    assert tools.transform(model_id=fit["model_id"], path="t.csv")["scores"][-1][0] is None
    assert set(statuses(fitted(tools, SITES / 7, method="ca"))) == {"unjudged"}


def test_a_table_of_categories_is_offered_its_method(tools):
    for numbers, method in (["a1"], "mca"), (["a1", "a2"], "famd"):
        fit = fitted(tools, SURVEY[ANSWERS + numbers])
        assert warning(fit, "wrong_shape")["fix"] == {"method": method}
        assert "wrong_shape" not in alarms(tools.fit(path="t.csv", method=method))
    assert "takes no preprocess" in tools.refusal("invalid_argument", "fit", **FITS["ca"], preprocess="log")


def test_positive_takes_a_level_or_a_yes(tools):
    for name, rises in (
        ("drink=water", SURVEY.drink == "water"),
        ("drink=coffee", SURVEY.drink == "coffee"),
        ("sugar", SURVEY.sugar == "yes"),
    ):
        scores = tools.fit(**FITS["mca"], positive=[name], n_components=1)["scores"]
        assert np.ravel(scores)[rises].mean() > 0


@pytest.mark.parametrize("method", ["oblimin", "promax"])
def test_an_oblique_rotation_is_rs_and_its_scores_give_the_pattern(tools, method):
    model = {"model_id": tools.fit(path="survey.csv", columns=ITEMS, scale="standard", n_components=3)["model_id"]}
    rotation = tools.describe(**model, rotation=method)["rotation"]
    listed = pd.DataFrame(rotation["loadings"]).set_index("name")
    pattern, expected = np.vstack(listed.loading[ITEMS]), recorded(method)
    matching = np.linalg.lstsq(expected, pattern, rcond=None)[0].round()
    assert_allclose(pattern, expected @ matching, atol=1e-3)
    if method == "oblimin":
        assert_allclose(
            rotation["factor_correlations"], matching.T @ recorded("oblimin_correlations") @ matching, atol=1e-5
        )
    assert list(listed.index) == [item for scale in rotation["scales"] for item in scale["items"]]
    (scale,) = (each for each in rotation["scales"] if "a1" in each["items"])
    assert (sorted(scale["items"]), scale["reversed"]) == (["a1", "a2", "a3"], ["a3"])
    assert scale["alpha"] == pytest.approx(R["alpha"][0], abs=1e-5)

    tools.transform(**model, rotation=method, output_path="scores.csv")
    scores = pd.read_csv(tools.folder / "scores.csv")[["RC1", "RC2", "RC3"]].to_numpy()
    standard = ((SURVEY[ITEMS] - SURVEY[ITEMS].mean()) / SURVEY[ITEMS].std()).to_numpy()
    assert_allclose(np.linalg.lstsq(scores, standard, rcond=None)[0].T, pattern, atol=1e-5)
    assert_allclose(np.cov(scores.T), rotation["factor_correlations"], atol=1e-5)
    assert_allclose((scores @ pattern.T).var(axis=0, ddof=1), listed.communality[ITEMS], atol=1e-5)
    assert (
        f"highest rows are '{SURVEY.index[scores[:, 0].argmax()]}'"
        in tools.plot(**model, kind="scores", rotation=method).text
    )


def test_a_categorys_p_value_is_manovas_whatever_the_rotation(tools):
    model = {"model_id": tools.fit(path="survey.csv", columns=ITEMS, scale="standard", n_components=3)["model_id"]}
    described = tools.describe(**model, rotation="oblimin", limit=20)
    for categories in described["categories"], described["rotation"]["categories"]:
        p_values = {level["column"]: level["p_value"] for level in categories}
        # Long tails in a small level widen the test a little.
        assert_allclose(np.log([p_values[name] for name in ANSWERS]), np.log(R["pillai"]), rtol=0.03)


@pytest.mark.parametrize("n", [12, 300])
def test_swapped_samples_are_named_and_rightly_labelled_ones_are_not(tools, n):
    named = []
    for seed in range(6):
        kinds = np.arange(n) % 2
        x = planted(n, 20, [], seed) + 3 * kinds[:, None]
        for labels in kinds, np.r_[1, 0, kinds[2:]]:
            text = csv_text(
                x, [f"g{j}" for j in range(20)], [f"s{row},{'ab'[kind]}" for row, kind in enumerate(labels)], "id,arm"
            )
            described = tools.describe(model_id=tools.fit(text=text)["model_id"])
            named.append(
                [(row["name"], row["level"], row["lies_among"]) for row in described.get("misplaced_rows", [])]
            )
    assert named == [[], [("s0", "b", "a"), ("s1", "a", "b")]] * 6
    assert "'s0' has arm 'b' but lies among 'a'" in described["summary"]


def test_the_tests_against_chance_do_not_see_a_few_filled_rows(tools):
    x = np.random.default_rng(0).standard_normal((300, 12)) + np.random.default_rng(1).standard_normal((300, 1))
    x[:45, :4] = np.nan
    text = pd.DataFrame(x).add_prefix("v").to_csv(index=False)
    advice = tools.diagnose(model_id=tools.fit(text=text, scale="standard")["model_id"])["retention"]
    assert (advice["recommended"], "Rows with filled cells were kept out" in advice["note"]) == (1, True)


def test_a_level_that_the_fit_never_saw_is_placed_as_a_missing_answer_is(tools):
    answers = pd.DataFrame(np.where(np.random.default_rng(0).random((60, 4)) < 0.4, "yes", "no")).add_prefix("q")
    answers["q1"] = answers["q0"].where(np.arange(60) > 5, "no")
    model_id = tools.fit(text=answers.to_csv(index=False), method="mca", n_components=2)["model_id"]
    new = tools.transform(
        model_id=model_id, text="q0,q1,q2,q3\nyes,perhaps,no,no\nyes,,no,no\nyes,yes,no,no\nyes,no,no,no\n"
    )
    unseen, missing, agreeing, differing = np.array(new["scores"])
    assert_allclose(unseen, missing)
    assert np.linalg.norm(missing - agreeing) < np.linalg.norm(missing - differing)
    assert max(new["q"][:2]) < new["q"][3]


def test_rows_of_groups_that_merely_overlap_are_not_called_misplaced(tools):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 3)) + np.outer(np.arange(200) % 2, [2, 2, 1])
    table = pd.DataFrame(x).add_prefix("v").assign(group=["u", "v"] * 100).to_csv(index=False)
    assert not tools.describe(model_id=tools.fit(text=table)["model_id"]).get("misplaced_rows")


def test_a_tail_of_overlapping_groups_is_not_called_a_swap(tools):
    kinds = np.arange(200) % 2
    size = np.random.default_rng(0).standard_normal(200) + 2.5 * kinds
    size[1] = -2
    x = size[:, None] + 0.1 * planted(200, 3, [])
    text = csv_text(x, "xyz", [f"s{row},{'ab'[kind]}" for row, kind in enumerate(kinds)], "id,arm")
    assert "swap" not in tools.describe(model_id=tools.fit(text=text)["model_id"])["summary"]
