"""The same fits through the library, stdio, HTTP and the command line."""

import json
import subprocess
import sys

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


async def through(client, calls):
    async with client:
        await timed_call(client, "pca_fit", calls[0])
        return [(await timed_call(client, "pca_fit", arguments))[0] for arguments in calls]


async def through_http(port, token, calls):
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http:
        return await through(Client(streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http)), calls)


def measure(scratch):
    (folder := scratch / "data").mkdir()
    *inline, large = tables = [np.round(factor_table(*shape), 6) for shape in TABLES.values()]
    np.save(folder / "t.npy", large)
    calls = [*({"data": x.tolist()} for x in inline), {"path": "t.npy"}]
    command = [sys.executable, *ours(folder), "call", "pca_fit", "-"]
    columns = [
        [best_time(lambda x=x: pca_core.fit(x))[0] for x in tables],
        anyio.run(through, connect(ours(folder)), calls),
    ]
    with http_server([sys.executable, *ours(folder)], "benchmark") as (port, token):
        columns.append(anyio.run(through_http, port, token, calls))
    inputs = [json.dumps(arguments).encode() for arguments in calls]
    columns.append(
        [
            best_time(lambda given=given: subprocess.run(command, input=given, capture_output=True, check=True))[0]
            for given in inputs
        ]
    )
    print_header("`pca_fit`", "library", "stdio", "HTTP", "command line, with start-up")
    for name, *times in zip(TABLES, *columns, strict=True):
        print_row(name, *map(seconds, times))
