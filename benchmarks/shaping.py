"""From a file to the fit of the table that is meant, over stdio, beside pandas and scikit-learn in this process."""

import time

import anyio
import numpy as np
import pandas as pd
import polars as pl
from sklearn.decomposition import PCA

from benchmarks.harness import factor_table, print_header, print_row, seconds
from benchmarks.server import connect, ours, timed_call

PIVOT = {"rows": ["store"], "columns": "product", "values": "amount", "aggregate": "sum"}


def write_files(folder, n):
    rng = np.random.default_rng(0)
    store, product = (pl.Series(rng.integers(0, count, 4 * n)).cast(pl.String) for count in (n // 25, 40))
    long = {"store": "S" + store, "product": "P" + product, "year": rng.integers(2020, 2024, 4 * n)}
    pl.DataFrame({**long, "amount": rng.lognormal(3, 1, 4 * n).round(2)}).write_csv(folder / "long.csv")
    names = "r" + pl.Series(np.arange(n)).cast(pl.String)
    pl.DataFrame(factor_table(n, 30).round(4)).with_columns(name=names).write_csv(folder / "wide.csv")
    pl.DataFrame({"name": names.shuffle(0), "arm": rng.choice(["a", "b"], n)}).write_csv(folder / "about.csv")


def pivot_in_pandas(folder):
    long = pd.read_csv(folder / "long.csv").query("year >= 2022")
    return long.pivot_table("amount", "store", "product", aggfunc="sum", fill_value=0)


def join_in_pandas(folder):
    joined = pd.read_csv(folder / "wide.csv").merge(pd.read_csv(folder / "about.csv"), on="name")
    return joined.query("arm == 'a'").select_dtypes("number")


JOBS = {
    "`where` and `pivot`": (4, {"path": "long.csv", "where": "year >= 2022", "pivot": PIVOT}, pivot_in_pandas),
    "`annotations` and `where`": (
        1,
        {"path": "wide.csv", "annotations": "about.csv", "where": "arm = 'a'"},
        join_in_pandas,
    ),
}


async def first_fit(folder, arguments):
    async with connect(ours(folder)) as client:
        await timed_call(client, "pca_fit", {"text": "a,b\n1,2\n2,1\n3,4\n4,3"})
        return await timed_call(client, "pca_fit", arguments)


def compare(folder):
    print_header("file to fit", "rows", "time", "pandas and scikit-learn", "ratio")
    for n in 1000, 1_000_000:
        write_files(folder, n)
        for name, (rows, arguments, in_pandas) in JOBS.items():
            own, fit = anyio.run(first_fit, folder, arguments)
            started = time.perf_counter()
            expected = PCA(5, svd_solver="covariance_eigh").fit(in_pandas(folder)).explained_variance_ratio_
            peer = time.perf_counter() - started
            np.testing.assert_allclose(fit["explained_variance_ratio"], expected, rtol=1e-7)
            print_row(name, f"{rows * n:,}", seconds(own), seconds(peer), f"{peer / own:.1f}")
