"""The server over stdio, beside pandas and scikit-learn behind the same SDK."""

import os
import sys
import time
from pathlib import Path

import anyio
import numpy as np
import polars as pl
import psutil
from mcp import Client, StdioServerParameters

from benchmarks.harness import factor_table, print_header, print_row, seconds

RUNS = 3


def ours(folder, *more):
    return ["-m", "pca_server", "--allow", str(folder), "--store", str(folder / "store"), *more]


def connect(arguments):
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=blas_settings()))


def blas_settings():
    """A stdio server starts with a bare environment, but should use the kernels that this process does."""
    return {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS")}


async def timed_call(client, tool, arguments):
    started = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise SystemExit(result.content[0].text)
    return time.perf_counter() - started, result.structured_content


async def session(command, calls):
    """Seconds from process start to the first result, then for each later call; and the last results."""
    started = time.perf_counter()
    async with connect(command) as client:
        await timed_call(client, "pca_fit", {"data": [[1, 2], [2, 1], [3, 4], [4, 3]], "n_components": 2})
        times, results = [time.perf_counter() - started], []
        for arguments in calls:
            elapsed, result = await timed_call(client, "pca_fit", arguments)
            times.append(elapsed)
            results.append(result)
    return times, results


def fractions(x, standardised):
    z = x - x.mean(axis=0)
    z /= z.std(axis=0) if standardised else 1
    values = np.linalg.svd(np.linalg.qr(z if len(z) > z.shape[1] else z.T, mode="r"), compute_uv=False) ** 2
    return values / values.sum()


def check(result, expected):
    found = np.array(result["explained_variance_ratio"])
    if (error := np.abs(found / expected[: len(found)] - 1).max()) > 1e-9:
        raise SystemExit(f"Wrong answer: fractions off by {error:.1e}")


def compare(folder):
    calls, names, expected = [], ["process start to first small result"], []
    for name, shape in (
        ("400 MB CSV (900,000 × 50)", (900_000, 50)),
        ("200 × 20,000 CSV", (200, 20_000)),
        ("150 × 10 CSV", (150, 10)),
    ):
        x, path = np.round(factor_table(*shape), 6), folder / f"{shape[0]}.csv"
        pl.DataFrame(x).write_csv(path)
        calls += [{"path": str(path), "scale": "standard", "n_components": 5}, {"path": str(path), "n_components": 3}]
        names += [f"standardised fit of a {name}", "then a second fit with other options"]
        expected += [fractions(x, True), fractions(x, False)]
    peer_command, own_times, peer_times = [str(Path(__file__).with_name("peer_server.py"))], [], []
    for _ in range(RUNS):
        times, results = anyio.run(session, ours(folder), calls)
        for result, answer in zip(results, expected, strict=True):
            check(result, answer)
        own_times.append(times)
        peer_times.append(anyio.run(session, peer_command, calls)[0])
    print_header("over stdio", "time", "pandas and scikit-learn", "ratio")
    for name, own, peer in zip(names, np.min(own_times, axis=0), np.min(peer_times, axis=0), strict=True):
        print_row(name, seconds(own), seconds(peer), f"{peer / own:.1f}")


async def fit_watching_memory(folder, path):
    async with connect(ours(folder, "--memory", "512MB")) as client, anyio.create_task_group() as group:
        server, peak = psutil.Process().children()[-1], 0

        async def watch():
            nonlocal peak
            while True:
                peak = max(peak, server.memory_info().rss)
                await anyio.sleep(0.02)

        group.start_soon(watch)
        elapsed, result = await timed_call(client, "pca_fit", {"path": str(path), "scale": "standard"})
        group.cancel_scope.cancel()
    return elapsed, peak, result


def stream(folder):
    """The file repeats one block of rows, so the block's own PCA is the right answer."""
    x, path = np.round(factor_table(225_000, 50), 6), folder / "huge.csv"
    block, copies = pl.DataFrame(x).write_csv(include_header=False).encode(), 0
    path.write_text(",".join(f"v{column}" for column in range(50)) + "\n")
    print_header("CSV with `--memory 512MB`", "time", "per million rows", "peak resident")
    for target in 10, 20, 30:
        with path.open("ab") as file:
            file.writelines([block] * (target - copies))
        copies = target
        elapsed, peak, result = anyio.run(fit_watching_memory, folder, path)
        check(result, fractions(x, True))
        print_row(
            f"{path.stat().st_size / 1e9:.1f} GB",
            seconds(elapsed),
            seconds(elapsed / result["n_rows"] * 1e6),
            f"{peak / 1e6:.0f} MB",
        )
    path.unlink()
