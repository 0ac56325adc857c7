"""pca_plot: a figure, its reading in words, and the same figure as a file or an interactive view."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_core.errors import PcaError
from pca_core.interpretation.rotation import rotate
from pca_core.phrases import clip
from pca_schemas.plot import PlotArguments
from pca_schemas.table import TableArguments
from pca_server.analysis import check_components, verdict_of
from pca_server.outputs import find_destination
from pca_server.plots.drawing.layout import picture
from pca_server.plots.drawing.render import renderer, to_png, to_svg
from pca_server.plots.figures import Figure
from pca_server.plots.gather.axes import Axes
from pca_server.plots.gather.paints import Paint, cluster_paint, named_paint
from pca_server.plots.gather.scene import Scene
from pca_server.plots.page.about import caption
from pca_server.plots.page.assembly import file_page
from pca_server.plots.page.views import page_data
from pca_server.plots.reading import reading
from pca_server.reports.clustering import Clustering
from pca_server.supervision import current_call
from pca_server.tools.control import control_of
from pca_server.tools.tool import Picture, Tool
from pca_server.tools.transform_sources import locate
from pca_server.workspace import Workspace

# Hosts refuse a result of over 1 MB.
_MOST_RESULT_BYTES = 950_000
_LONGEST_READING = 6000


def run(arguments: PlotArguments, workspace: Workspace) -> Picture:
    # A missing renderer is reported before any pass over the table.
    renderer()
    record = workspace.store.load(arguments.model_id)
    model = record.model
    plane = arguments.components or [1, 2][: model.n_components]
    check_components(model, plane)
    origin = locate(arguments, record, workspace) if arguments.has_table else None
    destination = find_destination(
        workspace,
        arguments.output_path,
        arguments.overwrite,
        (".png", ".svg", ".html"),
        origin.path if origin else None,
    )
    is_saved = destination is not None and destination.suffix == ".html"
    rotation = (
        None if arguments.rotation == "none" else rotate(model, np.arange(model.n_components), arguments.rotation)
    )
    scene = Scene(record, workspace, Axes(model, rotation), verdict_of(record, workspace), plane)
    _check_what_is_shown(arguments, model.has_rows)
    scene = replace(
        scene,
        paint=_paint(arguments, scene),
        label_rows=arguments.label_rows,
        control=control_of(arguments, record, origin, workspace) if arguments.kind == "control" else None,
        shows_outliers=arguments.kind == "outliers",
    )

    figure, colouring = Figure(scene, arguments.kind), scene.colourings[0] if scene.paint else None
    panels = figure.panels(plane, colouring)
    svg = to_svg(picture(panels, *caption(scene)))
    png = to_png(svg)
    text = clip(reading(figure, plane, colouring, [panel.title for panel in panels]), _LONGEST_READING)
    if destination:
        content = png if destination.suffix == ".png" else (_page(figure, plane) if is_saved else svg).encode()
        with destination.writing() as path:
            path.write_bytes(content)
        text += f" Saved to {destination.path}."
    room = _MOST_RESULT_BYTES - len(png) * 4 // 3 - len(text.encode())
    return Picture(png, text, page_data(figure, plane, room) if current_call.get().wants_view else None)


def _page(figure: Figure, plane: Sequence[int]) -> str:
    return file_page(page_data(figure, plane))


def _check_what_is_shown(arguments: PlotArguments, has_rows: bool) -> None:
    kind = arguments.kind
    is_about_columns = kind in ("scree", "circle", "loadings") or (kind == "overview" and not has_rows)
    colouring = "clusters" if arguments.clusters else "color_by" if arguments.color_by is not None else None
    if colouring and (is_about_columns or kind in ("time", "control")):
        raise PcaError(
            "invalid_argument",
            f"{colouring} colours rows' dots, and this {kind} plot shows none. Leave it out, or use kind='scores'.",
        )
    if arguments.label_rows and is_about_columns:
        raise PcaError(
            "invalid_argument", f"label_rows labels rows, and this {kind} plot shows none. Use kind='scores'."
        )


def _paint(arguments: PlotArguments, scene: Scene) -> Paint | None:
    if arguments.color_by is not None:
        return named_paint(scene.analysis, arguments.color_by)
    if not arguments.clusters:
        return None
    numbers = arguments.cluster_components or range(1, scene.model.n_components + 1)
    check_components(scene.model, numbers)
    return cluster_paint(Clustering.of(scene.analysis, numbers, arguments.clusters), numbers)


TOOL = Tool(
    "pca_plot",
    "Plot a PCA",
    "Draw a model: a PNG, and a text saying what it shows. For kind='control', new rows come as in pca_fit (path, "
    "text or data; read, where, pivot, transpose).",
    PlotArguments,
    None,
    run,
    as_in_fit=tuple(TableArguments.model_fields),
)
