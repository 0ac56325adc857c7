"""The MCP server: tools, the analysis prompt, models as resources, and the interactive view.

It can say what it offers before the mathematics is loaded, so nothing here may import that.
"""

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.apps import EXTENSION_ID, client_supports_apps
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pca_server import VERSION
from pca_server.protocol.guidance import ANALYSIS_PROMPT, INSTRUCTIONS, MODEL_URI, VIEW_URI
from pca_server.protocol.roots import HostRoots
from pca_server.protocol.tool_list import tool_definitions

if TYPE_CHECKING:
    from pca_server.protocol.answers import Answers
    from pca_server.supervision import Call

Context = ServerRequestContext[Any, Any]

# Loading holds the interpreter, so it waits until the list of tools has gone out.
_LOADING_DELAY_SECONDS = 0.05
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


class _Loading:
    """Loads once, on whichever thread asks first."""

    def __init__(self, load: Callable[[], "Answers"]) -> None:
        self._load, self._lock, self.listed = load, threading.Lock(), anyio.Event()
        self._answers: Answers | None = None

    @asynccontextmanager
    async def once_listed(self, _: Server[Any]) -> AsyncIterator[None]:
        """The server's lifespan, in which it gets ready for the first call while the host's model thinks."""

        async def get_ready() -> None:
            await self.listed.wait()
            await anyio.sleep(_LOADING_DELAY_SECONDS)
            await self.done()

        async with anyio.create_task_group() as group:
            group.start_soon(get_ready)
            yield
            group.cancel_scope.cancel()

    async def done(self) -> "Answers":
        return self._answers or await anyio.to_thread.run_sync(self._loaded)

    def _loaded(self) -> "Answers":
        with self._lock:
            self._answers = self._answers or self._load()
        return self._answers


def build_server(load: Callable[[], "Answers"], follows_roots: bool) -> Server[Any]:
    roots, loading = HostRoots(follows_roots), _Loading(load)

    async def list_tools(_: Context, __: Any) -> types.ListToolsResult:
        loading.listed.set()
        return types.ListToolsResult(tools=tool_definitions())

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in (names := [tool.name for tool in tool_definitions()]):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. The tools are {', '.join(names)}.")
        if question := await roots.refresh(context, params):
            return question
        answers = await loading.done()
        call = answers.new_call(client_supports_apps(context))
        arguments = {name: value for name, value in (params.arguments or {}).items() if name not in _HOST_ARGUMENTS}
        work = partial(answers.tool, params.name, arguments, call, roots.folders)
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
        answers = await loading.done()
        return await anyio.to_thread.run_sync(answers.resources, params.cursor if params else None, roots.folders)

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
        if params.uri != VIEW_URI and (question := await roots.refresh(context, params)):
            return question
        return await anyio.to_thread.run_sync((await loading.done()).resource, params.uri, roots.folders)

    server: Server[Any] = Server(
        "pca-mcp",
        version=VERSION,
        instructions=INSTRUCTIONS,
        lifespan=loading.once_listed,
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


async def _report_progress(context: Context, call: "Call") -> None:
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
