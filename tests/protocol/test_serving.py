"""The server left running: long calls, cancellation, many calls at once, prompts and resources."""

import json

import anyio
import numpy as np
import psutil
import pytest
from mcp import MCPError

from tests.clients import ask, stdio_client
from tests.tables import D, csv_text, planted

pytestmark = pytest.mark.anyio


def server_process(folder):
    return next(child for child in psutil.Process().children() if str(folder) in child.cmdline())


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


async def cpu_seconds_once_idle(process):
    with anyio.fail_after(60):
        while True:
            before = cpu_seconds(process)
            await anyio.sleep(0.3)
            if cpu_seconds(process) - before < 0.02:
                return before


async def test_a_long_call_reports_progress_lets_others_through_and_can_be_cancelled(folder):
    np.save(folder / "slow.npy", np.random.default_rng(0).standard_normal((3000, 3000)))
    arguments = {"path": "slow.npy", "n_components": 80, "solver": "iterative"}
    # Under this budget the table is read again at each step.
    async with stdio_client(folder, "--memory", "64MB") as client:
        server = server_process(folder)
        progress, busy, finished = [], anyio.Event(), []

        async def note(done, total, message):
            progress.append(done)
            if len(progress) == 3:
                busy.set()

        async def slow():
            finished.append(await client.call_tool("pca_fit", arguments, progress_callback=note))

        async with anyio.create_task_group() as group:
            group.start_soon(slow)
            with anyio.fail_after(30):
                await busy.wait()
            small = await ask(client, "fit", data=D.tolist())
            group.cancel_scope.cancel()
        when_cancelled = cpu_seconds(server)
        assert (finished, progress) == ([], sorted(set(progress)))
        when_idle = await cpu_seconds_once_idle(server)
        assert [model["model_id"] for model in (await ask(client, "models"))["models"]] == [small["model_id"]]

        # Work is compared with work, since a busy machine stretches the wait for the next checkpoint.
        await ask(client, "fit", **arguments)
        whole_call = cpu_seconds(server) - when_idle
        assert when_idle - when_cancelled < whole_call / 4


@pytest.mark.soak
async def test_2000_mixed_calls_16_at_a_time_agree_with_single_ones_in_flat_memory(folder):
    x = planted(3000, 90, [6, 4])
    np.save(folder / "large.npy", x)
    (folder / "small.csv").write_text(csv_text(x[:30, :4], "abcd"))
    async with stdio_client(folder) as client:
        model = {"model_id": (await ask(client, "fit", path="small.csv"))["model_id"]}
        light = [
            ("fit", {"data": D.tolist()}),
            ("transform", {**model, "data": D.T.tolist()}),
            ("fit", {"path": "small.csv"}),
        ]
        heavy = [
            ("fit", {"path": "large.npy", "solver": "iterative", "n_components": 2}),
            ("diagnose", model),
            ("describe", model),
        ]
        mix = light * 10 + heavy

        async def answer(tool, arguments):
            result = await ask(client, tool, **arguments)
            return {**result, "model_id": None}

        alone, jobs, resident = [await answer(*call) for call in mix], iter(range(2000)), []

        async def work():
            for job in jobs:
                assert await answer(*mix[job % len(mix)]) == alone[job % len(mix)]
                if job % 100 == 0:
                    resident.append(server_process(folder).memory_info().rss)

        async def warm_up():
            # Allocators keep memory for each thread, so every thread first meets every kind of call.
            for call in 2 * (heavy + light):
                await answer(*call)

        for phase in warm_up, work:
            async with anyio.create_task_group() as group:
                for _ in range(16):
                    group.start_soon(phase)
        assert max(resident[-5:]) < 1.15 * max(resident[5:10])


async def test_guidance_resources_and_errors(folder):
    async with stdio_client(folder) as client:
        assert "pca_diagnose" in client.instructions
        prompt = await client.get_prompt("analyse_table", {"path": "my {file}.csv"})
        assert "my {file}.csv" in prompt.messages[0].content.text
        fit = await ask(client, "fit", data=D.tolist(), name="four rows")
        resource = (await client.list_resources()).resources[0]
        stored = json.loads((await client.read_resource(resource.uri)).contents[0].text)
        assert (resource.name, stored["explained_variance_ratio"]) == ("four rows", [0.8, 0.2])
        with pytest.raises(MCPError, match="model_not_found"):
            await client.read_resource("pca://models/../x")
        failed = await client.call_tool("pca_fit", {"data": D.tolist(), "standardize": True})
        assert (failed.is_error, failed.content[0].text[:17]) == (True, "invalid_argument:")
        plot = await client.call_tool("pca_plot", {"model_id": fit["model_id"]})
        assert ([part.type for part in plot.content], plot.structured_content) == (["image", "text"], None)
        assert "pca-mcp/view" not in (plot.meta or {})
