"""A default pca_diagnose over stdio, beside scikit-learn's full SVD of the same table; and imputation."""

import time

import anyio
import numpy as np
from sklearn.decomposition import PCA

from benchmarks.harness import factor_table, print_header, print_row, seconds
from benchmarks.server import connect, first_fit, ours, timed_call

SHAPES = [(2000, 2000), (2800, 2800), (20_000, 2000), (2000, 10_000), (1_000_000, 50), (500, 50_000)]
# The peer would take minutes.
LARGEST = [(10_000, 10_000)]
GAPPY = [((1000, 30), 0.05), ((20_000, 200), 0.1), ((1_000_000, 50), 0.02), ((500, 50_000), 0.02)]


async def diagnosis(folder):
    async with connect(ours(folder)) as client:
        for arguments in {"text": "a,b\n1,2\n2,1\n3,4\n4,3"}, {"path": "t.npy"}:
            _, fit = await timed_call(client, "pca_fit", arguments)
            elapsed, _ = await timed_call(client, "pca_diagnose", {"model_id": fit["model_id"]})
        return elapsed


def compare(folder):
    print_header("`pca_diagnose`", "time", "scikit-learn's full SVD", "ratio")
    for n, p in SHAPES + LARGEST:
        np.save(folder / "t.npy", x := factor_table(n, p))
        own, peer = anyio.run(diagnosis, folder), None
        if (n, p) in SHAPES:
            started = time.perf_counter()
            PCA(svd_solver="full").fit(x)
            peer = time.perf_counter() - started
        print_row(f"{n:,} × {p:,}", seconds(own), *([seconds(peer), f"{peer / own:.1f}"] if peer else ["", ""]))


def impute(folder):
    """Its peers give other fills, so it stands beside the same fit without gaps."""
    print_header("`pca_fit` of a .npy", "missing", "imputed", "complete")
    for (n, p), share in GAPPY:
        np.save(folder / "whole.npy", x := factor_table(n, p))
        x[np.random.default_rng(0).random(x.shape) < share] = np.nan
        np.save(folder / "gaps.npy", x)
        times = [
            anyio.run(first_fit, folder, {"path": name, "missing": "impute"})[0] for name in ("gaps.npy", "whole.npy")
        ]
        print_row(f"{n:,} × {p:,}", f"{share:.0%}", *map(seconds, times))
