"""Rows that follow their neighbours are noticed and allowed for; rows that were only sorted are left alone."""

import numpy as np
import pytest
from sklearn import datasets

from pca_core import fit, judge
from pca_core.inference.dependence import with_dependence
from pca_core.inference.evidence import Evidence
from pca_core.inference.null_model import NullModel
from pca_core.inference.retention import retention
from pca_core.inference.row_order import RowOrder
from pca_core.inference.stability import stability
from pca_core.runtime.rows import rows_of
from tests.tables import autoregressive, codes, planted, random_walks

READABLE = {"clear", "loose", "together"}


def measured(x, is_dated=False, **options):
    return with_dependence(fit(x, **options), rows_of(x), RowOrder(is_dated))


@pytest.mark.parametrize("is_dated", [False, True])
@pytest.mark.parametrize(("n", "p"), [(60, 5), (250, 20), (9000, 3)])
def test_random_walks_are_always_noticed_and_seldom_read(n, p, is_dated):
    walks = [random_walks(n, p, seed) for seed in range(10)]
    assert all("dependent_rows" in codes(measured(x, is_dated)) for x in walks)
    assert sum(bool(READABLE & {axis.status for axis in judge(fit(x), x)}) for x in walks) <= 1


@pytest.mark.parametrize(("n", "correlation"), [(2000, 0.5), (2000, 0.9), (30_000, 0.8), (100_000, 0.995)])
def test_the_inflation_is_that_of_the_closed_form(n, correlation):
    model = measured(autoregressive(n, 4, correlation, np.random.default_rng(0)))
    assert model.inflation == pytest.approx((1 + correlation**2) / (1 - correlation**2), rel=0.25)
    assert (model.is_trending, model.independent_rows) == (False, n / model.inflation)


def test_slow_noise_has_no_components_and_a_factor_in_it_is_found():
    rng, counts, readable = np.random.default_rng(0), [], []
    for _ in range(10):
        noise = autoregressive(300, 10, 0.9, rng)
        tables = noise, noise + autoregressive(300, 1, 0.9, rng)
        counts.append([retention(Evidence(measured(x, scale="standard"), rows_of(x))).recommended for x in tables])
        readable.append([judge(fit(x, scale="standard"), x)[0].status in READABLE for x in tables])
    assert ((np.array(counts) == [0, 1]).sum(axis=0) >= [8, 9]).all()
    assert (np.array(readable) == [False, True]).sum(axis=0).min() >= 9


def test_the_angle_and_the_bootstrap_match_the_turn_over_many_series():
    rng, sd = np.random.default_rng(1), np.array([2, 1, 0.5])
    series = autoregressive(1500, 3 * 200, 0.9, rng).reshape(1500, 200, 3).swapaxes(0, 1) * sd
    turns = [np.degrees(np.arccos(abs(np.linalg.eigh(np.cov(x.T))[1][0, -1]))) for x in series]
    angles, medians = [], []
    for x in series[:6]:
        evidence = Evidence(measured(x), rows_of(x))
        angles.append(judge(evidence.model, x)[0].angle)
        medians.append(stability(evidence, evidence.sample, 1, []).components[0].angle_median)
    # Taken as independent, both would be a third of this.
    assert np.mean(angles) == pytest.approx(np.sqrt(np.mean(np.square(turns))), rel=0.3)
    assert np.mean(medians) == pytest.approx(np.median(turns), rel=0.3)


def sorted_tables():
    rng = np.random.default_rng(0)
    size = rng.standard_normal((200, 1))
    shapes = size + 0.1 * rng.standard_normal((200, 5))
    groups = np.repeat(3 * rng.standard_normal((4, 5)), 50, axis=0)
    by_size_in_groups = np.concatenate(
        [start + np.argsort(shapes[start : start + 50, 2]) for start in range(0, 200, 50)]
    )
    return {
        "iris": datasets.load_iris().data,
        "wine": datasets.load_wine().data,
        "by a column": shapes[np.argsort(shapes[:, 0])],
        "by a column that is not there": shapes[np.argsort(size[:, 0])],
        "by group": groups + rng.standard_normal((200, 5)),
        "by size within groups": shapes[by_size_in_groups] + groups / 10,
        "along a gradient": rng.poisson(
            30 * np.exp(-30 * np.subtract.outer(*map(np.linspace, (0, 0), (1, 1), (40, 12))) ** 2)
        ),
    }


@pytest.mark.parametrize("kind", sorted_tables())
def test_a_sorted_table_has_the_verdict_of_the_same_rows_shuffled(kind):
    x = sorted_tables()[kind]
    shuffled = np.random.default_rng(0).permutation(x)
    assert not measured(x, scale="standard").dependence
    assert judge(fit(x, scale="standard"), x) == judge(fit(shuffled, scale="standard"), shuffled)


def test_replicates_that_a_column_names_are_a_sorted_table():
    x = np.repeat(planted(40, 6, [3]), 3, axis=0) + planted(120, 6, [], 1) * 0.7
    named = RowOrder(levels=lambda positions: [positions // 3])
    assert [bool(with_dependence(fit(x), rows_of(x), order).dependence) for order in (RowOrder(), named)] == [
        True,
        False,
    ]


def test_the_null_model_keeps_neighbours_together():
    null, rng = NullModel(100, inflation=3), np.random.default_rng(0)
    turned = null.unlinked(np.tile(np.arange(100), (8, 1)), rng)
    assert (np.diff(turned) % 100 == 1).all()
    assert len(set(turned[:, 0])) > 5
    assert null.folds(4, rng).tolist() == [0] * 25 + [1] * 25 + [2] * 25 + [3] * 25
    repeats = null.repeats(rng)
    assert (repeats.sum(), np.count_nonzero(np.diff(repeats)) <= 18) == (100, True)
