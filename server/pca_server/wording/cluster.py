"""The summary of a clustering."""

from collections.abc import Sequence

from pca_core.clustering.partition import Partition
from pca_core.phrases import clip, count_of, listing, quoted
from pca_schemas.cluster import Cluster, Mark
from pca_server.wording.phrases import LONGEST_SUMMARY, component_names, paragraph, percent, short
from pca_server.wording.worded import OVERRIDING, Worded, headline_of

_DESCRIBED_CLUSTERS, _NAMED_MARKS, _NAMED_ROWS = 6, 3, 3
# A level outside the fit names a cluster only if this share of its rows have it.
_MOST = 0.5
_APART_FROM_SIZE = (
    "They differ mostly in overall size; for kinds apart from that, fit with preprocess='clr' (or 'hellinger', with "
    "zeros) and cluster again."
)


def cluster_summary(
    found: Partition,
    components: Sequence[int],
    clusters: Sequence[Cluster],
    is_size: bool,
    warnings: Sequence[Worded],
    saved: str | None,
) -> str:
    """`is_size` says that the clusters differ mostly along a first axis on which all amounts rise."""
    held = f"The clusters account for {percent(found.between_share)} of those axes' variance."
    size = _APART_FROM_SIZE if is_size else ""
    alarm = headline_of(warnings, *OVERRIDING)
    ending = f"Saved to {clip(saved, 300)}." if saved else ""
    opening = [alarm, distinctness(found, components), held, size]
    # It is better to say less of every cluster than nothing of some.
    tries = [(len(clusters), n_marks) for n_marks in range(_NAMED_MARKS, 0, -1)]
    for count, n_marks in tries + [(count, 1) for count in range(min(len(clusters), _DESCRIBED_CLUSTERS), 0, -1)]:
        described = [_cluster_sentence(cluster, n_marks) for cluster in clusters[:count]]
        rest = f"See `clusters` for {len(clusters) - count:,} more." if count < len(clusters) else ""
        if len(summary := paragraph([*opening, *described, rest, ending])) <= LONGEST_SUMMARY:
            break
    return summary


def distinctness(found: Partition, components: Sequence[int]) -> str:
    count, axes = len(found.centres), component_names(components)
    if found.distinct:
        return f"On {axes}, the rows form {count} distinct groups: few rows lie between them."
    if found.n_groups and found.n_groups < count:
        return f"On {axes}, the rows form only {found.n_groups} distinct groups, which these {count} clusters cut up."
    if found.n_groups:
        return f"On {axes}, the rows form {found.n_groups} distinct groups, more than these {count} clusters show."
    return (
        f"On {axes}, no distinct groups can be shown: these {count} clusters are cuts through one cloud, useful as "
        "segments, but another sample could be cut elsewhere."
    )


def _cluster_sentence(cluster: Cluster, n_marks: int) -> str:
    names = [name for name in cluster.typical_rows[:_NAMED_ROWS] if not name.isdecimal()]
    such_as = "such as " if len(names) < cluster.size else ""
    rows = count_of(cluster.size, "row") + (f", {such_as}{quoted(names)}" if names else "")
    marks = [_mark_phrase(mark) for mark in cluster.marks[:n_marks]]
    if all(mark.supplementary for mark in cluster.marks):
        besides = f"; outside the fit, it has {listing(marks)}" if marks else ""
        return f"Cluster {cluster.cluster} ({rows}) is near the average of the fitted columns{besides}."
    labels = [mark for mark in cluster.marks[n_marks:] if mark.supplementary and mark.level and mark.mean > _MOST]
    besides = f"; outside the fit, {_mark_phrase(labels[0])}" if labels else ""
    return f"Cluster {cluster.cluster} ({rows}) has {listing(marks)}{besides}."


def _mark_phrase(mark: Mark) -> str:
    if mark.level is not None:
        return f"{short(mark.column)} '{short(mark.level)}' ({mark.mean:.0%} against {mark.overall:.0%} overall)"
    side = "high" if mark.mean > mark.overall else "low"
    if mark.of_row_total:
        return f"{side} {short(mark.column)} ({percent(mark.mean)} of a row's total, {percent(mark.overall)} overall)"
    return f"{side} {short(mark.column)} ({_figure(mark.mean)} against {_figure(mark.overall)} overall)"


def _figure(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.3g}"
