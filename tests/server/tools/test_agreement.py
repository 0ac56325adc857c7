"""On any table, the tools agree with each other, and each one's sentences with its own figures."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pca_core
from tests.clients import statuses, thorough, warning
from tests.tables import csv_text, planted, with_spectrum

_COMPONENTS = r"PC\d+(?:(?:, | and | to )PC\d+)*"


def random_fit(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([7, 15, 40, 120, 400]), rng.choice([2, 3, 6, 14, 60])
    x = planted(n, p, rng.choice([0.5, 2, 2.1, 4, 9], min(rng.integers(5), p)), seed)
    if rng.random() < 0.3:
        x = np.exp(x / 3)
    if rng.random() < 0.3:
        x[rng.random(x.shape) < 0.02] = np.nan
    options = [{}, {}, {"n_components": int(rng.integers(1, 13))}, {"variance_target": 0.8}][rng.integers(4)]
    options |= {"scale": str(rng.choice(["none", "standard", "pareto"])), "ddof": int(rng.integers(2))}
    names = [f"c{j}" for j in range(p)]
    if rng.random() < 0.2:
        x, names, options["weight_column"] = np.c_[x, rng.uniform(1, 4, n)], [*names, "w"], "w"
    return {"text": csv_text(x, names, [f"r{row}" for row in range(n)]), **options}


def numbers_in(phrase):
    found = [int(number) for number in re.findall(r"\d+", phrase)]
    return list(range(found[0], found[-1] + 1)) if " to " in phrase else found


def claimed_statuses(text):
    claims = {}
    for phrase, status in re.findall(rf"({_COMPONENTS}) (?:is|are) (clear|loose|unstable)", text):
        claims |= dict.fromkeys(numbers_in(phrase), status)
    for sentence in re.findall(rf"{_COMPONENTS} hold only together[^:]*", text):
        for phrase in re.findall(_COMPONENTS, sentence):
            claims |= dict.fromkeys(numbers_in(phrase), "together")
    return claims


def assert_says_the_verdict(text, verdict, components):
    judged, claims = {axis["component"]: axis["status"] for axis in verdict}, claimed_statuses(text)
    if verdict[0]["status"] == "unjudged":
        assert (claims, "unjudged" in text) == ({}, True)
        return
    assert {number: claims.get(number) for number in components} == {number: judged[number] for number in components}
    # A group may name axes that have a status of their own only beyond the cut.
    assert all(judged.get(number, status) == status for number, status in claims.items())


@pytest.mark.parametrize("seed", [*range(20), *map(thorough, range(20, 60))])
def test_the_tools_agree(tools, seed):
    fit = tools.fit(**random_fit(seed))
    model, verdict, count = {"model_id": fit["model_id"]}, fit["verdict"], fit["n_components"]
    diagnosis, described, scored = tools.diagnose(**model), tools.describe(**model), tools.transform(**model, limit=400)
    judged = list(range(1, min(count, 10) + 1))

    assert verdict == diagnosis["verdict"] == described["verdict"]
    assert [axis["component"] for axis in verdict] == judged
    for axis, sentence in zip(verdict, (axis["sentence"] for axis in described["axes"]), strict=True):
        assert ("It mixes with" if axis["status"] == "together" else f"It is {axis['status']}") in sentence
        assert ("group" in axis) == (axis["status"] == "together")
        if axis["status"] != "unjudged":
            assert (axis["angle"] <= 13, axis["angle"] <= 25) == (
                axis["status"] == "clear",
                axis["status"] in ("clear", "loose"),
            )
    clear = {number for number, status in enumerate(statuses(fit), 1) if status == "clear"}
    for result in fit, diagnosis, described:
        if result is not fit or not warning(fit, "scale_dominance"):
            assert_says_the_verdict(result["summary"], verdict, judged)
        severities = [notice["severity"] for notice in result["warnings"]]
        assert severities == sorted(severities, reverse=True)
        assert list(result)[:4] == ["model_id", "summary", "warnings", "verdict"]
    for result in fit, diagnosis, described, scored:
        assert clear.isdisjoint((warning(result, "spectral_gap") or {}).get("components", []))
    assert all(clear.isdisjoint(gap["components"]) for gap in diagnosis["gaps"]["gaps"] if gap["tied"])
    if seed % 6 == 0:
        assert_says_the_verdict(tools.plot(**model, kind="scree").text, verdict, judged)

    fractions = fit["explained_variance_ratio"]
    assert fractions[:10] == diagnosis["explained_variance_ratio"][:10] == scored["explained_variance_ratio"][:10]
    assert_allclose(diagnosis["spectrum"]["explained_variance_ratio"][:count], fractions[:20], rtol=1e-8)
    assert_allclose([axis["explained_variance_ratio"] for axis in described["axes"]], fractions[:10])
    scores = dict(zip(scored["row_names"], scored["scores"], strict=True))
    for row in described["rows"]:
        assert row["name"] in scores or scored["omitted"]
        assert_allclose(row["score"], scores.get(row["name"], row["score"])[:10], rtol=2e-5, atol=1e-9)
    assert (scored["n_rows"], scored["n_outliers"]) == (fit["n_rows"], diagnosis["outliers"]["n_flagged"])


def test_a_clear_axis_is_not_doubted_for_the_number_of_rows(tools):
    """In a small standardised table the gap test doubts more than the verdict does."""
    clear = 0
    for seed in range(40):
        fit = tools.fit(data=planted(14, 4, [6, 2], seed).tolist(), scale="standard")
        doubted = (warning(fit, "few_rows") or {}).get("components", [])
        clear += "clear" in statuses(fit)
        assert "clear" not in [statuses(fit)[number - 1] for number in doubted]
    assert clear > 10


def test_a_calls_own_cut_through_a_tie_is_a_warning(tools):
    model = {"model_id": tools.fit(data=with_spectrum(400, 5, [40, 10, 9.9, 2, 0.5])[0].tolist())["model_id"]}
    assert warning(tools.transform(**model, n_components=1), "spectral_gap") is None
    assert warning(tools.transform(**model, n_components=3), "spectral_gap")["severity"] == "info"
    for cut in tools.transform(**model, n_components=2), tools.describe(**model, components=[1, 2]):
        assert warning(cut, "spectral_gap")["message"].startswith("The cut after PC2 is arbitrary")
        assert warning(cut, "spectral_gap")["severity"] == "warning"


def test_advice_beyond_the_kept_components_says_how_to_get_them(tools):
    model_id = tools.fit(data=planted(300, 12, [9, 6, 4]).tolist(), n_components=1)["model_id"]
    assert "has only 1: fit again with n_components=3" in tools.diagnose(model_id=model_id)["summary"]


def test_a_firm_gap_that_long_tails_make_the_gap_test_doubt_is_named_in_no_warning(tools):
    """Each of two blocks of columns has its own long-tailed factor."""
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((300, 2)) ** 3
    x = np.repeat(factors, [7, 4], axis=1) + 0.5 * rng.standard_normal((300, 11))
    assert pca_core.fit(x, 1, scale="standard").ties == (1,)
    fit = tools.fit(data=x.tolist(), n_components=1, scale="standard")
    model = {"model_id": fit["model_id"]}
    diagnosis = tools.diagnose(**model)
    assert (statuses(fit), diagnosis["gaps"]["gaps"][0]["tied"]) == (["clear"], False)
    assert [warning(each, "spectral_gap") for each in (fit, diagnosis, tools.transform(**model))] == [None] * 3
