"""Ways to reach the tools: in this process, and through a real server over stdio."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from pca_server.supervision import Call
from pca_server.tools.dispatch import ToolError, run_tool
from pca_server.workspace import Workspace

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


class Tools:
    """`tools.fit(path=...)` calls pca_fit. Every result is held to the size budget on its way."""

    def __init__(self, folder, memory=2**31, allow=None, cluster=None):
        self.folder, self.store = folder, folder.parent / "store"
        self.workspace = Workspace.open(allow or [folder], self.store, memory, cluster)
        self.shows_apps = False

    def __getattr__(self, name):
        return partial(self.call, name)

    def call(self, tool, /, **arguments):
        call = Call(self.workspace.budget)
        call.wants_view = self.shows_apps
        result = run_tool(f"pca_{tool}", arguments, self.workspace, call)
        if tool == "plot":
            return result
        assert len(json.dumps(result.as_json(), allow_nan=False)) <= 20_000
        return result.as_json()

    def refusal(self, code, tool, /, **arguments):
        """The error's text, which must carry `code`."""
        with pytest.raises(ToolError, match=f"^{code}: ") as error:
            self.call(tool, **arguments)
        return str(error.value)

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name


def warning(result, code):
    return next((notice for notice in result["warnings"] if notice["code"] == code), None)


def statuses(result):
    return [axis["status"] for axis in result["verdict"]]


def alarms(result):
    return {notice["code"] for notice in result["warnings"] if notice["severity"] == "warning"}


def left_out(result):
    return {entry["reason"]: entry["names"] for entry in result["input"].get("columns_left_out", [])}


def server_command(folder, *more):
    return [sys.executable, "-m", "pca_server", "--allow", str(folder), "--store", str(folder.parent / "store"), *more]


def stdio_client(folder, *more, **options):
    command, *arguments = server_command(folder, *more)
    return Client(StdioServerParameters(command=command, args=arguments), **options)


async def ask(client, tool, /, **arguments):
    result = await client.call_tool(f"pca_{tool}", arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


@contextmanager
def http_server(command, token, **options):
    """Its port and its token. With an empty `token`, the server makes its own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, environment = [*command, "--http", str(port)], {**os.environ, "PCA_MCP_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **options) as server:
        try:
            token = token or server.stderr.readline().split()[-1]
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield port, token
        finally:
            server.kill()


def thorough(*values):
    """One more case of a slow test, which `-m soak` runs."""
    return pytest.param(*values, marks=pytest.mark.soak)
