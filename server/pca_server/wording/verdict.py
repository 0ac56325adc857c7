"""The verdict in words. Summaries, sentences on axes and captions all take theirs from here."""

from collections.abc import Collection

from pca_core.decomposition import Decomposition
from pca_core.inference.verdict import AxisVerdict, Obstacle, Verdict, groups_of
from pca_server.wording.phrases import component_names, sample_size


def verdict_sentence(model: Decomposition, verdict: Verdict, only: Collection[int] | None = None) -> str:
    """On all the judged components, or `only` on some."""
    axes = [axis for axis in verdict if only is None or axis.component in only]
    if not axes:
        return ""
    if obstacle := axes[0].obstacle:
        return f"The axes are unjudged: {_obstacle_phrase(model, obstacle)}."
    by_status = {
        status: [axis.component for axis in axes if axis.status == status] for status in ("clear", "loose", "unstable")
    }
    # Each under the first component that it is about, so that they come in order.
    sentences = {}
    if clear := by_status["clear"]:
        sentences[clear[0]] = f"{_are(clear)} clear: another sample would give nearly the same {_axes(clear)}."
    if loose := by_status["loose"]:
        sentences[loose[0]] = f"{_are(loose)} loose: the broad sense would hold in another sample, not the details."
    if groups := groups_of(tuple(axes)):
        first, *others = map(component_names, groups)
        advice = ": read them as one, or rotate them."
        if others:
            advice = f", as do {'; and '.join(others)}: read each group as one, or rotate it."
        sentences[groups[0][0]] = f"{first} hold only together{advice}"
    if unstable := by_status["unstable"]:
        they = "it describes" if len(unstable) == 1 else "they describe"
        sentences[unstable[0]] = f"{_are(unstable)} unstable: {they} these rows only, and another sample could differ."
    return " ".join(sentences[component] for component in sorted(sentences))


def qualification(model: Decomposition, axis: AxisVerdict | None) -> str:
    """What follows the description of one axis."""
    if axis is None:
        return "Axes after the tenth are not judged."
    if axis.obstacle:
        return f"It is unjudged: {_obstacle_phrase(model, axis.obstacle)}."
    others = component_names([other for other in axis.group if other != axis.component])
    return {
        "clear": "It is clear.",
        "loose": "It is loose: read its broad sense only.",
        "together": f"It mixes with {others}: read them together.",
        "unstable": "It is unstable: it describes these rows only.",
    }[axis.status]


def cautions(model: Decomposition, verdict: Verdict, components: Collection[int]) -> list[str]:
    """For a chart, which need not say that an axis is clear."""
    if not model.solver.converged:
        return ["Not converged: these axes are approximate."]
    doubtful = [axis.component for axis in verdict if axis.component in components and axis.status != "clear"]
    if tuple(sorted(components)) in groups_of(verdict):
        return [f"{component_names(sorted(components))} hold only together: the picture could turn in another sample."]
    return [verdict_sentence(model, verdict, doubtful)] if doubtful else []


def rotation_caution(model: Decomposition, verdict: Verdict, rotated: Collection[int]) -> str:
    """Rotated axes hold as far as the subspace that they span does."""
    axes = [axis for axis in verdict if axis.component in rotated]
    if axes and axes[0].obstacle:
        return verdict_sentence(model, verdict)
    if unstable := [axis.component for axis in axes if axis.status == "unstable"]:
        return f"The rotation includes the unstable {component_names(unstable)}, so another sample could change it."
    if split := [group for group in groups_of(tuple(axes)) if not set(group) <= set(rotated)]:
        return f"The rotation takes only some of {component_names(split[0])}, which hold only together: rotate all."
    return ""


def _obstacle_phrase(model: Decomposition, obstacle: Obstacle) -> str:
    if model.counts and obstacle == "no sample size":
        return "the cells are not whole counts, so their total is no sample size"
    return {
        "no sample size": "without sample_size, nothing can be said of another sample",
        "not converged": "the fit has not converged",
        "too few rows": f"{sample_size(model)} are too few to tell whether another sample would give the same",
        "trending": "the rows trend, and unrelated trends give axes as large as related ones do",
        "no rows": "this model predates the verdict, and its table can no longer be read as it was",
    }[obstacle]


def _are(components: list[int]) -> str:
    return f"{component_names(components)} {'is' if len(components) == 1 else 'are'}"


def _axes(components: list[int]) -> str:
    return "axis" if len(components) == 1 else "axes"
