"""A fitted PCA as a caller gets it: the decomposition, what was asked for, and what was found."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.arrays import Array
from pca_core.decomposition import Decomposition
from pca_core.findings import Finding
from pca_core.lazy import lazy
from pca_core.new_rows import scores_of
from pca_core.options import Options


@dataclass(frozen=True, eq=False)
class Model(Decomposition):
    options: Options
    # Each component, numbered from 1, that the gap test cannot tell from the next although they are close.
    ties: tuple[int, ...]
    warnings: tuple[Finding, ...] = ()

    @lazy
    def components(self) -> Array:
        """Unit axes over all the columns given, k × p. A column that was left out has zeros.

        Where there are categories, they are over the coded columns instead.
        """
        if self.options.has_categories:
            return self.axes
        components = np.zeros((self.n_components, len(self.chain.given_names)))
        components[:, self.columns.source] = self.axes
        components.flags.writeable = False
        return components

    def transform(self, x: Any, *, whiten: bool = False, centered: bool = False) -> Array:
        """Scores t = Zv. A row with missing cells is projected from those that it has."""
        scores = scores_of(self, x, centered)
        return scores / np.sqrt(self.explained_variance) if whiten else scores
