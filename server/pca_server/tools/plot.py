"""pca_plot: a figure, its reading in words, and the same figure as a file or an interactive view."""

import json
from functools import partial

import numpy as np

from pca_core.errors import PcaError
from pca_core.interpretation.rotation import rotate
from pca_core.phrases import clip
from pca_schemas.plot import PlotArguments
from pca_server.analysis import Analysis, check_components, verdict_of
from pca_server.outputs import find_destination
from pca_server.plots.axes import Axes
from pca_server.plots.figures import chart, reading, shows_rows
from pca_server.plots.page import file_page, view_data
from pca_server.plots.render import renderer, to_png, to_svg
from pca_server.plots.scene import Scene
from pca_server.supervision import current_call
from pca_server.tools.tool import Picture, Tool
from pca_server.workspace import Workspace

# Hosts refuse a result of over 1 MB.
_MOST_RESULT_BYTES = 950_000
_LONGEST_READING = 6000


def run(arguments: PlotArguments, workspace: Workspace) -> Picture:
    # A missing renderer is reported before any pass over the table.
    renderer()
    record, kind = workspace.store.load(arguments.model_id), arguments.kind
    components = arguments.components or [1, 2][: record.model.n_components]
    check_components(record.model, components)
    if len(components) > 2 and kind != "loadings":
        raise PcaError(
            "invalid_argument", f"A {kind} plot shows one plane. Give two components, or use kind='loadings'."
        )
    destination = find_destination(workspace, arguments.output_path, arguments.overwrite, (".png", ".svg", ".html"))
    analysis = partial(Analysis.of, record, workspace)
    model = record.model
    rotation = (
        None if arguments.rotation == "none" else rotate(model, np.arange(model.n_components), arguments.rotation)
    )
    scene = Scene(
        arguments.model_id,
        Axes(model, rotation),
        verdict_of(record, workspace),
        analysis,
        components,
        arguments.color_by,
        kind == "outliers",
    )
    if arguments.color_by is not None and not shows_rows(scene, kind):
        raise PcaError(
            "invalid_argument",
            f"color_by colours rows, and this {kind} plot shows none. Leave it out, or use kind='scores'.",
        )
    figure = scene, kind, components, None if arguments.color_by is None else scene.points.colourings[0]

    svg = to_svg(chart(*figure))
    png, text = to_png(svg), clip(reading(*figure), _LONGEST_READING)
    wants_view, wants_page = (
        current_call.get().wants_view,
        destination is not None and destination.suffix == ".html",
    )
    view = view_data(*figure) if wants_view or wants_page else {}
    if destination:
        with destination.writing() as path:
            path.write_bytes(png if destination.suffix == ".png" else (file_page(view) if wants_page else svg).encode())
        text += f" Saved to {destination.path}."
    fits = len(png) * 4 / 3 + len(json.dumps(view, separators=(",", ":"))) < _MOST_RESULT_BYTES
    return Picture(png, text, view if wants_view and fits else None)


TOOL = Tool(
    "pca_plot",
    "Plot a PCA",
    "Draw a model. Returns a PNG and a text saying what it shows. Use color_by to compare groups, and kind='loadings' "
    "for spectra.",
    PlotArguments,
    None,
    run,
)
