"""The verdict against closed forms, against noise, and against samples of real tables whose whole is known."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.linalg import hadamard
from sklearn import datasets

from pca_core import PcaError, fit, judge
from tests.tables import planted, reference, with_spectrum

POPULATIONS = datasets.load_breast_cancer, datasets.load_diabetes, datasets.load_digits, datasets.load_wine
NOISE = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "long-tailed": lambda rng, shape: rng.standard_t(5, shape),
}


def verdict(x, count=None, **options):
    return judge(fit(x, count, **options), x, weights=options.get("weights"))


def statuses(x, count=None, **options):
    return [axis.status for axis in verdict(x, count, **options)]


def degrees(first, second):
    cosine = abs(first @ second) / np.linalg.norm(first) / np.linalg.norm(second)
    return np.degrees(np.arccos(min(cosine, 1)))


def sampled_axes(population, n_rows, scale, repeats):
    """For each of five components, the status and the true error of every sample's axis."""
    truth, found, rng = reference(population, scale)[1], defaultdict(list), np.random.default_rng(n_rows)
    for _ in range(repeats):
        sample = population[rng.integers(len(population), size=n_rows)]
        model = fit(sample, 5, scale=scale)
        for axis, own, true in zip(judge(model, sample), model.components, truth, strict=False):
            found[axis.component].append((axis.status, degrees(own, true)))
    return found.values()


def test_the_statuses_keep_their_promises_on_samples_of_real_tables():
    errors, firm = defaultdict(list), []
    for load in POPULATIONS:
        # Columns that are nearly always zero would make a sample wide, or constant.
        population = load().data[:, (load().data != 0).mean(axis=0) > 0.5]
        for n_rows in 40, 150, 700:
            for scale in "none", "standard":
                for samples in sampled_axes(population, n_rows, scale, 20):
                    for status, error in samples:
                        errors[status].append(error)
                    if np.mean([error <= 15 for _, error in samples]) >= 0.9:
                        firm += [status == "clear" for status, _ in samples]
    assert min(len(firm), *map(len, errors.values())) > 100
    assert np.mean(np.array(errors["clear"]) <= 30) >= 0.97
    assert np.mean(firm) >= 0.9
    assert np.mean(np.array(errors["loose"]) <= 45) >= 0.85
    assert np.median(errors["unstable"]) > 30


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("shape", [(40, 2), (40, 10), (300, 6), (40, 45), (25, 600), (6000, 8)])
def test_noise_is_unstable(noise, shape):
    rng = np.random.default_rng(0)
    found = [statuses(NOISE[noise](rng, shape), scale=scale) for scale in ("none", "standard") * 25]
    assert np.mean([set(table) != {"unstable"} for table in found]) <= 0.1


@pytest.mark.parametrize("solver", ["auto", "iterative"])
@pytest.mark.parametrize(("n", "p"), [(3000, 6), (100_000, 6), (4000, 400)])
def test_the_angle_is_that_of_normal_theory(n, p, solver):
    """tan² = Σᵢ λᵢλⱼ / (n (λᵢ − λⱼ)²), from Anderson (1963)."""
    variances = np.array([16, 9, 4, *[0.25] * (p - 3)])
    x = with_spectrum(n, p, variances)[0]
    for own, axis in zip(variances, verdict(x, 3, solver=solver), strict=False):
        others = variances[variances != own]
        expected = np.degrees(np.arctan(np.sqrt((own * others / (own - others) ** 2).sum() / n)))
        assert (axis.status, axis.angle) == ("clear", pytest.approx(expected, rel=0.15, abs=0.05))


@pytest.mark.parametrize("scale", ["standard", "pareto"])
def test_the_angle_of_scaled_columns_is_the_turn_that_new_samples_show(scale):
    population = datasets.load_wine().data
    for samples, axis in zip(
        sampled_axes(population, 178, scale, 150), verdict(population, 2, scale=scale), strict=False
    ):
        assert axis.angle == pytest.approx(np.sqrt(np.mean([error**2 for _, error in samples])), rel=0.25)


def test_the_angle_of_a_wide_table_is_that_of_its_scores():
    rng = np.random.default_rng(0)
    factor, axis = rng.standard_normal(40), rng.standard_normal(3000)
    x = 0.3 * np.outer(factor, axis) + rng.standard_normal((40, 3000))
    model = fit(x, 2)
    assert degrees(model.components[0], axis) > 25 > 10 > degrees(model.transform(x)[:, 0], factor - factor.mean())
    assert [axis.status for axis in judge(model, x)] == ["clear", "unstable"]


@pytest.mark.parametrize(("ratio", "status"), [(2.2, "clear"), (1.45, "loose"), (1.03, "together")])
def test_the_status_follows_the_gap(ratio, status):
    assert statuses(with_spectrum(100, 6, [10 * ratio, 10, *[0.1] * 4])[0], 3) == [status, status, "unstable"]


