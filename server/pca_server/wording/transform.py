"""The summary of a transformation."""

from collections.abc import Sequence
from pathlib import Path

from pca_core.model import Model
from pca_core.phrases import clip, count_of
from pca_server.wording.phrases import component_names, kept_share, paragraph
from pca_server.wording.worded import Worded, headline_of


def transform_summary(
    model: Model, mode: str, n_rows: int, count: int, saved: Path | None, outliers: str, warnings: Sequence[Worded]
) -> str:
    gives_rows = mode in ("reconstruct", "inverse")
    verb = {"scores": "Scored", "whiten": "Whitened"}.get(mode, "Reconstructed")
    opening = (
        f"{verb} {count_of(n_rows, 'row')} with {count_of(count, 'component')}, which "
        f"{'explains' if count == 1 else 'explain'} {kept_share(model, count)} of the fitted total variance"
    )
    if gives_rows and not model.chain.is_invertible:
        opening += f", in preprocessed units because {model.options.preprocess} loses each row's scale"
    if saved:
        layout = _layout(saved, len(model.columns) if gives_rows else count, gives_rows)
        opening += f"; saved to {clip(str(saved), 300)} as {layout}"
    # How the axes are turned does not matter to whoever saves or checks rows.
    headline = headline_of(warning for warning in warnings if warning.code != "spectral_gap")
    return paragraph([f"{opening}.", outliers, headline])


def _layout(saved: Path, width: int, gives_rows: bool) -> str:
    if saved.suffix.lower() == ".npy":
        return f"a float64 array of {count_of(width, 'column')}"
    values = count_of(width, "column") if gives_rows else f"{component_names(range(1, width + 1))}, t2 and q"
    return f"the row labels, then {values}"
