"""Components that a few rows make."""

from collections.abc import Callable, Iterable

import numpy as np

from pca_core.arrays import Array
from pca_core.checks.gaps import structure_count
from pca_core.interpretation.extremes import Extremes
from pca_core.model import Model
from pca_core.notices import Notice
from pca_core.phrases import percent, quoted
from pca_core.projection import Projection, fitted_rows, projection_height
from pca_core.runtime.rows import Block, Rows

_FEWEST_ROWS = 8
_SCREEN_CELLS = 500_000
# Each of the few must weigh this many times as much as an average other row: five standard deviations.
_APART = 25


def influential_rows(model: Model, table: Rows, row_names: Callable[[Array], list[str]]) -> Notice | None:
    if not model.has_rows or model.n_rows < _FEWEST_ROWS:
        return None
    few = int(np.clip(model.n_rows // 10, 1, max(5, min(model.n_rows // 200, 20))))
    rows, height = fitted_rows(model, table), projection_height(table, model)
    totals = model.explained_variance * (model.n_rows - model.options.ddof)

    def shares(block: Block) -> Array:
        return np.asarray(
            Projection(model, block, model.n_components).scores ** 2 * block.row_weights()[:, None] / totals
        )

    # If a sample without its own extremes already shows most of each variance, no few rows hold half of one.
    if (count := max(_SCREEN_CELLS // len(model.fitted), 1000)) < model.n_rows // 2:
        seen = np.sort(np.concatenate([shares(block) for block in rows.sample(count).split(height)]), axis=0)
        if len(seen) > 2 * few and (seen[:-few].mean(axis=0) * model.n_rows > 0.6).all():
            return None

    def work(blocks: Iterable[Block]) -> Extremes:
        extremes = Extremes(few, model.n_components)
        for block in blocks:
            extremes.observe(shares(block), block.row_positions())
        return extremes

    extremes = rows.reduce(work, Extremes.merge, height)
    held = np.cumsum(extremes.values, axis=0)
    typical = (1 - held) / (model.n_rows - np.arange(1, len(held) + 1))[:, None]
    makes = (held >= 0.5) & (extremes.values >= _APART * typical)
    components = np.flatnonzero(makes.any(axis=0))
    if not len(components):
        return None
    sentences = []
    for component in components[:3]:
        # The fewest rows that hold half, and any more that matter by themselves.
        counts = np.flatnonzero(makes[:, component])
        last = int(counts[extremes.values[counts, component] >= 0.02].max(initial=counts[0]))
        names = row_names(extremes.positions[: last + 1, component])
        subject = f"Rows {quoted(names)} make" if last else f"Row {quoted(names)} alone makes"
        sentences.append(f"{subject} {percent(min(held[last, component], 1))} of PC{component + 1}.")
    matter = (
        max(structure_count(model, model.n_components), 1) if model.options.count_is_default else model.n_components
    )
    return Notice(
        "influential_rows",
        "warning" if components[0] < matter else "info",
        f"{' '.join(sentences)} Such an axis describes those rows, not the table: check them for errors.",
        tuple(int(component) + 1 for component in components),
    )