@pytest.mark.parametrize("solver", ["auto", "iterative"])
def test_a_group_is_found_whole_although_the_cut_splits_it(solver):
    x = with_spectrum(500, 40, [60, 10.2, 10.1, 10, *np.linspace(1.2, 0.8, 36)])[0]
    first, second = verdict(x, 2, solver=solver)
    assert (first.status, first.group, second.status, second.group) == ("clear", (), "together", (2, 3, 4))


def test_a_small_axis_can_be_clear():
    assert statuses(with_spectrum(200, 4, [1000, 2, 0.1, 0.001])[0]) == ["clear"] * 4


def test_a_true_tie_is_seldom_clear_although_standardising_keeps_its_axes_from_turning():
    """Two equal blocks of columns: from sample to sample the axes stay, but change places."""
    tables = np.random.default_rng(0).standard_normal((200, 300, 4)) * [2, 2, 0.7, 0.3] @ hadamard(4)
    assert np.mean([statuses(x, 1, scale="standard") == ["clear"] for x in tables]) <= 0.1


def test_a_true_tie_mostly_holds_only_together():
    tables = np.random.default_rng(0).standard_normal((200, 500, 4)) * [5, 2, 2, 0.1]
    found = np.array([statuses(x, 2)[1] for x in tables])
    assert (np.mean(found == "together") >= 0.7, np.mean(found == "clear") <= 0.1) == (True, True)


@pytest.mark.parametrize(("n", "p"), [(60, 8), (400, 40), (50_000, 8)])
def test_an_axis_that_one_row_makes_is_not_clear(n, p):
    x = planted(n, p, [4])
    x[n // 3] += 8 * n**0.5 * reference(x)[1][-1]
    assert statuses(x, 2)[0] not in ("clear", "loose")


def test_weights_count_as_the_rows_that_they_are_worth():
    x = with_spectrum(4000, 4, [9, 4, 1, 0.2])[0]
    weights = np.where(np.arange(4000) < 250, 1, 1e-6)
    for weighted, alone in zip(verdict(x, weights=weights), verdict(x[:250]), strict=True):
        assert weighted.angle == pytest.approx(alone.angle, rel=0.05)


def test_a_covariance_matrix_is_judged_as_normal_rows_would_be():
    x = with_spectrum(400, 5, [9, 4, 1, 0.5, 0.49])[0]
    from_matrix = verdict(np.cov(x.T), input_kind="covariance", sample_size=400)
    assert [axis.status for axis in from_matrix] == statuses(x)
    assert [axis.angle for axis in from_matrix[:3]] == pytest.approx([axis.angle for axis in verdict(x)[:3]], rel=0.2)


def test_how_the_table_is_held_does_not_matter():
    x = np.maximum(planted(300, 12, [5, 3]), 0)
    frame = pd.DataFrame(x, columns=list("abcdefghijkl"))
    assert verdict(x) == verdict(sparse.csr_array(x)) == verdict(x * 1e-90) == judge(fit(frame), frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("x", "options", "obstacle"),
    [
        (planted(9, 3, [30]), {}, "too few rows"),
        (planted(200, 3, [30]), {"weights": 0.5 ** np.arange(200)}, "too few rows"),
        (np.diag([9.0, 1]), {"input_kind": "covariance"}, "no sample size"),
        (planted(400, 300, [3]), {"solver": "iterative", "max_iterations": 1}, "not converged"),
    ],
)
def test_what_cannot_be_told_is_unjudged(x, options, obstacle):
    assert {(axis.status, axis.angle, axis.obstacle) for axis in verdict(x, **options)} == {
        ("unjudged", None, obstacle)
    }


def test_ten_components_at_most_are_judged():
    assert [axis.component for axis in verdict(planted(100, 30, [3]), 25)] == list(range(1, 11))


@pytest.mark.parametrize("other", [lambda x: x[1:], lambda x: x + 0.01, lambda x: x[:, ::-1], lambda x: x * 1.001])
def test_another_table_is_refused(other):
    x = planted(50, 4, [3])
    with pytest.raises(PcaError, match="not the table that was fitted"):
        judge(fit(x), other(x))


@pytest.mark.parametrize("n_rows", [200, 20_000])
@pytest.mark.parametrize(("n_far", "status"), [(2, "unstable"), (3, "loose"), (8, "clear")])
def test_an_axis_of_a_few_rows_holds_as_often_as_a_sample_has_any(n_rows, n_far, status):
    """Another sample has none of them with chance exp(-n_far): 14%, 5% and 0.03%. It then lacks the axis."""
    x = np.random.default_rng(0).standard_normal((n_rows, 40)) * np.r_[np.linspace(3, 1, 39), 0.1]
    x[:n_far, -1] += 10 * n_rows**0.5
    assert judge(fit(x, 2), x)[0].status == status
