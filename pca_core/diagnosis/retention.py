"""How many components to keep: the usual rules side by side, and one recommendation."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.checks.gaps import stands_above_noise
from pca_core.diagnosis.cross_validation import cross_validate
from pca_core.diagnosis.evidence import Evidence, Sample, shorter_gram
from pca_core.diagnosis.parallel_analysis import parallel_count
from pca_core.phrases import count_of
from pca_core.solvers.solution import Demand


@dataclass(frozen=True)
class Retention:
    recommended: int
    reason: str
    # A rule that the evidence cannot settle is left out, and `note` says why.
    rules: dict[str, int]
    note: str | None


def retention(evidence: Evidence) -> Retention:
    rules, sample = _spectrum_rules(evidence), evidence.sample
    notes = []
    if not evidence.spectrum_is_whole:
        notes.append(
            f"Only the leading {len(evidence.spectrum)} eigenvalues were computed; rules that need more are left out."
        )
    if sample is None:
        notes.append("parallel, gavish_donoho and cross_validation need a sample size.")
        reason = "Without sample_size nothing can be tested against chance, so this is only Kaiser's rule."
        return Retention(rules["kaiser"], reason, rules, " ".join(notes))

    model, weighted = evidence.model, sample.values * np.sqrt(sample.weights)[:, None]
    varying = weighted[:, weighted.any(axis=0)] if not model.sd[model.fitted].all() else weighted
    rules["parallel"], draws = parallel_count(evidence, sample)
    rules["cross_validation"], column_errors = cross_validate(varying, evidence.random(2))
    if evidence.spectrum_is_whole:
        shape = round(model.effective_rows or 0), model.n_varying
        rules["gavish_donoho"] = gavish_donoho(evidence.spectrum, *shape)
    else:
        rules["gavish_donoho"] = _threshold_table(varying)
    if sample.note:
        notes.append(f"parallel ({draws} shuffles) and cross_validation used {sample.note}.")
    elif draws < 100:
        notes.append(f"parallel used {draws} shuffles.")
    recommended, reason = _recommend(evidence, rules, sample, varying, column_errors)
    return Retention(recommended, reason, rules, " ".join(notes) or None)


def gavish_donoho(eigenvalues: Array, n_rows: int, n_columns: int) -> int:
    """The optimal hard threshold for unknown noise: ω(β) times the median singular value."""
    side, length = sorted((max(n_rows - 1, 1), n_columns))
    singular = np.zeros(side)
    singular[: len(eigenvalues)] = np.sqrt(np.maximum(eigenvalues[:side], 0))
    beta = side / length
    omega = 0.56 * beta**3 - 0.95 * beta**2 + 1.82 * beta + 1.43
    return int((singular > max(omega * float(np.median(singular)), 1e-7 * singular[0])).sum())


def _threshold_table(values: Array) -> int:
    return gavish_donoho(np.linalg.eigvalsh(shorter_gram(values))[::-1], *values.shape)


def _spectrum_rules(evidence: Evidence) -> dict[str, int]:
    model, whole = evidence.model, evidence.spectrum_is_whole
    shares = evidence.spectrum / model.total_variance
    width = model.n_varying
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
    half = min(max(pieces // 2, 1), len(shares) - (not whole))
    # An eigenvalue of zero after the rank is the sharpest drop of all.
    following = np.append(shares[1:], 0)[:half]
    rules["elbow"] = int(np.argmin(following / shares[:half])) + 1 if half else 1
    return rules


def _recommend(
    evidence: Evidence, rules: dict[str, int], sample: Sample, values: Array, column_errors: Array
) -> tuple[int, str]:
    """The middle of three tests against chance, since each fails in its own way.

    Shuffling misses components behind a strong first one. The threshold and cross-validation take
    uneven noise for structure, so where they find more, they are run again with the noise evened out.
    """
    shuffled, predicted, threshold = rules["parallel"], rules["cross_validation"], rules["gavish_donoho"]
    evened = ""
    if min(predicted, threshold) > shuffled or threshold < shuffled < predicted:
        even = values * ratio(1, np.sqrt(np.maximum(column_errors, 1e-12 * column_errors.max())))
        again = cross_validate(even, evidence.random(2))[0], _threshold_table(even)
        if min(again) < min(predicted, threshold):
            predicted, threshold = min(predicted, again[0]), min(threshold, again[1])
            evened = " once each column's noise is evened out"
    count = min(sorted((shuffled, predicted, threshold))[1], evidence.deep.rank or len(values))
    votes = (
        f"parallel analysis finds {shuffled}, cross-validation {predicted} and the Gavish–Donoho threshold "
        f"{threshold}{evened}"
    )

    spikes = rules["gavish_donoho"]
    if evidence.model.has_rows and evidence.model.options.scale == "none" and spikes > max(count, predicted, shuffled):
        above = stands_above_noise(evidence.deep)
        if spikes + 1 < len(above) and not above[spikes] and not evened:
            return spikes, (
                f"{count_of(spikes, 'component')} stand above an even floor of noise, but partly because some "
                f"columns simply vary more than the rest, not because they vary together: {votes}."
            )
    if count == 0:
        few = " With so few rows, only a very strong pattern could show." if len(sample.values) < 10 else ""
        uneven = " Unscaled, large components can be mere columns that vary more than the rest." * (
            threshold > 0 and evidence.model.options.scale == "none"
        )
        return 0, f"The columns vary together no more than chance would make them: {votes}.{few}{uneven}"
    if shuffled == predicted == threshold:
        return (
            count,
            f"Parallel analysis, cross-validation and the Gavish–Donoho threshold{evened} all find {count}.",
        )
    return count, f"The middle of three tests against chance: {votes}."
