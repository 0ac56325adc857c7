"""Seeded simulations of the warnings, the retention advice, the bootstrap and the control limits."""

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.sparse.linalg import svds

from pca_core import fit
from pca_core.inference.baseline import measure_baseline
from pca_core.inference.cross_validation import cross_validate
from pca_core.inference.evidence import Evidence
from pca_core.inference.influence import influential_rows
from pca_core.inference.parallel_analysis import parallel_count
from pca_core.inference.retention import retention
from pca_core.inference.stability import stability
from pca_core.inference.witnesses import find_witnesses
from pca_core.interpretation.rotation import varimax_matrix
from pca_core.new_rows import project_new
from pca_core.runtime.rows import Block, rows_of
from tests.tables import codes, planted, reference, with_spectrum

TAILS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "independent t5": lambda rng, shape: rng.standard_t(5, shape),
    "joint t5": lambda rng, shape: rng.standard_normal(shape) / np.sqrt(rng.chisquare(5, (shape[0], 1))),
    "laplace": lambda rng, shape: rng.laplace(size=shape),
}


def influential(x, **options):
    model, rows = fit(x, **options), rows_of(x)
    return influential_rows(model, rows, find_witnesses(model, rows))


def flagged(tails, n, variances, k, trials):
    rng = np.random.default_rng(0)
    tables = (TAILS[tails](rng, (n, len(variances))) * np.sqrt(variances) for _ in range(trials))
    return np.mean(["spectral_gap" in codes(fit(x, k)) for x in tables])


@pytest.mark.parametrize("tails", TAILS)
@pytest.mark.parametrize("n", [100, 1000, 10_000])
def test_true_ties_are_flagged_at_the_cut(tails, n):
    assert flagged(tails, n, [4, 4, 0.5, 0.1], 1, 400) >= 0.9


def test_separated_spectra_are_not_flagged():
    assert flagged("normal", 2000, 1.5 ** -np.arange(6), 5, 300) <= 0.03


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_clean_structure_raises_no_alarm(scale):
    for seed in range(20):
        # Every column carries each factor equally, so standardising keeps the three apart.
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((500, 3)) * [2, 1.2, 0.7] @ hadamard(16)[1:4] + rng.standard_normal((500, 16))
        model = fit(x, scale=scale)
        assert not [notice for notice in model.warnings if notice.severity == "warning"]
        assert influential(x, scale=scale) == []


@pytest.mark.parametrize("n", [40, 60_000])
def test_a_row_that_makes_a_component_is_named(n):
    x = planted(n, 30, [3])
    x[17] += 3 * n**0.5
    (found,) = influential(x)
    scores = reference(x)[2][:, 0]
    assert (found.components, found.rows, found.count) == ((1,), (17,), 1)
    assert found.share_of_component == pytest.approx(scores[17] ** 2 / (scores @ scores))


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(
    ("n", "p", "strengths"),
    [(50, 20, []), (300, 6, []), (200, 20, [6, 4, 3]), (300, 30, [30, 6, 4]), (60, 400, [12, 9])],
)
def test_the_recommendation_finds_a_planted_rank(n, p, strengths, scale):
    tables = [planted(n, p, strengths, seed) for seed in range(20)]
    found = [retention(Evidence(fit(x, scale=scale), rows_of(x))).recommended for x in tables]
    assert found.count(len(strengths)) >= 18


def test_shuffling_finds_a_component_in_about_one_table_of_noise_in_twenty():
    evidence = [
        Evidence(fit(x, scale="standard"), rows_of(x)) for x in (planted(30, 4, [], seed) for seed in range(80))
    ]
    assert 1 <= sum(parallel_count(each, each.sample)[0] > 0 for each in evidence) <= 9


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(("n", "p"), [(1000, 10), (60, 400)])
def test_limits_hold_on_new_rows(n, p, scale):
    rates = []
    for seed in range(15):
        x = planted(n + 1000, p, np.array([6, 4, 3]) * max(p / 50, 1) ** 0.5, seed)
        model = fit(x[:n], 3, scale=scale)
        new = project_new(model, Block(x[n:], range(1000)))
        t2_limit, q_limit = measure_baseline(model, rows_of(x[:n])).limits(model, 3, 0.95)
        rates.append([(new.q > q_limit).mean(), (new.t2 > t2_limit).mean()])
    assert ((np.mean(rates, axis=0) > 0.02) & (np.mean(rates, axis=0) < 0.09)).all()


