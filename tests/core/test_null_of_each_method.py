"""Independent categories and counts have no component, and the verdict on a table of counts is its true turn."""

import numpy as np
import pytest

from pca_core import fit, judge
from pca_core.inference.evidence import Evidence
from pca_core.inference.retention import retention
from pca_core.inference.stability import stability
from pca_core.runtime.rows import rows_of


def table(method, rng, strength):
    if method == "ca":
        return rng.poisson(8 * np.exp(strength * np.outer(np.linspace(-1, 1, 15), np.linspace(-1, 1, 6))))
    x = strength * rng.standard_normal((150, 1)) + rng.standard_normal((150, 6))
    answers = np.digitize(x, [-1, 0.3])
    return answers if method == "mca" else np.c_[answers[:, :3], x[:, 3:]]


@pytest.mark.parametrize("method", ["mca", "famd", "ca"])
def test_chance_gives_no_component_and_a_factor_gives_one(method):
    rng, found = np.random.default_rng(0), {0: [], 1: []}
    for strength in [0] * 20 + [1] * 5:
        x = table(method, rng, strength)
        model = fit(x, method=method, categorical=["x1", "x2", "x3"])
        is_readable = judge(model, x)[0].status in ("clear", "loose", "together")
        found[strength].append([retention(Evidence(model, rows_of(x))).recommended > 0, is_readable])
    assert (np.sum(found[0], axis=0) <= 2).all()
    assert np.all(found[1])


@pytest.mark.parametrize("method", ["mca", "ca"])
def test_the_angle_and_the_bootstrap_match_the_turn_over_many_samples(method):
    rng = np.random.default_rng(1)
    tables = [table(method, rng, 1) for _ in range(60)]
    models = [fit(x, 1, method=method) for x in tables]
    axes = np.array([model.axes[0] for model in models])
    turns = np.degrees(np.arccos(np.abs(axes @ np.linalg.svd(axes)[2][0])))
    assert np.mean([judge(*pair)[0].angle for pair in zip(models[:8], tables, strict=False)]) == pytest.approx(
        np.sqrt(np.mean(turns**2)), rel=0.3
    )
    evidence = Evidence(models[0], rows_of(tables[0]))
    assert stability(evidence, evidence.sample, 1, []).components[0].angle_median == pytest.approx(
        np.median(turns), rel=0.4
    )
