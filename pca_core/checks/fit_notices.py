"""The warnings that a fit can give without another pass over the table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.arrays import largest, pick
from pca_core.checks.gaps import Gaps, SampleScores, judge_gaps, structure_count, tied_groups
from pca_core.model import Model
from pca_core.notices import Notice, merge_notices
from pca_core.phrases import count_of, percent, quoted, tie_phrase


def with_notices(with_next: Model, count: int, sample_scores: SampleScores | None, earlier: list[Notice]) -> Model:
    """The finished model. `with_next` still holds the axis after the cut, which the gap test needs."""
    gaps = judge_gaps(with_next.explained_variance, with_next.effective_rows, sample_scores)
    model = replace(with_next, axes=with_next.axes[:count], ties=gaps.ties)
    # Nobody chose the default's last components, so a flaw confined to them is not worth alarm.
    doubtful = gaps.too_few_rows or model.n_rows < len(model.fitted)
    matter = min(structure_count(model, count), count) if model.options.count_is_default and doubtful else count
    notices = [
        _not_converged(model),
        gap_notice(model, None, None),
        _too_few_rows(model, gaps, matter),
        _shrinking_scores(model, matter),
        _clamped(model),
        _dependent_columns(model),
        _constant_columns(model),
        _dominant_columns(model),
    ]
    return replace(model, warnings=merge_notices([*earlier, *filter(None, notices)]))


def repeated_notices(model: Model, count: int | None = None, real: int | None = None) -> list[Notice]:
    """What a later result must say again about the `count` components that it uses.

    Where the retention tests have found `real` components, the ties are worded to agree with them.
    """
    unconverged = [notice for notice in model.warnings if notice.code == "not_converged"]
    return [*unconverged, *filter(None, [gap_notice(model, count, real)])]


def gap_notice(model: Model, count: int | None, real: int | None) -> Notice | None:
    chosen, count = count is not None or not model.options.count_is_default, count or model.n_components
    if not (ties := [tie for tie in model.ties if tie <= count]):
        return None
    groups, shares = tied_groups(ties), model.spectrum / model.total_variance
    advice = "read tied axes together, not one by one"
    if real is None and (real := _plain_end_of_structure(model, count, chosen)) is None:
        real, advice = count + 1, "each such axis is uncertain alone, so check which are real before reading them"

    def sized(group: Sequence[int]) -> str:
        joint = "to" if len(group) > 2 else "and"
        return f"{tie_phrase(group)} ({percent(shares[group[0] - 1])} {joint} {percent(shares[group[-1] - 1])})"

    sentences, fix = [], {}
    if within := tied_groups([tie for tie in ties if tie < real]):
        others = ", among others" if len(within) > 3 else ""
        sentences.append(f"{'; '.join(map(sized, within[:3]))}{others}: {advice}.")
        fix = {"n_components": within[-1][0] - 1 or count + 1} if within[-1][-1] > count else {}
    if real in ties:
        sentences.append(f"PC{real} is not clearly larger than PC{real + 1}, so its direction is only loosely pinned.")
    if beyond := tied_groups([tie for tie in ties if tie > real]):
        start = f"The clear structure ends at PC{real}" if real else "No component stands clearly above the rest"
        sentences.append(f"{start}: {sized(beyond[0])}, as in noise, and should not be interpreted.")
    if real and (beyond or real in ties) and real < count:
        fix = {} if model.options.variance_target else {"n_components": real}
    if chosen and ties[-1] == count:
        sentences.append(f"The cut after PC{count} falls inside a tie.")
    # Nobody asked to read the default's noise tail, or the slight late axes of a compression.
    only_tail = not chosen and 0 < real < ties[0]
    slight = model.options.variance_target is not None and ties[0] > 10
    return Notice(
        "spectral_gap", "info" if only_tail or slight else "warning", " ".join(sentences), _members(groups), fix=fix
    )


def _plain_end_of_structure(model: Model, count: int, chosen: bool) -> int | None:
    """Where the quick test is enough to call the ties noise: they all lie beyond the structure, or there is none."""
    if len(model.fitted) <= 2 or not model.n_rows:
        return None
    # Slight structure counts where the caller asked for that many components.
    real = max(structure_count(model, count), chosen * structure_count(model, count, strict=False))
    return real if (0 < real < model.ties[0] or (real == 0 and model.ties[0] <= 2)) else None


def _members(groups: Sequence[Sequence[int]]) -> tuple[int, ...]:
    return tuple(component for group in groups for component in group)


def _not_converged(model: Model) -> Notice | None:
    report = model.solver
    if report.converged:
        return None
    message = (
        f"The solver stopped after {count_of(report.iterations, 'iteration')} with a relative error of about "
        f"{report.relative_error:.1g}: these figures are not yet the PCA of the table."
    )
    fix = {"solver": "auto", "max_iterations": max(10 * report.iterations, 1000)}
    return Notice("not_converged", "warning", message, tuple(range(1, model.n_components + 1)), fix=fix)


def _too_few_rows(model: Model, gaps: Gaps, matter: int) -> Notice | None:
    pairs = [pair for pair in gaps.too_few_rows if pair <= max(matter, 1)] or list(gaps.too_few_rows)
    if not pairs:
        return None
    first = pairs[0]
    rows = count_of(
        round(model.effective_rows or 0), "row" if model.effective_rows == model.n_rows else "effective row"
    )
    message = (
        f"With only {rows}, PC{first} cannot be told from PC{first + 1} although it is "
        f"{model.spectrum[first - 1] / model.spectrum[first]:.1f} times as large. The figures describe these rows "
        "exactly, but another sample could give other axes."
    )
    return Notice("few_rows", "warning" if first <= max(matter, 1) else "info", message, _members(tied_groups(pairs)))


def _shrinking_scores(model: Model, matter: int) -> Notice | None:
    """In a wide table each axis holds some of every fitted row's own noise, which no new row shares."""
    n_rows, n_columns, count = model.n_rows, len(model.fitted), model.n_components
    if not 5 < n_rows < n_columns / 2:
        return None
    shares = model.explained_variance_ratio
    signal = min(count, max(structure_count(model, count), 1), n_rows - 2)
    noise = (1 - shares[:signal].sum()) / (n_rows - 1 - signal)
    shrunk = np.flatnonzero(noise / shares[: max(matter, 1)] > 0.2)
    if not len(shrunk):
        return None
    first = int(shrunk[0])
    message = (
        f"With {n_rows:,} rows for {n_columns:,} columns, the axes partly fit these rows' own noise. New rows' "
        f"scores will shrink towards zero, on PC{first + 1} by roughly {min(noise / shares[first], 0.9):.0%} or more, "
        "so groups look further apart here than they are."
    )
    return Notice("few_rows", "warning", message, tuple(int(j) + 1 for j in shrunk))


