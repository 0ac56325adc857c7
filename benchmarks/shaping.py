"""From a file to the fit of the table that is meant, over stdio, beside pandas and scikit-learn behind the same SDK."""

import numpy as np
import polars as pl

from benchmarks.harness import factor_table, print_header, print_row
from benchmarks.server import beside_the_peer

PIVOT = {"rows": ["store"], "columns": "product", "values": "amount", "aggregate": "sum"}


def write_files(folder, n):
    rng = np.random.default_rng(0)
    store, product = (pl.Series(rng.integers(0, count, 4 * n)).cast(pl.String) for count in (n // 25, 40))
    long = {"store": "S" + store, "product": "P" + product, "year": rng.integers(2020, 2024, 4 * n)}
    pl.DataFrame({**long, "amount": rng.lognormal(3, 1, 4 * n).round(2)}).write_csv(folder / "long.csv")
    names = "r" + pl.Series(np.arange(n)).cast(pl.String)
    pl.DataFrame(factor_table(n, 30).round(4)).with_columns(name=names).write_csv(folder / "wide.csv")
    pl.DataFrame({"name": names.shuffle(0), "arm": rng.choice(["a", "b"], n)}).write_csv(folder / "about.csv")


JOBS = {
    "`where` and `pivot`": (4, "long.csv", {"where": "year >= 2022", "pivot": PIVOT}),
    "`annotations` and `where`": (1, "wide.csv", {"annotations": "about.csv", "where": "arm = 'a'"}),
}


def compare(folder):
    print_header("file to fit", "rows", "time", "pandas and scikit-learn", "ratio")
    for n in 1000, 1_000_000:
        write_files(folder, n)
        for name, (rows, file, shaping) in JOBS.items():
            plain = {"path": str(folder / file), "n_components": 5}
            print_row(name, f"{rows * n:,}", *beside_the_peer(folder, plain | shaping, plain))
