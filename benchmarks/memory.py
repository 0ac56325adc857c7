"""The server's peak resident memory under a budget."""

from contextlib import asynccontextmanager

import anyio
import numpy as np
import polars as pl
import psutil

from benchmarks.harness import factor_table, print_header, print_row, seconds
from benchmarks.server import check, connect, fractions, ours, timed_call


class Watched:
    def __init__(self, client):
        self.client, self.peak = client, 0


@asynccontextmanager
async def watched_server(folder, budget):
    async with connect(ours(folder, "--memory", budget)) as client, anyio.create_task_group() as group:
        process, watched = psutil.Process().children()[-1], Watched(client)

        async def watch():
            while True:
                watched.peak = max(watched.peak, process.memory_info().rss)
                await anyio.sleep(0.005)

        group.start_soon(watch)
        yield watched
        group.cancel_scope.cancel()


async def fit_all_at_once(folder, budget, paths, expected, then=()):
    """Seconds for all the calls, and the peak in bytes."""

    async def analyse(client, path):
        _, fit = await timed_call(client, "pca_fit", {"path": path, "scale": "standard"})
        check(fit, expected)
        for tool, arguments in then:
            await timed_call(client, tool, {"model_id": fit["model_id"], **arguments})

    async with watched_server(folder, budget) as server:
        started = anyio.current_time()
        async with anyio.create_task_group() as group:
            for path in paths:
                group.start_soon(analyse, server.client, path)
        elapsed = anyio.current_time() - started
    return elapsed, server.peak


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
        elapsed, peak = anyio.run(fit_all_at_once, folder, "512MB", [path.name], fractions(x, True))
        per_million = elapsed / (copies * len(x)) * 1e6
        print_row(f"{path.stat().st_size / 1e9:.1f} GB", seconds(elapsed), seconds(per_million), f"{peak / 1e6:.0f} MB")


def under_a_small_budget(folder):
    def report(name, paths, x, then=()):
        elapsed, peak = anyio.run(fit_all_at_once, folder, "256MB", paths, fractions(x, True), then)
        print_row(name, seconds(elapsed), f"{peak / 1e6:.0f} MB")

    print_header("with `--memory 256MB`", "time", "peak resident")
    x = factor_table(200_000, 10)
    letters = np.random.default_rng(0).integers(ord("a"), ord("z"), (len(x), 4096), np.uint8)
    frame = pl.DataFrame(x).with_columns(text=pl.Series(letters.view("S4096").ravel()).cast(pl.String))
    frame.write_parquet(folder / "text.parquet", row_group_size=len(x))
    report("a fit of 200,000 Parquet rows with a 4 KB text column", ["text.parquet"], x)
    later = [("pca_diagnose", {}), ("pca_describe", {}), ("pca_transform", {"output_path": "scores.parquet"})]
    report("the same, then a diagnosis, a description and saved scores", ["text.parquet"], x, later)

    x = np.round(factor_table(112_000, 50), 6)
    paths = [f"{number}.csv" for number in range(24)]
    for path in paths:
        pl.DataFrame(x).write_csv(folder / path)
    report("24 fits of 50 MB CSVs at once", paths, x)
