"""Seeded simulations of the warnings, the retention verdict and the control limits."""

import numpy as np
import pytest
from scipy.linalg import hadamard

from pca_core import fit
from pca_core.checks.influence import influential_rows
from pca_core.diagnosis.evidence import Evidence
from pca_core.diagnosis.limits import new_q_limits, t2_limit
from pca_core.diagnosis.retention import retention
from pca_core.diagnosis.stability import stability
from pca_core.interpretation.rotation import varimax_matrix
from pca_core.projection import project_new
from pca_core.runtime.blas import single_threaded_blas
from pca_core.runtime.rows import Block, rows_of
from tests.tables import codes, planted, with_spectrum

TAILS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "independent t5": lambda rng, shape: rng.standard_t(5, shape),
    "joint t5": lambda rng, shape: rng.standard_normal(shape) / np.sqrt(rng.chisquare(5, (shape[0], 1))),
    "laplace": lambda rng, shape: rng.laplace(size=shape),
}


@pytest.fixture(autouse=True)
def _quiet_blas():
    with single_threaded_blas():
        yield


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
        assert influential_rows(model, rows_of(x), list) is None


@pytest.mark.parametrize("n", [40, 60_000])
def test_a_row_that_makes_a_component_is_named(n):
    x = planted(n, 30, [3])
    x[17] += 3 * n**0.5
    notice = influential_rows(fit(x), rows_of(x), lambda rows: [f"r{row}" for row in rows])
    assert notice.components == (1,)
    assert "'r17' alone" in notice.message


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(
    ("n", "p", "strengths"),
    [(50, 20, []), (300, 6, []), (200, 20, [6, 4, 3]), (300, 30, [30, 6, 4]), (60, 400, [12, 9])],
)
def test_the_recommendation_finds_a_planted_rank(n, p, strengths, scale):
    tables = [planted(n, p, strengths, seed) for seed in range(20)]
    found = [retention(Evidence(fit(x, scale=scale), rows_of(x))).recommended for x in tables]
    assert found.count(len(strengths)) >= 18


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(("n", "p"), [(1000, 10), (60, 400)])
def test_limits_hold_on_new_rows(n, p, scale):
    rates = []
    for seed in range(15):
        x = planted(n + 1000, p, np.array([6, 4, 3]) * max(p / 50, 1) ** 0.5, seed)
        model = fit(x[:n], 3, scale=scale)
        new = project_new(model, Block(x[n:], range(1000)))
        rates.append(
            [(new.q > new_q_limits(model, rows_of(x[:n]))[-1]).mean(), (new.t2 > t2_limit(model, 3, True)).mean()]
        )
    assert ((np.mean(rates, axis=0) > 0.02) & (np.mean(rates, axis=0) < 0.09)).all()


@pytest.mark.parametrize("n", [2000, 200_000])
def test_bootstrap_angles_match_the_asymptotic_formula(n):
    """An axis's angle is |N(0, s²)| with s² = λ₁λ₂ / (n(λ₁ − λ₂)²), whose median is 0.674 s."""
    x = np.random.default_rng(0).standard_normal((n, 2)) * [2, 1]
    evidence = Evidence(fit(x), rows_of(x))
    found = stability(evidence, evidence.sample, 2, [[1, 2]])
    assert found.components[0].angle_median == pytest.approx(np.degrees(0.674 * 2 / 3 / n**0.5), rel=0.25)
    assert found.groups[0].angle_95 < 1e-4


def test_varimax_leaves_a_stationary_start():
    loadings = np.array([[0.7, 0.5], [0.7, 0.5], [0.7, -0.5], [0.7, -0.5]])
    matrix, converged = varimax_matrix(loadings)
    assert converged
    np.testing.assert_allclose(
        np.sort(np.abs(loadings @ matrix), axis=1), [[0.2 / 2**0.5, 1.2 / 2**0.5]] * 4, atol=1e-6
    )


@pytest.mark.parametrize(("n", "p"), [(300, 8), (100, 500)])
def test_noise_made_uneven_by_standardising_is_still_noise(n, p):
    models = [fit(planted(n, p, [3 * p**0.5], seed), scale="standard") for seed in range(30)]
    assert sum(any(notice.severity == "warning" for notice in model.warnings) for model in models) <= 3


def test_a_tie_behind_a_strong_first_component_is_a_warning():
    (notice,) = fit(with_spectrum(500, 30, [400, *[10] * 7, *[1] * 22])[0]).warnings
    assert (notice.code, notice.severity) == ("spectral_gap", "warning")
