"""The summary of a transformation."""

from collections.abc import Sequence
from pathlib import Path

from pca_core.model import Model
from pca_core.phrases import clip, count_of, listing, quoted
from pca_schemas.transform import TransformArguments
from pca_server.wording.phrases import component_names, kept_share, paragraph
from pca_server.wording.worded import Worded, headline_of


def transform_summary(
    model: Model,
    arguments: TransformArguments,
    n_rows: int,
    count: int,
    saved: Path | None,
    leading: Sequence[str],
    monitoring: Sequence[str],
    warnings: Sequence[Worded],
) -> str:
    verb = {"scores": "Scored", "whiten": "Whitened"}.get(arguments.mode, "Reconstructed")
    opening = (
        f"{verb} {count_of(n_rows, 'row')} with {count_of(count, 'component')}, which "
        f"{'explains' if count == 1 else 'explain'} {kept_share(model, count)} of the fitted total variance"
    )
    if arguments.gives_rows and model.options.takes_changes:
        opening += ", as changes from the row before"
    elif arguments.gives_rows and model.columns.has_shares:
        opening += ", with each level or column of counts as a share"
    elif arguments.gives_rows and not model.chain.is_invertible:
        opening += f", in preprocessed units because {model.options.preprocess} cannot be undone"
    if arguments.rotation != "none":
        opening += f", rotated by {arguments.rotation} as in pca_describe, to scores of unit variance"
    if saved:
        layout = _layout(arguments, saved, len(model.columns) if arguments.gives_rows else count, leading)
        opening += f"; saved to {clip(str(saved), 300)} as {layout}"
    groups = ""
    if arguments.quantiles:
        share = "weight" if model.effective_rows != model.n_rows else "rows"
        groups = (
            f"PC1_quantile runs from 1, the lowest, to {arguments.quantiles}, in equal shares of the fitted {share} "
            "as far as tied scores allow."
        )
    # How the axes are turned does not matter to whoever saves or checks rows.
    headline = headline_of(warning for warning in warnings if warning.code != "spectral_gap")
    return paragraph([f"{opening}.", groups, *monitoring[:1], headline, *monitoring[1:]], optional=monitoring[1:])


def _layout(arguments: TransformArguments, saved: Path, width: int, leading: Sequence[str]) -> str:
    if saved.suffix.lower() == ".npy":
        return f"a float64 array of {count_of(width, 'column')}"
    scores = [
        component_names(range(1, width + 1), arguments.prefix),
        "t2",
        "q",
        *(["PC1_quantile"] if arguments.quantiles else []),
    ]
    values = count_of(width, "column") if arguments.gives_rows else listing(scores)
    return f"{quoted(leading, 4)}, then {values}"