def _clamped(model: Model) -> Notice | None:
    asked = model.options.n_components
    if asked is None or asked <= model.n_components or not model.solver.converged:
        return None
    message = f"{asked:,} components were asked for, but the table has only {model.n_components:,}."
    return Notice("components_clamped", "warning", message, fix={"n_components": model.n_components})


def _dependent_columns(model: Model) -> Notice | None:
    varying = model.n_varying
    # Rows that sum to zero are what clr and snv are for.
    expected = varying - (model.options.preprocess in ("clr", "snv"))
    if model.rank is None or model.rank >= min(expected, model.n_rows - 1 if model.n_rows else expected):
        return None
    message = (
        f"The {varying:,} varying columns span only {count_of(model.rank, 'dimension')}: some are sums or "
        "multiples of others, and count twice."
    )
    columns: tuple[str, ...] = ()
    if model.rank == model.n_components:
        involved = (1 - np.square(model.axes).sum(axis=0) > 1e-8) & (model.sd[model.fitted] > 0)
        columns = pick(model.fitted_names, np.flatnonzero(involved))
    return Notice("rank_deficient", "info", message, columns=columns)


def _constant_columns(model: Model) -> Notice | None:
    if model.sd.all():
        return None
    names = pick(model.pipeline.names, np.flatnonzero(model.sd == 0))
    effect = "without effect on the axes" if model.options.scale == "none" else "left out"
    return Notice(
        "constant_columns",
        "info",
        f"Constant in the fitted rows, and so {effect}: {quoted(names)}.",
        columns=names,
    )


def _dominant_columns(model: Model) -> Notice | None:
    """A component is nearly one column (or two or three), whose variance dwarfs that of a typical other."""
    if model.options.scale != "none" or len(model.fitted) < 2:
        return None
    shares = model.column_shares
    if shares.max() < 20 * shares.min():
        return None
    for component in np.flatnonzero(model.explained_variance_ratio >= 0.1):
        weights = model.axes[component] ** 2
        strongest = largest(weights, min(3, len(weights) // 2))
        enough = np.flatnonzero(np.cumsum(weights[strongest]) >= 0.75)
        if not len(enough):
            continue
        columns = strongest[: enough[0] + 1]
        others = np.delete(shares, columns)
        typical = np.median(others[others > 0]) if others.any() else np.inf
        if shares[columns].min() >= (20 if len(columns) == 1 else 100) * typical:
            names = pick(model.fitted_names, columns)
            message = (
                f"The units or sheer spread of {quoted(names)} decide PC{component + 1}: unscaled, "
                f"{'this column holds' if len(names) == 1 else 'these columns hold'} "
                f"{percent(shares[columns].sum())} of all the variance. Standardise mixed units; with one shared "
                "unit, look for an artefact."
            )
            return Notice("scale_dominance", "warning", message, (int(component) + 1,), names, {"scale": "standard"})
    return None
