"""What a figure shows, for hosts that drop images and assistants that should not guess from pixels."""

from collections.abc import Mapping, Sequence

from pca_core.decomposition import Decomposition
from pca_core.interpretation.rotation import Rotation
from pca_core.phrases import count_of, listing, quoted
from pca_schemas.plot import PlotKind
from pca_server.wording.phrases import component_names, fractions_phrase, kept_share, percent, short, some_of


def title(model: Decomposition, kind: PlotKind, components: Sequence[int], rotation: Rotation | None) -> str:
    plane = f"{component_names(components, 'RC')}, after {rotation.method}" if rotation else component_names(components)
    factors = model.columns.share_factor
    maps = [] if factors.all() else ["correlation circle"]
    maps += [f"map of the {'columns' if model.counts else 'levels'}"] if factors.any() else []
    panels = listing(["scree plot", *maps, *(["scores"] if model.has_rows else [])])
    return {
        "overview": f"Overview: {panels} on {plane}.",
        "scree": "Scree plot.",
        "scores": f"Scores on {plane}.",
        "circle": f"{listing(maps).capitalize()} on {plane}.",
        "biplot": f"Biplot on {plane}.",
        "loadings": f"Loadings of {plane}.",
        "outliers": f"T² against Q with {count_of(model.n_components, 'component')}.",
    }[kind]


def scree_sentence(model: Decomposition) -> str:
    kept = f"the {model.n_components:,} kept explain {kept_share(model, model.n_components)}"
    return f"{fractions_phrase(model.explained_variance_ratio[:5])} of the total variance; {kept}."


def sample_sentence(n_sampled: int, n_extreme: int, n_rows: int) -> str:
    return f"A random {n_sampled:,} of {n_rows:,} rows, and the {n_extreme} most extreme."


def ends_sentence(axis: str, highest: Sequence[str], lowest: Sequence[str]) -> str:
    return f"On {axis}, the highest rows are {quoted(highest)}; the lowest {quoted(lowest)}."


def constant_colour_sentence(column: str) -> str:
    return f"Coloured by '{short(column)}', which does not vary."


def gradient_sentence(column: str, correlations: Mapping[str, float]) -> str:
    figures = listing([f"{value:.2f} with {axis}" for axis, value in correlations.items()])
    return f"Coloured by '{short(column)}', whose correlation is {figures}."


def groups_sentence(column: str, n_groups: int, centres: Mapping[str, Sequence[float]]) -> str:
    places = [f"'{short(level)}' ({', '.join(f'{x:.3g}' for x in centre)})" for level, centre in centres.items()]
    opening = f"Coloured by '{short(column)}' ({count_of(n_groups, 'group')})"
    whose = f"the centres of the {len(places)} largest" if len(places) < n_groups else "centres"
    return f"{opening}, with {whose} at {listing(places, len(places))}. pca_describe tests whether they differ."


def limits_sentence(
    t2_limit: float | None, q_limit: float | None, share_beyond: float, worst: Sequence[tuple[str, float, float]]
) -> str:
    """`worst` has each row's name, T² and Q."""
    limits = [f"{name} {limit:.4g}" for name, limit in (("T²", t2_limit), ("Q", q_limit)) if limit]
    if not limits:
        return "There are too few rows to set limits."
    both = len(limits) > 1
    opening = f"The 95% {'limits are' if both else 'limit is'} {listing(limits)}."
    if not worst:
        return f"{opening} No row is beyond {'them' if both else 'it'}."
    rows = listing([f"'{short(name)}' (T² {t2:.3g}, Q {q:.3g})" for name, t2, q in worst])
    where = "one, where chance gives 5% for each" if both else "it, where chance gives 5%"
    return f"{opening} Of the rows, {percent(share_beyond)} are beyond {where}. The worst: {rows}."


def supplementary_sentence(drawn: int, total: int, too_far: Sequence[str]) -> str:
    of_all = f" of {total:,}" if drawn < total else ""
    hollow = f"Hollow: {drawn:,}{of_all} supplementary {'row' if total == 1 else 'rows'}, not fitted." if drawn else ""
    far = f" Supplementary, and too far out to draw: {some_of(too_far, len(too_far), 3)}." if too_far else ""
    return (hollow + far).strip()
