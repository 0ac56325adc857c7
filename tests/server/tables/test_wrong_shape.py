"""`wrong_shape` comes with a fix that works, and not on ordinary tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import datasets

from tests.clients import warning
from tests.tables import csv_text, planted, reference

RNG = np.random.default_rng(0)
X = planted(40, 5, [3, 2]).round(3)
WIDE = pd.DataFrame(X, [f"s{row}" for row in range(40)], list("abcde"))
SIZES = RNG.lognormal(5, 1.5, (60, 1)) * RNG.lognormal(0, 0.1, (60, 6))
SCALE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
CODES = RNG.integers(0, 5, (40, 6))


def with_age(words):
    return pd.DataFrame(words).add_prefix("q").assign(age=X[:, 0]).to_csv(index=False)


# The table, and the matrix that it is meant to be.
CASES = {
    "long": (WIDE.rename_axis("site").reset_index().melt("site").to_csv(index=False), X),
    "long, with names that say nothing": (WIDE.stack().rename_axis(["u", "v"]).rename("w").to_csv(), X),
    "sensors in rows": (csv_text(SIZES, list("uvwxyz")), SIZES.T),
    "answers in words": (with_age(np.array(SCALE)[CODES]), np.c_[CODES, X[:, 0]]),
    # With two levels each, an MCA is a standardised PCA divided by the number of questions.
    "yes and no": (with_age(np.where(CODES > 1, "Yes", "No")), stats.zscore(CODES > 1, ddof=1) / 6**0.5),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fix_gives_the_table_that_is_meant(tools, case):
    text, meant = CASES[case]
    fit = tools.fit(text=text)
    found = warning(fit, "wrong_shape")
    assert fit["summary"].startswith(found["message"].split(". ")[0])
    assert found["fix"] == warning(tools.inspect(text=text), "wrong_shape")["fix"]
    assert warning(tools.describe(model_id=fit["model_id"]), "wrong_shape")["message"] == found["message"]
    fixed = tools.fit(text=text, **found["fix"])
    assert warning(fixed, "wrong_shape") is None
    assert_allclose(fixed["explained_variance"][:3], reference(meant.astype(float))[0][:3])


def test_one_triangle_of_a_covariance_matrix(tools):
    covariance = np.cov(X.T)
    text = pd.DataFrame(np.where(np.tri(5), covariance, np.nan), list("abcde"), list("abcde")).to_csv()
    assert "input_kind" in tools.refusal("too_few_rows", "fit", text=text, missing="drop")
    fixed = tools.fit(text=text, **warning(tools.inspect(text=text), "wrong_shape")["fix"])
    assert_allclose(fixed["explained_variance"], reference(X)[0])


def test_distances_and_a_single_column_have_no_fix(tools):
    distances = np.linalg.norm(X[:6, None] - X[:6], axis=2)
    for arguments, words in ({"data": distances.tolist()}, "distances"), ({"data": X[:, :1].tolist()}, "one column"):
        found = warning(tools.fit(**arguments), "wrong_shape")
        assert (words in found["message"], "fix" in found) == (True, False)


ORDINARY = {
    **{
        name: getattr(datasets, f"load_{name}")(as_frame=True).frame
        for name in ("iris", "wine", "breast_cancer", "diabetes", "digits", "linnerud")
    },
    "countries by year": pd.DataFrame(SIZES, columns=range(2015, 2021)).rename(index="country {}".format).reset_index(),
    "results by gene": pd.DataFrame(
        np.c_[SIZES[:40, 0], X[:, :2], RNG.random(40) ** 9], columns=["mean", "fold", "t", "p"]
    )
    .rename(index="g{}".format)
    .rename_axis("gene")
    .reset_index(),
    "a square of samples": WIDE[:5].reset_index(),
    "a designed experiment": WIDE.assign(block=list("ABCDEFGH") * 5, arm=np.repeat(list("vwxyz"), 8)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_tables_get_no_such_warning(tools, name):
    found = tools.inspect(text=ORDINARY[name].to_csv(index=False))
    assert warning(found, "wrong_shape") is None
    assert "code for missing" not in str(found["warnings"])
