"""The MCP server: tools, the analysis prompt, models as resources, and the interactive view."""

import base64
import json
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID, client_supports_apps
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pca_core.errors import PcaError
from pca_schemas.json_schema import input_schema, output_schema
from pca_server import VERSION
from pca_server.plots.page.assembly import app_page
from pca_server.protocol.guidance import ANALYSIS_PROMPT, INSTRUCTIONS
from pca_server.protocol.resources import MODEL_URI, VIEW_URI, list_resources, model_resource
from pca_server.protocol.roots import HostRoots
from pca_server.supervision import Call
from pca_server.tools.catalogue import TOOLS
from pca_server.tools.dispatch import ToolError, run_tool
from pca_server.tools.tool import Picture
from pca_server.workspace import Workspace

Context = ServerRequestContext[Any, Any]

VIEW_KEY = "pca-mcp/view"
_FIRST_PROGRESS_SECONDS, _PROGRESS_SECONDS = 0.05, 0.25
# Gemini CLI adds this to every tool's schema for its own scheduler, and then forwards it.
_HOST_ARGUMENTS = ("wait_for_previous",)
_PROMPT = types.Prompt(
    name="analyse_table",
    title="Analyse a table with PCA",
    description="A whole principal component analysis of a file, from reading it to a qualified report.",
    arguments=[
        types.PromptArgument(name="path", description="The file to analyse.", required=True),
        types.PromptArgument(name="question", description="What you want to know.", required=False),
    ],
)


@cache
def tool_definitions() -> list[types.Tool]:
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
        )
        for tool in TOOLS.values()
    ]


def build_server(workspace: Workspace, follows_roots: bool) -> Server[Any]:
    roots = HostRoots(follows_roots)

    def reach() -> Workspace:
        return workspace.with_roots(roots.folders)

    async def list_tools(_: Context, __: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tool_definitions())

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. The tools are {', '.join(TOOLS)}.")
        if question := await roots.refresh(context, params):
            return question
        call = Call(workspace.budget)
        arguments = {name: value for name, value in (params.arguments or {}).items() if name not in _HOST_ARGUMENTS}
        work = partial(_answer, params.name, arguments, reach(), call, client_supports_apps(context))
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(_report_progress, context, call)
                # The client is freed at once; the thread stops at its next checkpoint.
                result = await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
                group.cancel_scope.cancel()
            await anyio.lowlevel.checkpoint_if_cancelled()
        except anyio.get_cancelled_exc_class():
            call.cancelled.set()
            call.roll_back()
            raise
        return result

    async def list_prompts(_: Context, __: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_PROMPT])

    async def get_prompt(_: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        given = params.arguments or {}
        if params.name != _PROMPT.name or not given.get("path"):
            raise MCPError(types.INVALID_PARAMS, f"The one prompt is {_PROMPT.name}, and it needs `path`.")
        question = f" The question to answer: {given['question']}" if given.get("question") else ""
        text = types.TextContent(text=ANALYSIS_PROMPT.format(path=given["path"], question=question))
        return types.GetPromptResult(
            description=_PROMPT.description, messages=[types.PromptMessage(role="user", content=text)]
        )

    async def resources(context: Context, params: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        await roots.refresh(context, params)
        return await anyio.to_thread.run_sync(list_resources, reach(), params.cursor if params else None)

    async def templates(_: Context, __: Any) -> types.ListResourceTemplatesResult:
        template = types.ResourceTemplate(
            name="model",
            title="A stored PCA model",
            uri_template=MODEL_URI + "{model_id}",
            mime_type="application/json",
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(
        context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        try:
            if params.uri == VIEW_URI:
                text, mime_type = await anyio.to_thread.run_sync(app_page), APP_MIME_TYPE
            elif question := await roots.refresh(context, params):
                return question
            else:
                model = await anyio.to_thread.run_sync(model_resource, reach(), params.uri)
                text, mime_type = _as_text(model), "application/json"
        except PcaError as error:
            raise MCPError(types.INVALID_PARAMS, str(error), {"uri": params.uri}) from None
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=mime_type, text=text)]
        )

    server: Server[Any] = Server(
        "pca-mcp",
        version=VERSION,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: next(
            (tool.input_schema for tool in tool_definitions() if tool.name == name), None
        ),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
        on_list_resources=resources,
        on_list_resource_templates=templates,
        on_read_resource=read_resource,
    )
    server.extensions[EXTENSION_ID] = {}
    return server


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _answer(
    name: str, arguments: Mapping[str, Any], workspace: Workspace, call: Call, with_view: bool
) -> types.CallToolResult:
    call.wants_view = with_view
    try:
        result = run_tool(name, arguments, workspace, call)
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
    return types.CallToolResult(content=[types.TextContent(text=_as_text(structured))], structured_content=structured)


def _as_text(content: Mapping[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


async def _report_progress(context: Context, call: Call) -> None:
    """Progress must always rise, and a call has several passes, so it counts seconds."""
    started = anyio.current_time()
    await anyio.sleep(_FIRST_PROGRESS_SECONDS)
    while True:
        stage, fraction = call.stage
        await context.session.report_progress(
            round(anyio.current_time() - started, 2),
            None,
            stage if fraction is None else f"{stage}: {fraction:.0%}",
        )
        await anyio.sleep(_PROGRESS_SECONDS)
