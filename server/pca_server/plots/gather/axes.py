"""The axes that a figure is about: the components, or their rotation."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, ratio
from pca_core.interpretation.rotation import Rotation
from pca_core.interpretation.variables import coordinates, is_mixed
from pca_core.lazy import lazy
from pca_core.model import Model
from pca_server.wording.phrases import percent


@dataclass(frozen=True)
class Axes:
    """They are numbered from 1."""

    model: Model
    rotation: Rotation | None = None

    @property
    def prefix(self) -> str:
        return "RC" if self.rotation else "PC"

    def name(self, number: int) -> str:
        return f"{self.prefix}{number}"

    def title(self, number: int) -> str:
        variance = (self.rotation.variance if self.rotation else self.model.explained_variance)[number - 1]
        whole = "inertia" if self.model.columns.has_shares else "variance"
        return f"{self.name(number)} ({percent(np.clip(variance / self.model.total_variance, 0, 1))} of total {whole})"

    @lazy
    def loadings(self) -> Array:
        return self.rotation.loadings if self.rotation else self.model.loadings

    @property
    def score_sd(self) -> Array:
        return np.ones(len(self.loadings)) if self.rotation else np.sqrt(self.model.explained_variance)

    @lazy
    def correlations(self) -> Array:
        """Axes × columns. For oblique axes these are not the pattern."""
        covariances = self.rotation.correlations @ self.loadings if self.rotation else self.loadings
        return np.clip(ratio(covariances, self.model.columns.spread), -1, 1)

    @lazy
    def coordinates(self) -> Array:
        """Axes × columns: where levels and columns of counts lie on the map."""
        model = self.model
        if self.rotation is None:
            return coordinates(model, np.arange(model.n_components)).T
        # The centre of each level's rows.
        return np.asarray(self.correlations * ratio(model.columns.sd, model.columns.centre))

    @property
    def level_stretch(self) -> Array:
        """For each axis, how many times further out than the centre of its rows a level lies."""
        return np.ones(len(self.loadings)) if is_mixed(self.model) else 1 / self.score_sd

    def scores(self, scores: Array) -> Array:
        """From those on the components."""
        return scores @ self.rotation.from_scores if self.rotation else scores
