"""Counts, long tails and gradients: each is warned of, its fix works, and ordinary tables hear nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import datasets

from tests.clients import Tools, alarms, warning
from tests.tables import csv_text, planted, real_table, reference

RNG = np.random.default_rng(0)
PATTERNS = {"size_effect", "skewed_columns", "arch_effect", "dependent_rows"}


def counts(n, p, rng=RNG):
    """Two kinds of row, counted to very different depths."""
    profiles = np.exp(rng.standard_normal(p) + 0.4 * rng.standard_normal((2, p)))
    return rng.poisson(np.exp(0.7 * rng.standard_normal((n, 1))) * profiles[rng.permutation(n) % 2] * 5)


def log_counts(x):
    totals = x.sum(axis=1, keepdims=True)
    return np.log1p(x / totals * np.median(totals))


@pytest.mark.parametrize("preprocess", ["none", "log1p"])
def test_depth_is_named_and_its_fix_removes_it(tools, preprocess):
    x = counts(30, 200)
    fit = tools.fit(data=x.tolist(), preprocess=preprocess)
    assert fit["summary"].startswith("PC1 follows the rows' totals")
    assert f"from {x.sum(axis=1).min():,} to {x.sum(axis=1).max():,}" in fit["summary"]
    assert not alarms(fit) & {"scale_dominance", "skewed_columns"}
    fixed = tools.fit(data=x.tolist(), **warning(fit, "size_effect")["fix"])
    assert_allclose(fixed["explained_variance"], reference(log_counts(x))[0][:5])
    assert not alarms(fixed) & PATTERNS


@pytest.mark.parametrize("kind", ["sparse", "streamed"])
@pytest.mark.parametrize("preprocess", ["log_counts", "hellinger"])
def test_counts_are_normalised_over_all_columns_before_the_most_variable_are_kept(folder, preprocess, kind):
    tools, x = Tools(folder, memory=2**21 if kind == "streamed" else 2**31), counts(5000, 60).astype(float)
    path = "x.npz" if kind == "sparse" else "x.npy"
    sparse.save_npz(folder / "x.npz", sparse.csr_array(x))
    np.save(folder / "x.npy", x)
    fit = tools.fit(path=path, preprocess=preprocess, top_variable=20, n_components=2)
    values = log_counts(x) if preprocess == "log_counts" else np.sqrt(x / x.sum(axis=1, keepdims=True))
    variances, _, scores = reference(values[:, np.sort(np.argsort(-values.var(axis=0))[:20])])
    assert_allclose(fit["explained_variance"], variances[:2])
    assert fit["input"].get("streamed", False) == (kind == "streamed")
    # Twice the depth gives the same scores, by the fitted rows' total and not the new ones'.
    new = Tools(folder).transform(model_id=fit["model_id"], data=(2 * x[:4]).tolist())
    assert_allclose(new["scores"], scores[:4, :2], rtol=1e-5)


def test_a_row_without_counts_is_named_and_can_be_set_aside(tools):
    x = counts(12, 20)
    x[4] = 0
    arguments = {"text": csv_text(x, [f"sp{j}" for j in range(20)], list("abcdefghijkl")), "preprocess": "hellinger"}
    notice = warning(tools.fit(**arguments), "suspect_values")
    assert notice["fix"] == {"exclude_rows": ["e"]}
    assert warning(tools.fit(**arguments, **notice["fix"]), "suspect_values") is None


def test_skewed_columns_are_counted_and_those_that_can_be_are_logged(tools):
    rng = np.random.default_rng(1)
    sizes = np.exp(1.5 * rng.standard_normal((150, 1)) + 0.4 * rng.standard_normal((150, 4))) - [0, 0, 0, 0.2]
    sizes[:3, 2] = 0
    x = np.c_[sizes, rng.standard_normal((150, 2))]
    arguments = {"text": csv_text(x, ["people", "area", "army", "growth", "rate", "age"]), "scale": "standard"}
    notice = warning(tools.fit(**arguments), "skewed_columns")
    assert f"above 2 in {np.count_nonzero(stats.skew(x) > 2)} columns" in notice["message"]
    assert "negative values leave 'growth' without one" in notice["message"]
    fixed = tools.fit(**arguments, **notice["fix"])
    logged = np.c_[np.log(x[:, :2]), np.log1p(x[:, 2]), x[:, 3:]]
    assert_allclose(fixed["explained_variance"], reference(logged, "standard")[0][:5])
    assert "log(1 + x), as there are zeros, of 'army'" in fixed["input"]["steps"][0]
    assert warning(fixed, "skewed_columns") is None
    both = tools.fit(**arguments, **notice["fix"], exclude=["area"])
    assert "not fitted, and so left as they are: 'area'" in both["input"]["notes"][0]


@pytest.mark.parametrize("width", [0.12, 0.4])
def test_a_gradient_makes_an_arch(tools, width):
    places = np.random.default_rng(2).permutation(np.linspace(0, 1, 50))
    x = RNG.poisson(40 * np.exp(-(np.subtract.outer(places, np.linspace(0, 1, 15)) ** 2) / (2 * width**2)))
    fit = tools.fit(data=x.tolist())
    assert warning(fit, "arch_effect")["components"] == [1, 2]
    assert "PC2 is largely a curve of PC1" in tools.describe(model_id=fit["model_id"])["summary"]


def test_zeros_among_intensities_are_named_once_they_are_logged(tools):
    x = np.exp(20 + planted(12, 40, [6], noise=1.5)).round()
    x[RNG.random(x.shape) < 0.05] = 0
    fit = tools.fit(data=x.tolist(), preprocess="log1p")
    assert warning(fit, "suspect_values")["fix"] == {"read": {"missing_values": ["0"]}}
    assert "may be a code for missing" in fit["summary"]
    assert not alarms(fit) & {"scale_dominance", "influential_rows"}


def ordinary_tables():
    rng = np.random.default_rng(3)
    ability = rng.standard_normal((200, 1)) + 0.6 * rng.standard_normal((200, 12))
    angle = rng.uniform(0, 2 * np.pi, 200)
    return {
        "marks": np.clip(50 + 18 * ability, 0, 100).round(),
        "ratings": np.clip(1 + 1.5 * ability, 0, 4).round(),
        "three groups": 6 * rng.standard_normal((3, 8))[rng.integers(3, size=150)] + rng.standard_normal((150, 8)),
        "a cycle": np.c_[np.cos(angle), 0.8 * np.sin(angle)] @ rng.standard_normal((2, 5)),
        "digits": datasets.load_digits().data[:500],
    }


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_ordinary_tables_hear_none_of_this(tools, scale):
    given = {name: {"data": x.tolist()} for name, x in ordinary_tables().items()}
    for load in datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer:
        given[load.__name__] = {"text": real_table(load)}
    heard = {
        name: {each["code"] for each in tools.fit(**table, scale=scale)["warnings"]} & PATTERNS
        for name, table in given.items()
    }
    assert heard == {name: set() for name in given}
