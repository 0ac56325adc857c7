"""The panels of each kind of figure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pca_core.lazy import lazy
from pca_schemas.plot import PlotKind
from pca_server.plots.charts.circle import circle_panel
from pca_server.plots.charts.histogram import histogram_panel
from pca_server.plots.charts.levels import levels_panel
from pca_server.plots.charts.loadings import curve_panel, loadings_panels
from pca_server.plots.charts.outliers import outliers_panel
from pca_server.plots.charts.scores import scores_panel
from pca_server.plots.charts.scree import scree_panel
from pca_server.plots.charts.series import control_panels, time_panel
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.gather.points import Colouring
from pca_server.plots.gather.scene import Scene

# Of more columns, the circle could show too few, and bars name them better.
_MOST_IN_A_CIRCLE = 100
# This many columns whose names start with a number, such as maturities, make a profile.
_FEWEST_IN_A_PROFILE = 5
_SCREE_HEIGHT, _LOW_SCREE_HEIGHT = 344, 180


@dataclass(frozen=True)
class Figure:
    """Its panels are those of `unchanging`, then those of `coloured`."""

    scene: Scene
    kind: PlotKind

    @lazy
    def shows_time(self) -> bool:
        if self.kind != "overview":
            return self.kind == "time"
        model = self.scene.model
        if not model.has_rows or not (model.dependence or model.options.takes_changes):
            return False
        return model.is_trending or model.options.takes_changes or self.scene.analysis.order.is_dated

    @property
    def shows_dots(self) -> bool:
        if self.kind != "overview":
            return self.kind in ("scores", "biplot", "outliers")
        return self.scene.model.has_rows and (self.scene.paint is not None or not self.shows_time)

    def panels(self, plane: Sequence[int], colouring: Colouring | None) -> list[Panel]:
        return [*self.unchanging(plane), *self.coloured(plane, colouring)]

    def unchanging(self, plane: Sequence[int]) -> list[Panel]:
        scene = self.scene
        in_time = [time_panel(scene, number) for number in plane] if self.shows_time else []
        match self.kind:
            case "scree":
                return [scree_panel(scene, _SCREE_HEIGHT)]
            case "circle":
                return self._maps(plane)
            case "loadings":
                return loadings_panels(scene, plane)
            case "biplot" if len(plane) == 1:
                return loadings_panels(scene, plane)
            case "control":
                assert scene.control
                return control_panels(scene.control)
            case "overview":
                return self._overview(plane, in_time)
        return in_time

    def coloured(self, plane: Sequence[int], colouring: Colouring | None) -> list[Panel]:
        scene = self.scene
        if not self.shows_dots:
            return []
        if self.kind == "outliers":
            return [outliers_panel(scene, colouring)]
        # A table of counts is read as one map of its rows and columns.
        is_biplot = self.kind == "biplot" or (self.kind == "overview" and bool(scene.model.counts))
        if len(plane) == 1:
            return [histogram_panel(scene, plane[0], colouring)]
        return [scores_panel(scene, plane, colouring, is_biplot)]

    def _overview(self, plane: Sequence[int], in_time: Sequence[Panel]) -> list[Panel]:
        scree, columns = scree_panel(self.scene, _SCREE_HEIGHT), self._of_the_columns(plane)
        if len(columns) > 1:
            # They stay side by side, and the scree gets any scores for a partner.
            return [*columns, scree if self.shows_dots else scree_panel(self.scene, _LOW_SCREE_HEIGHT), *in_time]
        if self.scene.model.options.method == "mca" and len(plane) == 2:
            # Its levels are the subject, and their names need the room.
            return [scree, replace(columns[0], is_wide=True)]
        return [scree, *columns, *in_time]

    def _of_the_columns(self, plane: Sequence[int]) -> list[Panel]:
        scene, columns = self.scene, self.scene.model.columns
        if scene.model.counts and scene.supplementary_numbers and len(plane) == 2:
            return [circle_panel(scene, plane, is_small=True)]
        is_profile = len(columns) >= _FEWEST_IN_A_PROFILE and all(re.match(r"\d", name) for name in columns.names)
        if not columns.has_shares and (is_profile or scene.ordering or len(columns) > _MOST_IN_A_CIRCLE):
            return loadings_panels(scene, plane)
        return self._maps(plane, is_small=True)

    def _maps(self, plane: Sequence[int], is_small: bool = False) -> list[Panel]:
        """A circle for any numbers, and a map for any levels."""
        scene, factors = self.scene, self.scene.model.columns.share_factor
        if scene.ordering:
            return [curve_panel(scene, number, scene.axes.correlations[number - 1], "Correlation") for number in plane]
        if len(plane) == 1:
            return loadings_panels(scene, plane)
        return [
            *([] if factors.all() else [circle_panel(scene, plane, is_small or bool(factors.any()))]),
            *([levels_panel(scene, plane)] if factors.any() else []),
        ]
