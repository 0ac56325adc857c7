"""What a figure shows, for hosts that drop images and assistants that should not guess from pixels."""

from collections.abc import Mapping, Sequence

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.inference.outliers import Outlier, OutlierWatch
from pca_core.inference.retention import Retention
from pca_core.interpretation.rotation import Rotation
from pca_core.phrases import count_of, listing, quoted
from pca_schemas.plot import PlotKind
from pca_server.wording.phrases import component_names, fractions_phrase, kept_share, level, percent, short, some_of


def title(
    model: Decomposition,
    kind: PlotKind,
    components: Sequence[int],
    rotation: Rotation | None,
    panels: Sequence[str],
    shows_time: bool,
) -> str:
    """`panels` are their titles, of which those that name an axis are loadings or series."""
    plane = f"{component_names(components, 'RC')}, after {rotation.method}" if rotation else component_names(components)
    named = [panel.lower() for panel in panels if not panel.startswith(("PC", "RC"))]
    has_loadings = len(panels) - len(named) > (len(components) if shows_time else 0)
    shown = [*named, *(["loadings"] if has_loadings else []), *(["scores in order of time"] if shows_time else [])]
    return {
        "overview": f"Overview: {listing(shown)} on {plane}.",
        "scree": "Scree plot.",
        "scores": f"Scores on {plane}." if len(components) > 1 else f"Histogram of the scores on {plane}.",
        "circle": f"{listing(named).capitalize() or 'The columns'} on {plane}.",
        "biplot": f"Biplot on {plane}.",
        "loadings": f"Loadings of {plane}.",
        "outliers": f"T² against Q with {count_of(model.n_components, 'component')}.",
        "time": f"Scores on {plane}, in order of time.",
        "control": f"Control chart with {count_of(model.n_components, 'component')}.",
    }[kind]


def advice_sentence(advice: Retention, fractions: Array) -> str:
    count = advice.recommended
    if advice.basis == "trend":
        return "The rows trend, so no number of components can be advised."
    if not count:
        return "Tests against chance find no components that summarise the table."
    source = "Kaiser's rule advises" if advice.basis == "kaiser" else "Tests against chance advise"
    held = f", with {percent(min(float(fractions[:count].sum()), 1))} of the total" if count <= len(fractions) else ""
    return f"{source} {count_of(count, 'component')}{held}."


def scree_sentence(model: Decomposition) -> str:
    kept = f"the {model.n_components:,} kept explain {kept_share(model, model.n_components)}"
    return f"{fractions_phrase(model.explained_variance_ratio[:5])} of the total variance; {kept}."


def sample_sentence(n_sampled: int, n_added: int, n_rows: int) -> str:
    if n_sampled == n_rows:
        return ""
    added = f", and {n_added:,} more that stand out or are of small groups" if n_added else ""
    return f"The dots are a random {n_sampled:,} of {n_rows:,} rows{added}; all else is of every row."


def ends_sentence(axis: str, highest: Sequence[str], lowest: Sequence[str]) -> str:
    return f"On {axis}, the highest rows are {quoted(highest)}; the lowest {quoted(lowest)}."


def constant_colour_sentence(column: str) -> str:
    return f"Coloured by '{short(column)}', which does not vary."


def gradient_sentence(column: str, correlations: Mapping[str, float]) -> str:
    figures = listing([f"{value:.2f} with {axis}" for axis, value in correlations.items()])
    return f"Coloured by '{short(column)}', whose correlation is {figures}."


def dates_sentence(column: str) -> str:
    return f"Coloured by '{short(column)}', from purple (early) to yellow (late)."


def groups_sentence(column: str, n_groups: int, listed: Sequence[tuple[str, Sequence[float], int]]) -> str:
    """`listed` has some groups' names, centres and sizes."""
    places = [f"'{short(level)}' ({', '.join(f'{x:.3g}' for x in centre)})" for level, centre, _ in listed]
    opening = f"Coloured by '{short(column)}' ({count_of(n_groups, 'group')})"
    whose = f"the centres of the {len(places)} that stand out most" if len(places) < n_groups else "centres"
    sizes = listing([f"{size:,}" for *_, size in listed], len(listed))
    return f"{opening}, with {whose} at {listing(places, len(places))}; they have {sizes} rows."


def limits_sentence(watch: OutlierWatch) -> str:
    limits = [f"{name} {limit:.4g}" for name, limit in (("T²", watch.t2_limit), ("Q", watch.q_limit)) if limit]
    verb = "limits are" if len(limits) > 1 else "limit is"
    return f"The {level(watch.confidence)} {verb} {listing(limits)}." if limits else ""


def worst_sentence(names: Sequence[str], worst: Sequence[Outlier]) -> str:
    rows = [f"'{short(name)}' (T² {row.t2:.3g}, Q {row.q:.3g})" for name, row in zip(names, worst, strict=True)]
    return f"The worst: {listing(rows)}." if rows else ""


def supplementary_sentence(drawn: int, total: int, too_far: Sequence[str]) -> str:
    of_all = f" of {total:,}" if drawn < total else ""
    hollow = f"Hollow: {drawn:,}{of_all} supplementary {'row' if total == 1 else 'rows'}, not fitted." if drawn else ""
    far = f" Supplementary, and too far out to draw: {some_of(too_far, len(too_far), 3)}." if too_far else ""
    return (hollow + far).strip()
