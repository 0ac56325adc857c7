"""What real hosts do: they send roots, add arguments of their own, and sit behind proxies."""

import json
import os
import subprocess
import sys

import httpx2
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.clients import HELLO, ask, http_server, server_command, stdio_client
from tests.tables import D, csv_text

pytestmark = pytest.mark.anyio
each_protocol = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def project(tmp_path):
    """A project with a table, a subfolder to start in, and a home folder beside it."""
    for name in "my project/sub", "home":
        (tmp_path / name).mkdir(parents=True)
    for name in "my project", "home":
        (tmp_path / name / "t.csv").write_text(csv_text(D, "ab"))
    return (tmp_path / "my project").resolve()


def offering(roots):
    async def list_roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    return list_roots


def without_allow(project, *more):
    home = str(project.parent / "home")
    arguments = ["-m", "pca_server", "--store", str(project.parent / "store"), *more]
    return StdioServerParameters(
        command=sys.executable, args=arguments, cwd=project / "sub", env={"HOME": home, "USERPROFILE": home}
    )


async def refusal(client, path):
    return (await client.call_tool("pca_fit", {"path": str(path)})).content[0].text.split(":")[0]


@each_protocol
async def test_roots_are_allowed_while_the_host_offers_them_but_home_never_is(project, mode):
    home = project.parent / "home"
    roots = [project, home, project.parent, project / "absent"]
    async with Client(without_allow(project), list_roots_callback=offering(roots), mode=mode) as client:
        fit = await ask(client, "fit", path=str(project / "t.csv"))
        assert (await ask(client, "fit", path="t.csv"))["explained_variance_ratio"] == [0.8, 0.2]
        await ask(client, "transform", model_id=fit["model_id"], output_path=str(project / "scores.csv"))
        stored = await client.read_resource(f"pca://models/{fit['model_id']}")
        assert json.loads(stored.contents[0].text)["n_rows"] == 4
        assert await refusal(client, home / "t.csv") == "path_not_allowed"
        roots.remove(project)
        assert await refusal(client, project / "t.csv") == "path_not_allowed"


@each_protocol
async def test_allow_is_not_widened_by_roots(project, folder, mode):
    async with stdio_client(folder, list_roots_callback=offering([project]), mode=mode) as client:
        assert await refusal(client, project / "t.csv") == "path_not_allowed"


async def test_a_host_that_fails_to_list_its_roots_still_gets_answers(project):
    async def fail(_):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="no")

    async with Client(without_allow(project), list_roots_callback=fail, mode="legacy") as client:
        assert (await ask(client, "fit", data=D.tolist()))["n_rows"] == 4


async def test_an_http_client_cannot_choose_its_own_folders(project):
    program = without_allow(project)
    with http_server([program.command, *program.args], "token", cwd=program.cwd) as (port, token):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
            transport = streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http)
            async with Client(transport, list_roots_callback=offering([project])) as client:
                assert await refusal(client, project / "t.csv") == "path_not_allowed"


async def test_the_argument_that_gemini_adds_is_ignored(folder):
    async with stdio_client(folder) as client:
        assert (await ask(client, "fit", data=D.tolist(), wait_for_previous=True))["n_rows"] == 4
        assert (await ask(client, "models", wait_for_previous=False))["total"] == 1


def test_a_proxy_may_forward_the_public_name_that_the_server_was_given(folder):
    with http_server(server_command(folder, "--public-host", "https://PCA.example.org/mcp"), "token") as (port, token):

        def post(**headers):
            headers |= {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
            return httpx2.post(f"http://127.0.0.1:{port}/mcp", json=HELLO, headers=headers, trust_env=False)

        assert post(Host="pca.example.org", Origin="https://pca.example.org").status_code == 200
        assert post(Host="pca.example.org:8443").status_code == 200
        assert post(Host="pca.example.org", Origin="https://other.example.org").status_code == 403
        stranger = post(Host="other.example.org")
        assert (stranger.status_code, "--public-host" in stranger.text) == (421, True)


def test_without_the_renderer_a_plot_says_what_is_missing_and_the_rest_works(folder, tmp_path):
    (tmp_path / "vl_convert.py").write_text("raise ModuleNotFoundError('vl_convert')")

    def call(tool, **arguments):
        command = server_command(folder, "call", tool, json.dumps(arguments))
        return subprocess.run(command, env={**os.environ, "PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)

    model_id = json.loads(call("pca_fit", data=D.tolist()).stdout)["model_id"]
    failure = call("pca_plot", model_id=model_id).stderr
    assert failure.startswith("invalid_argument: No plot can be drawn here")
    assert "vl-convert-python" in failure
