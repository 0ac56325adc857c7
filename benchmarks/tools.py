"""Every tool, format and option over stdio, on a small table and on large ones."""

import anyio
import numpy as np
import polars as pl

from benchmarks.harness import factor_table, print_header, print_row, seconds
from benchmarks.server import connect, ours, timed_call

SHAPES = [(1000, 30), (1_000_000, 50), (500, 50_000)]
FITS = {
    "`pca_fit`, Parquet": {"path": "t.parquet"},
    "`pca_fit`, CSV": {"path": "t.csv"},
    "`pca_fit`, CSV with decimal commas": {"path": "commas.csv"},
    "`pca_fit`, .npy with 2% missing, imputed": {"path": "gaps.npy", "missing": "impute"},
    "`pca_fit`, .npy": {"path": "t.npy"},
    "refit with `where`": {"path": "t.npy", "where": "x1 > 3"},
    "refit with weights": {"path": "t.npy", "weight_column": "x1"},
    "refit with `snv`": {"path": "t.npy", "preprocess": "snv"},
    "refit standardised": {"path": "t.npy", "scale": "standard"},
}
FOLLOW_UPS = {
    "`pca_diagnose`": ("pca_diagnose", {}),
    "`pca_describe`": ("pca_describe", {}),
    "`pca_describe`, varimax": ("pca_describe", {"rotation": "varimax"}),
    "`pca_transform`": ("pca_transform", {}),
    "`pca_transform` to CSV": ("pca_transform", {"output_path": "out.csv", "overwrite": True}),
    "`pca_transform` to Parquet": ("pca_transform", {"output_path": "out.parquet", "overwrite": True}),
    "`pca_cluster`": ("pca_cluster", {}),
    "`pca_plot`, overview": ("pca_plot", {}),
    "`pca_plot`, control chart": ("pca_plot", {"kind": "control", "path": "t.npy"}),
    "`pca_plot` to a page": ("pca_plot", {"output_path": "out.html", "overwrite": True}),
}


def write_files(folder, shape):
    x = np.round(np.abs(factor_table(*shape)), 6)
    frame = pl.DataFrame(x)
    frame.write_parquet(folder / "t.parquet")
    frame.write_csv(folder / "t.csv")
    frame.write_csv(folder / "commas.csv", separator=";", decimal_comma=True)
    np.save(folder / "t.npy", x)
    x[np.random.default_rng(0).random(shape) < 0.02] = np.nan
    np.save(folder / "gaps.npy", x)


async def time_all(folder):
    async with connect(ours(folder)) as client:
        _, warm = await timed_call(client, "pca_fit", {"text": "a,b\n1,2\n2,1\n3,4\n4,3"})
        for tool in "pca_plot", "pca_diagnose":
            await timed_call(client, tool, {"model_id": warm["model_id"]})
        times = []
        for arguments in FITS.values():
            elapsed, fit = await timed_call(client, "pca_fit", arguments)
            times.append(elapsed)
        for tool, arguments in FOLLOW_UPS.values():
            times.append((await timed_call(client, tool, {"model_id": fit["model_id"], **arguments}))[0])
    return times


def measure(folder):
    columns = []
    for shape in SHAPES:
        write_files(folder, shape)
        columns.append(anyio.run(time_all, folder))
    print_header("one call, once warm", *(f"{n:,} × {p:,}" for n, p in SHAPES))
    for name, *times in zip([*FITS, *FOLLOW_UPS], *columns, strict=True):
        print_row(name, *map(seconds, times))
