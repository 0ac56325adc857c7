"""Streamable HTTP on loopback."""

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.clients import HELLO, ask, http_server, server_command
from tests.tables import planted

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["chosen", ""], ids=["token given", "token made"])
def served(request, folder):
    with http_server(server_command(folder), request.param) as (port, token):
        yield f"http://127.0.0.1:{port}/mcp", {"Authorization": f"Bearer {token}"}


async def test_only_the_token_from_this_host_gets_in(served):
    url, bearer = served
    async with httpx2.AsyncClient(
        trust_env=False, headers={"Accept": "application/json, text/event-stream"}, timeout=60
    ) as http:
        for headers, status in [
            ({}, 401),
            ({"Authorization": "Bearer wrong"}, 401),
            ({"Authorization": "Bearer"}, 401),
            ({**bearer, "Host": "elsewhere.example"}, 421),
            ({**bearer, "Origin": "http://elsewhere.example"}, 403),
            (bearer, 200),
        ]:
            assert (await http.post(url, json=HELLO, headers=headers)).status_code == status
        http.headers.update(bearer)
        async with Client(streamable_http_client(url, http_client=http)) as client:
            # Larger than the SDK's default limit on a request.
            assert (await ask(client, "fit", data=planted(15_000, 20, [4]).tolist()))["n_rows"] == 15_000
