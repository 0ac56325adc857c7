"""What an axis is made of."""

from pca_core.decomposition import Decomposition
from pca_core.inference.verdict import Verdict
from pca_core.interpretation.bands import Ordering
from pca_core.interpretation.poles import End, Poles, poles
from pca_core.phrases import listing
from pca_server.wording.phrases import short, sized
from pca_server.wording.verdict import qualification

_MOST_NAMED, _MOST_NAMED_OF_A_LEVEL = 4, 3


def axis_description(model: Decomposition, component: int, ordering: Ordering | None) -> str:
    """For a text that gives the verdict once for all its axes."""
    loadings = model.axes[component - 1] * model.spectrum[component - 1] ** 0.5
    return poles_sentence(sized(model, component), poles(loadings, model.columns, ordering, _MOST_NAMED, spare=1))


def axis_sentence(model: Decomposition, verdict: Verdict, component: int, ordering: Ordering | None) -> str:
    judged = verdict[component - 1] if component <= len(verdict) else None
    return f"{axis_description(model, component, ordering)} {qualification(model, judged)}"


def poles_sentence(subject: str, found: Poles) -> str:
    high, low = found.positive, found.negative
    if found.shape == "column":
        return f"{subject} is mainly one column, {short(found.strongest)}{', reversed' if found.is_reversed else ''}."
    if found.shape == "level":
        return f"{subject} {_level(found)}."
    if (high.named or high.is_diffuse) and (low.named or low.is_diffuse):
        return f"{subject} opposes {_end(high)} (positive end) to {_end(low)} (negative end)."
    return f"{subject} rises with {_end(high)}." if high.named else f"{subject} runs against {_end(low)}."


def _level(found: Poles) -> str:
    rises = found.n_rising >= found.n_falling
    count, verb = (found.n_rising, "rise") if rises else (found.n_falling, "fall")
    along, against = (found.positive, found.negative) if rises else (found.negative, found.positive)
    how = ""
    if found.is_even:
        how = " about equally"
    elif strongest := along.named[: min(_MOST_NAMED_OF_A_LEVEL, found.n_columns - 1)]:
        how = f", most of all {listing([short(band.name) for band in strongest])}"
    if count == found.n_columns:
        return f"is an overall level: all columns {verb} with it{how}"
    mostly = f"is mostly an overall level: {count:,} of {found.n_columns:,} columns {verb} with it"
    if not min(found.n_rising, found.n_falling) and not against.named:
        return f"{mostly}{how}; the link of {'the other' if found.n_columns - count == 1 else 'the others'} is weak"
    if not against.named:
        return mostly + how
    return f"{mostly}{how}; {_end(against)} {'goes' if against.count == 1 else 'go'} the other way"


def _end(end: End) -> str:
    if not end.named:
        return f"several weaker columns led by {short(end.leading)}"
    names = [short(band.name) for band in end.named]
    if end.count > len(names):
        names.append(f"{end.count - len(names):,} more")
    return listing(names, len(names))
