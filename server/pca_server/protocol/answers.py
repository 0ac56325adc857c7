"""Everything that the server answers with the mathematics loaded."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.apps import APP_MIME_TYPE

from pca_core.errors import PcaError
from pca_schemas.json_schema import input_schema, output_schema
from pca_server.plots.page.assembly import app_page
from pca_server.protocol.guidance import VIEW_URI
from pca_server.protocol.resources import list_resources, model_resource
from pca_server.supervision import Call
from pca_server.tools.catalogue import TOOLS
from pca_server.tools.dispatch import ToolError, run_tool
from pca_server.tools.tool import Picture
from pca_server.workspace import Workspace

VIEW_KEY = "pca-mcp/view"


def tool_list() -> list[dict[str, Any]]:
    """What tool_list.json holds."""
    return [
        types.Tool(
            name=tool.name,
            title=tool.title,
            description=tool.description,
            input_schema=input_schema(tool.arguments, tool.as_in_fit),
            output_schema=output_schema(tool.result) if tool.result else None,
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=False
            ),
            _meta=None if tool.result else {"ui": {"resourceUri": VIEW_URI}},
        ).model_dump(mode="json", by_alias=True, exclude_none=True)
        for tool in TOOLS.values()
    ]


@dataclass(frozen=True)
class Answers:
    """Each method is given the host's folders of the moment."""

    workspace: Workspace

    def new_call(self, wants_view: bool) -> Call:
        call = Call(self.workspace.budget)
        call.wants_view = wants_view
        return call

    def tool(self, name: str, arguments: Mapping[str, Any], call: Call, roots: Sequence[Path]) -> types.CallToolResult:
        try:
            result = run_tool(name, arguments, self.workspace.with_roots(roots), call)
        except ToolError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        if isinstance(result, Picture):
            # Some hosts drop an image that has structured content beside it. `_meta` reaches only the view.
            image = types.ImageContent(data=base64.b64encode(result.png).decode(), mime_type="image/png")
            return types.CallToolResult(
                content=[image, types.TextContent(text=result.text)],
                _meta={VIEW_KEY: result.view} if result.view else None,
            )
        # Hosts show the model one form or the other, so both carry the same JSON.
        structured = result.as_json()
        text = types.TextContent(text=_as_text(structured))
        return types.CallToolResult(content=[text], structured_content=structured)

    def resources(self, cursor: str | None, roots: Sequence[Path]) -> types.ListResourcesResult:
        return list_resources(self.workspace.with_roots(roots), cursor)

    def resource(self, uri: str, roots: Sequence[Path]) -> types.ReadResourceResult:
        try:
            if uri == VIEW_URI:
                text, mime_type = app_page(), APP_MIME_TYPE
            else:
                text, mime_type = _as_text(model_resource(self.workspace.with_roots(roots), uri)), "application/json"
        except PcaError as error:
            raise MCPError(types.INVALID_PARAMS, str(error), {"uri": uri}) from None
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=uri, mime_type=mime_type, text=text)])


def _as_text(content: Mapping[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
