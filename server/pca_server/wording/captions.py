"""Words for a person who is shown a figure or a page, and has no tools."""

import re
from collections.abc import Sequence

from pca_core.model import Model
from pca_core.phrases import clip, count_of, listing
from pca_server.tables.origin import Origin
from pca_server.wording.phrases import short

_METHODS = {
    "pca": "Principal component analysis",
    "mca": "Multiple correspondence analysis",
    "famd": "Factor analysis of mixed data",
    "ca": "Correspondence analysis",
}
_SCALES = {"none": "centred and not scaled", "standard": "standardised", "pareto": "Pareto-scaled"}
_PREPROCESSING = {
    "log": "as logarithms",
    "log1p": "as logarithms of 1 + x",
    "log_counts": "as logarithms of counts scaled to equal totals",
    "hellinger": "Hellinger-transformed",
    "clr": "as centred log-ratios",
    "snv": "each row standardised (SNV)",
    "l2": "each row scaled to unit length",
    "derivative": "as first derivatives",
    "difference": "as changes from the row before",
    "log_return": "as log returns",
}
_MEANINGS = {
    "clear": "Another sample would give nearly this axis.",
    "loose": "Its broad sense would hold in another sample, but not its details.",
    "together": "It mixes with {}: read them as one.",
    "unstable": "It describes these rows only.",
    "unjudged": "Whether it would hold in another sample cannot be told.",
}


def source_name(origin: Origin) -> str:
    """Without its folders, which are nobody else's business."""
    if origin.path is None:
        return "a pasted table"
    *folders, name = re.split(r"[/\\]", origin.path.rstrip("/\\"))
    return short(f"{folders[-1]}/{name}" if "*" in name and folders else name)


def heading(model: Model, origin: Origin, name: str | None) -> str:
    return f"{_METHODS[model.options.method]}: {source_name(origin)}" + (f" ({short(name)})" if name else "")


def method_sentence(model: Model, origin: Origin, weight_column: str | None, rotation: str | None) -> str:
    options, columns, shaping = model.options, model.columns, origin.shaping
    rows = count_of(model.n_rows, "row") if model.has_rows else "A covariance matrix"
    rows += f" where {clip(shaping.where, 120)}" if shaping.where else ""
    rows += f", weighted by {short(weight_column)}" if weight_column else ""
    fitted = count_of(len(set(columns.source.tolist())), "column")
    if options.top_variable and len(columns) < len(model.chain.given_names):
        fitted = f"the {len(columns):,} most variable of {len(model.chain.given_names):,} columns"
    if pivot := shaping.pivot:
        amount = short(pivot.values) if pivot.values else "rows"
        fitted += f" ({f'{pivot.aggregate} of ' if pivot.aggregate else ''}{amount} by {short(pivot.columns)})"
    ways = [f"{len(options.log_columns):,} of them as logarithms"] if options.log_columns else []
    ways += [_PREPROCESSING[options.preprocess]] if options.preprocess != "none" else []
    ways += [_SCALES[options.scale]] if options.method == "pca" else []
    rotated = f"; {count_of(model.n_components, 'component')} rotated by {rotation}" if rotation else ""
    return f"{rows}; {', '.join([fitted, *ways])}{rotated}."


def status_meaning(status: str, others: Sequence[int]) -> str:
    return _MEANINGS[status].format(listing([f"PC{number}" for number in others]))


def not_found(is_a_sample: bool) -> str:
    return (
        "Nothing drawn here has that name. Only some of the rows are." if is_a_sample else "Nothing here has that name."
    )
