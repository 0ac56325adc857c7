"""The summary of a diagnosis, and the notes of its sections."""

from collections.abc import Sequence

from pca_core.decomposition import Decomposition
from pca_core.inference.adequacy import Obstacle
from pca_core.inference.evidence import LARGEST_COVARIANCE_SIDE, Evidence
from pca_core.inference.retention import Retention
from pca_core.inference.stability import Stability
from pca_core.inference.verdict import FEWEST_ROWS, Verdict
from pca_core.phrases import count_of, listing
from pca_server.wording.phrases import component_names, fractions_phrase, kept_share, paragraph
from pca_server.wording.verdict import verdict_sentence
from pca_server.wording.worded import Worded, headline_of

NO_ROWS = "Skipped: the model was made from a covariance matrix and has no rows."
NO_SAMPLE_SIZE = "Skipped: this needs a sample size: sample_size for a covariance matrix, or whole counts."
TRENDING = "Skipped: trending rows hold no repeat to resample."
NO_RANK = "rank and condition_number were skipped: they need the whole spectrum, which is too costly."
SHORT_SPECTRUM = "The later eigenvalues were skipped as costly. Naming numerics in `checks` tries harder."
ADEQUACY: dict[Obstacle, str] = {
    "not numbers": "Undefined: these measures are for correlations between numbers.",
    "one column": "Undefined: it takes two varying columns to have a correlation.",
    "too few rows": "Undefined: with no more rows than columns, the correlation matrix is singular.",
    "too costly": f"Skipped: too costly beyond {LARGEST_COVARIANCE_SIDE:,} columns or the memory budget.",
    "dependent columns": "Undefined: the correlation matrix is singular, as some columns depend on others.",
    "no sample size": "Bartlett's test needs sample_size.",
}
_RULES = {
    "chi_squared": "the χ² test of what is left",
    "parallel": "parallel analysis",
    "cross_validation": "cross-validation",
    "gavish_donoho": "the Gavish–Donoho threshold",
}
# With fewer shuffles than this, the 95th percentile is rough.
_PLENTY_OF_SHUFFLES = 40


def diagnosis_summary(
    evidence: Evidence, verdict: Verdict, warnings: Sequence[Worded], advice: Retention | None, outliers: str
) -> str:
    model = evidence.model
    size = _advice(evidence, verdict, advice.recommended) if advice else _leading_fractions(model)
    sentences = [
        headline_of(warnings, "not_converged", "scale_dominance", "size_effect"),
        verdict_sentence(model, verdict),
        size,
        headline_of(warnings, "influential_rows"),
        outliers,
    ]
    return paragraph(sentences, optional=[outliers])


def _leading_fractions(model: Decomposition) -> str:
    return f"{fractions_phrase(model.explained_variance_ratio[:2])} of the total variance."


def _advice(evidence: Evidence, verdict: Verdict, count: int) -> str:
    model = evidence.model
    if model.columns.n_varying == 1:
        return "Only one column was fitted, so there is nothing to summarise."
    if model.is_trending:
        return "No number of components can be advised: fit the changes instead, with preprocess."
    if count == 0:
        if 0 < model.n_rows < FEWEST_ROWS and not model.counts:
            return f"The rows are also too few to advise a number. In them, {_leading_fractions(model)}"
        if model.counts:
            return "Rows and columns are no more associated than chance would make them, so no axis summarises that."
        return "The columns vary together no more than chance would make them, so no few components summarise them."
    sentence = f"Tests against chance advise {count_of(count, 'component')} to summarise the table"
    if count <= len(evidence.spectrum):
        sentence += f", with {kept_share(evidence.deep, count)} of the total variance"
    if count > model.n_components:
        return f"{sentence} (the model has only {model.n_components}: fit again with n_components={count})."
    if later := [axis.component for axis in verdict[count:] if axis.status == "clear"]:
        return f"{sentence}; that is advice on size, and the later {component_names(later)} can be read too."
    return f"{sentence}."


def retention_reason(advice: Retention) -> str:
    if advice.basis == "kaiser":
        return "Without a sample size nothing can be tested against chance, so this is only Kaiser's rule."
    if advice.basis == "trend":
        return "Unrelated trends look like structure to every rule, so none was tested and nothing is advised."
    votes = listing([f"{_RULES[name]} finds {advice.rules[name]}" for name in advice.voters])
    if advice.basis == "spikes":
        return (
            f"These components stand above an even floor of noise, partly because some columns simply vary more than "
            f"the rest: {votes}."
        )
    if len(advice.voters) == 1:
        return f"The one test against chance that holds here: {votes}."
    if len({advice.rules[name] for name in advice.voters}) == 1:
        return f"The tests against chance agree: {votes}."
    rule = "middle" if len(advice.voters) % 2 else "larger"
    return f"The {rule} count of the tests against chance: {votes}."


def retention_note(evidence: Evidence, advice: Retention) -> str | None:
    notes = []
    if not evidence.spectrum_is_whole:
        notes.append(
            f"Only the leading {len(evidence.spectrum):,} eigenvalues were computed; rules that need more are left out."
        )
    if (sample := evidence.sample) is None:
        return " ".join([*notes, "parallel, gavish_donoho and cross_validation need a sample size."])
    if advice.basis == "trend" or evidence.model.counts:
        return " ".join(notes) or None
    if evidence.model.columns.has_shares:
        part = _part(evidence, *sample.values.shape)
        return " ".join([*notes, f"parallel shuffled whole variables{f', in a sample of {part}' if part else ''}."])
    if evidence.model.dependence:
        notes.append(
            "As the rows depend on their neighbours, parallel shifted whole columns, cross_validation held out runs "
            "of rows, and gavish_donoho does not apply."
        )
    if "cross_validation" not in advice.voters:
        notes.append("cross_validation is left out: it kept nearly every component, as it does where noise is uneven.")
    if sample.as_measured() is not sample:
        notes.append("Rows with filled cells were kept out of the shuffles and folds.")
    if advice.evened:
        notes.append(f"For {listing(advice.evened)}, each column's noise was evened out.")
    if sample.is_simulated:
        notes.append(f"The tests used {_simulated(len(sample.values))}.")
    elif part := _part(evidence, *sample.values.shape):
        notes.append(f"parallel ({advice.shuffles} shuffles) and cross_validation used a sample of {part}.")
    elif advice.shuffles < _PLENTY_OF_SHUFFLES:
        notes.append(f"parallel used {advice.shuffles} shuffles.")
    return " ".join(notes) or None


def stability_note(evidence: Evidence, found: Stability) -> str | None:
    if evidence.model.counts:
        return "Each row's profile was moved by the sampling error of its counts."
    if not evidence.model.has_rows:
        return f"Resampled {_simulated(found.n_rows)}."
    if not (part := _part(evidence, found.n_rows, found.n_columns)):
        return "Resampled runs of neighbouring rows." if evidence.model.dependence else None
    if found.is_scaled:
        return f"Resampled {part}, and scaled the effect to the whole table."
    return f"Resampled {part}: the whole table's axes are steadier than these angles."


def outliers_note(count: int) -> str:
    return f"For the fitted rows, with the model's {count_of(count, 'component')}. New rows have wider limits."


def _simulated(n_rows: int) -> str:
    return f"{n_rows:,} normal rows simulated to have this covariance matrix"


def _part(evidence: Evidence, n_rows: int, n_columns: int) -> str:
    """Empty if that is the whole table."""
    sides = (n_rows, evidence.model.n_rows, "rows"), (n_columns, len(evidence.model.columns), "columns")
    return " and ".join(f"{used:,} of {total:,} {what}" for used, total, what in sides if used < total)
