"""Stored models as MCP resources."""

from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.apps import APP_MIME_TYPE

from pca_schemas.models import ModelResource
from pca_server.protocol.guidance import MODEL_URI, VIEW_URI
from pca_server.reports.common import INLINE_NUMBERS, shown, variance_fields, verdict_report, warning_reports
from pca_server.tools.models import stored_model
from pca_server.workspace import Workspace

_PAGE, _LISTED = 100, 50


def list_resources(workspace: Workspace, cursor: str | None) -> types.ListResourcesResult:
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 10):
        raise MCPError(types.INVALID_PARAMS, "Invalid cursor. Use the one from the previous page.")
    start, headings = int(cursor or 0), workspace.store.headings()[0]
    resources = [
        types.Resource(
            uri=MODEL_URI + heading.model_id,
            name=heading.name or heading.model_id,
            description=f"PCA of {stored_model(heading).source}: {heading.n_rows:,} × {heading.n_columns:,}",
            mime_type="application/json",
        )
        for heading in headings[start : start + _PAGE]
    ]
    if not start:
        resources.append(
            types.Resource(
                uri=VIEW_URI,
                name="view",
                description="The interactive view of pca_plot.",
                mime_type=APP_MIME_TYPE,
            )
        )
    return types.ListResourcesResult(
        resources=resources, next_cursor=str(start + _PAGE) if start + _PAGE < len(headings) else None
    )


def model_resource(workspace: Workspace, uri: str) -> dict[str, Any]:
    record = workspace.store.load(uri.removeprefix(MODEL_URI) if uri.startswith(MODEL_URI) else f" {uri}")
    model = record.model
    options = {**vars(model.options), "log_columns": shown(model.options.log_columns[:_LISTED]) or None}
    with_axes = model.axes.size <= INLINE_NUMBERS
    return ModelResource(
        **stored_model(record.heading).as_json(),
        options={name: value for name, value in options.items() if value is not None},
        **variance_fields(model, _LISTED),
        warnings=warning_reports(record.warnings),
        verdict=None if record.verdict is None else verdict_report(record.verdict),
        columns=shown(model.columns.names) if with_axes else None,
        components=model.axes.tolist() if with_axes else None,
    ).as_json()
