"""MCA and FAMD of a CSV over stdio, beside pandas and prince in this process; and clustering and comparing."""

import time

import anyio
import numpy as np
import pandas as pd
import polars as pl
import prince

from benchmarks.harness import factor_table, print_header, print_row, seconds
from benchmarks.server import connect, first_fit, ours, timed_call

WORDS = np.array(["never", "seldom", "often", "always"])


def write_surveys(folder, n):
    numbers = factor_table(n, 30)
    numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    answers = {f"q{j}": WORDS[np.searchsorted([-0.8, 0, 0.7], numbers[:, j])] for j in range(30)}
    pl.DataFrame(answers).write_csv(folder / "mca.csv")
    pl.DataFrame(answers | {f"q{j}": numbers[:, j].round(4) for j in range(15)}).write_csv(folder / "famd.csv")


def compare(folder):
    print_header("file to fit", "rows", "time", "pandas and prince", "ratio")
    for n in 1000, 200_000:
        write_surveys(folder, n)
        for method, peer in ("mca", prince.MCA), ("famd", prince.FAMD):
            own, fit = anyio.run(first_fit, folder, {"path": f"{method}.csv", "method": method})
            started = time.perf_counter()
            expected = peer(n_components=5).fit(pd.read_csv(folder / f"{method}.csv")).eigenvalues_
            other = time.perf_counter() - started
            # prince's solver is randomised.
            np.testing.assert_allclose(fit["explained_variance"][0], expected[0], rtol=1e-2)
            print_row(f"{method.upper()} of 30 columns", f"{n:,}", seconds(own), seconds(other), f"{other / own:.1f}")
    anyio.run(later_calls, folder)


async def later_calls(folder):
    print_header("call", "rows", "time")
    async with connect(ours(folder)) as client:
        for n in 1000, 1_000_000:
            rng = np.random.default_rng(0)
            models = {}
            for kind, apart in ("one cloud", 0), ("four groups", 6):
                rows = factor_table(n, 30)
                rows += apart * rows.std() * rng.standard_normal((4, 30))[rng.integers(4, size=n)]
                np.save(folder / f"{apart}_{n}.npy", rows)
                models[kind] = (await timed_call(client, "pca_fit", {"path": f"{apart}_{n}.npy"}))[1]["model_id"]
                elapsed, _ = await timed_call(client, "pca_cluster", {"model_id": models[kind]})
                print_row(f"`pca_cluster`, {kind}", f"{n:,}", seconds(elapsed))
            elapsed, _ = await timed_call(client, "pca_compare", {"model_ids": list(models.values())})
            print_row("`pca_compare`", f"{n:,}", seconds(elapsed))
