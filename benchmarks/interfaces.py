"""The same calls through the library, stdio, HTTP and the command line."""

import json
import subprocess
import sys
from functools import partial
from itertools import zip_longest

import anyio
import httpx2
import numpy as np
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import pca_core
from benchmarks.harness import best_time, factor_table, print_header, print_row, seconds
from benchmarks.server import connect, ours, timed_call
from tests.clients import http_server

TABLES = {"inline, 40 × 8": (40, 8), "inline, 20,000 × 25": (20_000, 25), ".npy, 400,000 × 80": (400_000, 80)}
FOLLOW_UPS = "pca_diagnose", "pca_describe", "pca_cluster", "pca_plot"


async def through(client, calls):
    async with client:
        await timed_call(client, *calls[0])
        return [(await timed_call(client, *call))[0] for call in calls]


async def through_http(port, token, calls):
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http:
        return await through(Client(streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http)), calls)


def on_the_command_line(folder, tool, arguments):
    command = [sys.executable, *ours(folder), "call", tool, "-"]
    return subprocess.run(command, input=json.dumps(arguments).encode(), capture_output=True, check=True).stdout


def measure(scratch):
    (folder := scratch / "data").mkdir()
    *inline, large = tables = [np.round(factor_table(*shape), 6) for shape in TABLES.values()]
    np.save(folder / "t.npy", large)
    fits = [*({"data": x.tolist()} for x in inline), {"path": "t.npy"}]
    calls = {f"`pca_fit`, {name}": ("pca_fit", fit) for name, fit in zip(TABLES, fits, strict=True)}
    for size, fit in ("40 × 8", fits[0]), ("400,000 × 80", fits[-1]):
        model = {"model_id": json.loads(on_the_command_line(folder, "pca_fit", fit))["model_id"]}
        calls |= {f"`{tool}`, {size}": (tool, model) for tool in FOLLOW_UPS}
    in_order = list(calls.values())
    columns = [anyio.run(through, connect(ours(folder)), in_order)]
    with http_server([sys.executable, *ours(folder)], "benchmark") as (port, token):
        columns.append(anyio.run(through_http, port, token, in_order))
    columns.append([best_time(partial(on_the_command_line, folder, *call), most=2)[0] for call in in_order])
    in_library = [seconds(best_time(partial(pca_core.fit, x))[0]) for x in tables]
    print_header("first call", "library", "stdio", "HTTP", "command line, with start-up")
    for name, library, *times in zip_longest(calls, in_library, *columns, fillvalue=""):
        print_row(name, library, *map(seconds, times))
