"""The server over stdio, beside pandas and scikit-learn behind the same SDK."""

import os
import sys
import time
from functools import partial
from pathlib import Path

import anyio
import numpy as np
import polars as pl
from mcp import Client, StdioServerParameters

from benchmarks.harness import best_time, factor_table, print_header, print_row, seconds
from pca_schemas.table import Reading
from pca_server.files.versions import identify
from pca_server.tables.read.opening import open_file
from pca_server.tables.read.reading import Source, read_table
from pca_server.tables.sheet import Request

RUNS = 3
PEER = [str(Path(__file__).with_name("peer_server.py"))]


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


async def first_fit(folder, arguments):
    async with connect(ours(folder)) as client:
        await timed_call(client, "pca_fit", {"text": "a,b\n1,2\n2,1\n3,4\n4,3"})
        return await timed_call(client, "pca_fit", arguments)


def beside_the_peer(folder, own_arguments, peer_arguments):
    """Cells of a row: the best times of fresh servers, which must agree, and their ratio."""
    sides = (ours(folder), [own_arguments]), (PEER, [peer_arguments])
    runs = [[anyio.run(session, *side) for side in sides] for _ in range(RUNS)]
    np.testing.assert_allclose(*(results[0]["explained_variance_ratio"] for _, results in runs[0]), rtol=1e-7)
    own, peer = np.min([[times[1] for times, _ in run] for run in runs], axis=0)
    return seconds(own), seconds(peer), f"{peer / own:.1f}"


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
    own_times, peer_times = [], []
    for _ in range(RUNS):
        times, results = anyio.run(session, ours(folder), calls)
        for result, answer in zip(results, expected, strict=True):
            check(result, answer)
        own_times.append(times)
        peer_times.append(anyio.run(session, PEER, calls)[0])
    print_header("over stdio", "time", "pandas and scikit-learn", "ratio")
    for name, own, peer in zip(names, np.min(own_times, axis=0), np.min(peer_times, axis=0), strict=True):
        print_row(name, seconds(own), seconds(peer), f"{peer / own:.1f}")


def hashing(folder):
    """A file is hashed once to identify it, and again as it is read."""
    path = folder / "t.csv"
    pl.DataFrame(np.round(factor_table(900_000, 50), 6)).write_csv(path)
    version = identify(path)

    def read_through(opened):
        with opened as file:
            while file.read(2**23):
                pass

    def identify_afresh():
        path.touch()
        identify(path)

    checking = best_time(lambda: read_through(version.open()))[0] - best_time(lambda: read_through(path.open("rb")))[0]
    hashes = best_time(identify_afresh)[0] + checking
    source = Source(path.name, partial(open_file, version))
    reading = best_time(partial(read_table, [source], Request(Reading())))[0]
    print_header("400 MB CSV", "reading it", "both hashes", "share")
    print_row("900,000 × 50", seconds(reading), seconds(hashes), f"{hashes / reading:.1%}")


def start_up(folder):
    """From starting the process to having its list of tools."""

    async def listing(command):
        started = time.perf_counter()
        async with connect(command) as client:
            await client.list_tools()
            return time.perf_counter() - started

    commands = ours(folder), [str(Path(__file__).with_name("bare_server.py"))]
    own, bare = np.min([[anyio.run(listing, command) for command in commands] for _ in range(3 * RUNS)], axis=0)
    print_header("over stdio", "time", "a bare server on the same SDK", "ratio")
    print_row("process start to the list of tools", seconds(own), seconds(bare), f"{bare / own:.2f}")