@pytest.mark.parametrize("n", [2000, 200_000])
def test_bootstrap_angles_match_the_asymptotic_formula(n):
    """An axis's angle is |N(0, s²)| with s² = λ₁λ₂ / (n(λ₁ − λ₂)²), whose median is 0.674 s."""
    x = np.random.default_rng(0).standard_normal((n, 2)) * [2, 1]
    evidence = Evidence(fit(x), rows_of(x))
    found = stability(evidence, evidence.sample, 2, [[1, 2]])
    assert found.components[0].angle_median == pytest.approx(np.degrees(0.674 * 2 / 3 / n**0.5), rel=0.25)
    assert found.groups[0].angle_95 < 1e-4
    # By the delta method, the first fraction f has a standard error of 2f(1 − f)/√n.
    fraction, margin = evidence.model.fractions[0], 1.96 * 2 * 0.8 * 0.2 / n**0.5
    assert np.subtract(found.components[0].ratio_interval, fraction) == pytest.approx([-margin, margin], rel=0.3)


def test_the_bootstrap_standardises_each_resample():
    """Two standardised columns have the same axes in every sample."""
    x = planted(100, 2, []) @ [[1, 1], [0, 1]]
    evidence = Evidence(fit(x, scale="standard"), rows_of(x))
    assert stability(evidence, evidence.sample, 1, []).components[0].angle_95 < 1e-3


def test_varimax_leaves_a_stationary_start():
    loadings = np.array([[0.7, 0.5], [0.7, 0.5], [0.7, -0.5], [0.7, -0.5]])
    matrix, converged = varimax_matrix(loadings)
    assert converged
    np.testing.assert_allclose(
        np.sort(np.abs(loadings @ matrix), axis=1), [[0.2 / 2**0.5, 1.2 / 2**0.5]] * 4, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_varimax_of_two_clean_factors_settles_at_kaisers_angle(seed):
    rng = np.random.default_rng(seed)
    pattern = np.array([[1, 0.9, -0.8, 0, 0, 0], [0, 0, 0, 0.9, 0.8, -0.6]])
    loadings = fit(rng.standard_normal((150, 2)) @ pattern + 0.3 * rng.standard_normal((150, 6)), 2).loadings.T
    doubled = np.exp(2j * np.arctan2(loadings[:, 1], loadings[:, 0]))
    angle = np.angle((doubled**2).mean() - doubled.mean() ** 2) / 4
    expected = loadings @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    matrix, converged = varimax_matrix(loadings)
    assert converged
    np.testing.assert_allclose(np.sort(np.abs(loadings @ matrix)), np.sort(np.abs(expected)), atol=1e-6)


@pytest.mark.parametrize(("n", "p"), [(300, 8), (100, 500)])
def test_noise_made_uneven_by_standardising_is_still_noise(n, p):
    models = [fit(planted(n, p, [3 * p**0.5], seed), scale="standard") for seed in range(30)]
    assert sum(any(notice.severity == "warning" for notice in model.warnings) for model in models) <= 3


@pytest.mark.parametrize(("n_components", "severity"), [(None, "info"), (5, "warning")])
def test_a_tie_at_the_cut_is_a_warning_only_if_the_caller_chose_it(n_components, severity):
    (found,) = fit(with_spectrum(500, 30, [400, *[10] * 7, *[1] * 22])[0], n_components).warnings
    assert (found.code, found.severity, found.components) == ("spectral_gap", severity, (2, 3, 4, 5, 6))


def evidence_for(x):
    return Evidence(fit(x, 3), rows_of(x))


@pytest.mark.parametrize("shape", [(40, 300), (450, 500)])
def test_a_wide_table_turns_as_far_as_a_plain_bootstrap_says(shape):
    x, rng = planted(*shape, [30, 15]), np.random.default_rng(1)
    found = stability(evidence := evidence_for(x), evidence.sample, 2, [])
    x = x[: found.n_rows]
    axes = reference(x)[1][:2]
    draws = (x[rng.integers(len(x), size=len(x))] for _ in range(100))
    turned = (svds(rows - rows.mean(axis=0), 2, random_state=0)[2][::-1] for rows in draws)
    angles = [np.degrees(np.arccos(np.abs((axes * own).sum(axis=1)))) for own in turned]
    np.testing.assert_allclose([each.angle_median for each in found.components], np.median(angles, axis=0), rtol=0.25)


@pytest.mark.parametrize("shape", [(1500, 300), (200, 700)])
def test_each_columns_held_out_error_is_its_own_noise(shape):
    rng = np.random.default_rng(0)
    noise_sd = rng.uniform(0.7, 1.4, shape[1])
    x = planted(*shape, [40, 30], noise=0) + noise_sd * rng.standard_normal(shape)
    errors = cross_validate((evidence := evidence_for(x)).sample, rng)[1]() * evidence.model.total_variance
    assert np.median(np.abs(errors / noise_sd**2 - 1)) < 0.1


def test_shuffling_a_large_table_in_float32_finds_what_float64_does(monkeypatch):
    evidence = evidence_for(planted(4000, 300, [9, 5, 3]))
    rough = parallel_count(evidence, evidence.sample)
    monkeypatch.setattr("pca_core.inference.parallel_analysis._LIKE_SIZES", 0)
    exact = parallel_count(evidence, evidence.sample)
    assert rough.found == exact.found == 3
    np.testing.assert_allclose(rough.chance, exact.chance, rtol=1e-4)
