"""How many components summarise the table: the usual rules side by side, and one recommendation.

This is advice on size. Whether an axis can be read is the verdict's question.
"""

import statistics
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.inference.contingency import count_beyond_independence
from pca_core.inference.cross_validation import cross_validate
from pca_core.inference.evidence import Evidence, Sample
from pca_core.inference.noise import stands_above_noise
from pca_core.inference.parallel_analysis import parallel_count
from pca_core.runtime.threads import both
from pca_core.solvers.solution import Demand

# Cross-validation that keeps this share of the columns, and more than the other tests, is only
# predicting each column's own level of noise.
_MOST_PREDICTIVE_SHARE = 0.75
# Among fewer columns than this, nearly all of them can be real components.
_FEWEST_COLUMNS_TO_FAIL = 4
# A test that no other can outvote must be stricter.
_LONE_PERCENTILE = 0.98


@dataclass(frozen=True)
class Retention:
    recommended: int
    basis: Literal["vote", "spikes", "kaiser", "trend"]
    # A rule that the evidence cannot settle is left out.
    rules: dict[str, int]
    # The rules that voted, and those that were run again with each column's noise evened out.
    voters: tuple[str, ...] = ()
    evened: tuple[str, ...] = ()
    shuffles: int = 0
    # The share of the total variance that shuffled columns give each component, where that was found.
    chance: Array | None = None


def retention(evidence: Evidence) -> Retention:
    sample, model = evidence.sample, evidence.model
    if sample is not None and not (model.is_trending or model.columns.has_shares):
        return _voted(evidence, sample.as_measured())
    rules = _spectrum_rules(evidence)
    if sample is None:
        return Retention(rules["kaiser"], "kaiser", rules)
    if model.is_trending:
        return Retention(0, "trend", rules)
    if model.counts:
        if not (total := model.independent_rows):
            return Retention(rules["kaiser"], "kaiser", rules)
        votes = {"chi_squared": count_beyond_independence(evidence.deep, total)}
        return Retention(votes["chi_squared"], "vote", rules | votes, tuple(votes))
    # The other two tests would take the ties among one category's indicators for structure.
    count, shuffles, chance = parallel_count(evidence, sample.as_measured(), _LONE_PERCENTILE)
    return Retention(count, "vote", rules | {"parallel": count}, ("parallel",), (), shuffles, chance)


def _voted(evidence: Evidence, sample: Sample) -> Retention:
    """Three tests against chance vote, since each fails in its own way.

    Shuffling misses components behind a strong first one. The threshold and cross-validation take
    uneven noise for structure, so where they find more, they are run again with the noise evened out.
    """
    model = evidence.model
    varying = sample if model.columns.varying.all() else sample.without_constants()
    values = varying.values
    # The spectrum of a large table is work for one core.
    rules, tests = both(
        lambda: _spectrum_rules(evidence),
        lambda: (parallel_count(evidence, sample), cross_validate(varying, evidence.random(2))),
    )
    (shuffled, shuffles, chance), (predicted, find_column_errors) = tests
    votes = {"parallel": shuffled, "cross_validation": predicted}
    # The threshold is for white noise, and has no form for any other.
    if not model.dependence:
        votes["gavish_donoho"] = _threshold(evidence, varying)
    threshold = votes.get("gavish_donoho", 0)

    evened: dict[str, int] = {}
    is_outvoted = votes.get("gavish_donoho") == shuffled
    if predicted > shuffled and not is_outvoted:
        column_errors = find_column_errors()
        noise_sd = np.sqrt(np.maximum(column_errors, 1e-12 * column_errors.max()))
        even = replace(varying, values=values * ratio(1, noise_sd))
        again = {
            "cross_validation": cross_validate(even, evidence.random(2))[0],
            "gavish_donoho": _threshold_table(even),
        }
        evened = {name: count for name, count in again.items() if count < votes.get(name, 0)}
    votes |= evened
    ceiling = max(_MOST_PREDICTIVE_SHARE * values.shape[1], shuffled + 1, votes.get("gavish_donoho", 0) + 1)
    if values.shape[1] >= _FEWEST_COLUMNS_TO_FAIL and votes["cross_validation"] >= ceiling:
        del votes["cross_validation"]
    rules |= votes
    # Of two, the larger: a component too many costs less than one too few.
    count = min(statistics.median_high(votes.values()), evidence.deep.rank or len(values))
    if not evened and threshold > max(count, predicted, shuffled) and _are_spikes(evidence, threshold):
        return Retention(threshold, "spikes", rules, tuple(votes), (), shuffles, chance)
    were_evened = tuple(name for name in evened if name in votes)
    return Retention(count, "vote", rules, tuple(votes), were_evened, shuffles, chance)


def _threshold(evidence: Evidence, sample: Sample) -> int:
    model = evidence.model
    # It needs the spectrum only as far as its middle.
    if evidence.spectrum_is_whole or 2 * len(evidence.spectrum) > min(model.n_rows, model.columns.n_varying) + 2:
        return gavish_donoho(evidence.spectrum, round(model.effective_rows or 0), model.columns.n_varying)
    return _threshold_table(sample)


def _are_spikes(evidence: Evidence, count: int) -> bool:
    """Unscaled, components over an even floor of noise count even if they are only columns that vary more."""
    if not evidence.model.has_rows or evidence.model.columns.sd_power:
        return False
    above = stands_above_noise(evidence.deep)
    return count + 1 < len(above) and not above[count]


def gavish_donoho(eigenvalues: Array, n_rows: int, n_columns: int) -> int:
    """The optimal hard threshold for unknown noise: ω(β) times the median singular value."""
    side, length = sorted((max(n_rows - 1, 1), n_columns))
    singular = np.zeros(side)
    singular[: len(eigenvalues)] = np.sqrt(np.maximum(eigenvalues[:side], 0))
    beta = side / length
    omega = 0.56 * beta**3 - 0.95 * beta**2 + 1.82 * beta + 1.43
    return int((singular > max(omega * float(np.median(singular)), 1e-7 * singular[0])).sum())


def _threshold_table(sample: Sample) -> int:
    return gavish_donoho(sample.eigenvalues, *sample.values.shape)


def _spectrum_rules(evidence: Evidence) -> dict[str, int]:
    model, whole = evidence.model, evidence.spectrum_is_whole
    shares = evidence.spectrum / model.total_variance
    # A table of counts is the same whichever way round it is.
    width = min(model.dimensions, model.n_rows - 1) if model.counts else model.dimensions
    rules = {}
    for name, target in ("cumulative_80", 0.8), ("cumulative_90", 0.9):
        if whole or shares.sum() >= target:
            rules[name] = Demand(1, target).count_among(shares, 1)
    # A wide table has only n − 1 eigenvalues to share its variance among.
    pieces = min(width, model.n_rows - 1) if evidence.model.has_rows else width
    stick = np.cumsum(1 / np.arange(pieces, 0, -1))[::-1][: len(shares)] / pieces
    for name, above in (
        ("kaiser", shares > (1 + 1e-12) / width),
        ("broken_stick", shares > stick * (1 + 1e-12)),
    ):
        if whole or not above.all():
            rules[name] = int(np.append(above, False).argmin())
    half = min(max(pieces // 2, 1), len(shares) if whole else len(shares) - 1)
    # An eigenvalue of zero after the rank is the sharpest drop of all.
    following = np.append(shares[1:], 0)[:half]
    rules["elbow"] = int(np.argmin(following / shares[:half])) + 1 if half else 1
    return rules
