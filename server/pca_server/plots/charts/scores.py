"""The map of the rows, alone or as a biplot."""

from collections.abc import Sequence

import numpy as np

from pca_core.arrays import largest, pick
from pca_core.interpretation.variables import telling_order
from pca_server.plots.charts import groups
from pca_server.plots.charts.arrows import arrows, axis_facts
from pca_server.plots.charts.dots import dots, has_legend, labels_worth_having, row_things, undrawn_things
from pca_server.plots.charts.levels import levels
from pca_server.plots.charts.overlay import Overlay, map_panel
from pca_server.plots.charts.supplementary import supplementary_levels, supplementary_rows
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.panel import Panel
from pca_server.plots.drawing.style import BLUE, GREY, INK, MUTED, VERMILION
from pca_server.plots.gather.points import Colouring
from pca_server.plots.gather.scene import Scene

_ARROWS, _BAND_ARROWS = 12, 8
# The longest arrow reaches this share of the way to the rows at this quantile.
_ARROW_REACH, _OUTER_ROWS = 0.85, 0.98
# Behind a biplot's arrows, more dots than this are grey.
_CROWD = 200


def scores_panel(scene: Scene, plane: Sequence[int], colouring: Colouring | None, is_biplot: bool = False) -> Panel:
    places = scene.points.on(plane)
    x, y = places.T
    # On a map, neither side is a time, so every frame has the same channels.
    drawn = dots(
        scene, Frame.map_of(places, ["", ""]), x, y, colouring, GREY if is_biplot and len(x) > _CROWD else BLUE
    )
    by_group, distances = colouring.groups if colouring else None, np.hypot(x, y)
    labelled = labels_worth_having(scene.points.names, distances) if not by_group or has_legend(by_group) else 0
    things = [row_things(scene, x, y, plane, colouring, distances, labelled, MUTED if is_biplot else INK)]
    if scene.undrawn:
        things.append(undrawn_things(scene, plane, *scene.undrawn.on(plane).T))
    notes = [scene.sample_note(), colouring.note if colouring else ""]

    overlays = [supplementary_rows(scene, plane), Overlay(places, lambda _: [drawn.layer], things, notes)]
    if by_group:
        overlays = [groups.ellipses(scene, plane, by_group), *overlays, groups.centres(scene, plane, by_group)]
    if colouring is None and not scene.model.options.has_categories:
        overlays.append(supplementary_levels(scene, plane))
    if is_biplot:
        colour = INK if colouring else VERMILION
        overlays += [levels(scene, plane, True, colour)] if scene.model.columns.has_shares else []
        overlays.append(_loadings(scene, plane, float(np.quantile(distances[scene.is_sampled], _OUTER_ROWS)), colour))
    return map_panel(scene, "Biplot" if is_biplot else "Scores", plane, overlays, drawn.legend)


def _loadings(scene: Scene, plane: Sequence[int], reach: float, colour: str) -> Overlay:
    columns = scene.model.columns
    numbers = np.flatnonzero(columns.share_factor == 0)
    loadings = scene.axes.loadings[np.ix_(np.array(plane) - 1, numbers)].T
    lengths = np.hypot(*loadings.T)
    if not lengths.any():
        return Overlay()
    drawn, which = largest(lengths, _ARROWS), ""
    if scene.ordering:
        drawn, which = telling_order(loadings.T, scene.ordering)[:_BAND_ARROWS], ", at the peaks of the main bands"
    elif len(drawn) < len(numbers):
        which = f", for the {len(drawn)} strongest in this plane of {len(numbers):,} columns"
    # Rounded as it is stated.
    stretch = float(f"{_ARROW_REACH * reach / lengths.max():.2g}") or 1
    facts, names = axis_facts(scene, plane, loadings[drawn], "Loading on"), pick(columns.names, numbers[drawn])
    return arrows(stretch * loadings[drawn], names, facts, colour, colour, f"Arrows: loadings × {stretch:g}{which}.")
