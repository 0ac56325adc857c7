"""Streaming, the cache and the cluster give the answer that a table in memory does."""

import os
import threading

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from pca_server.supervision import Call
from pca_server.tables import loading
from pca_server.tools.dispatch import run_tool
from tests.clients import Tools
from tests.tables import csv_text, planted, reference

N = 40_000
X = planted(N, 12, [6, 4]) + 1e6
X[31_000, 5] += 40
FRAME = pl.DataFrame(X).with_columns(
    name=pl.format("r{}", pl.int_range(N)),
    side=pl.when(pl.col("column_0") > 1e6).then(pl.lit("up")).otherwise(pl.lit("down")),
)
SMALL_BUDGET = 4 * 2**20


def write_parts(folder, count=8):
    folder.mkdir()
    for number, part in enumerate(FRAME.iter_slices(N // count)):
        part.write_parquet(folder / f"{number}.parquet")


WRITERS = {
    "t.csv": FRAME.write_csv,
    "t.parquet": FRAME.write_parquet,
    "t.jsonl": FRAME.write_ndjson,
    "t.npy": lambda path: np.save(path, X),
    "parts": write_parts,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_streamed_table_is_fitted_and_transformed_exactly(folder, name):
    WRITERS[name](folder / name)
    tools, (values, _, scores) = Tools(folder, SMALL_BUDGET), reference(X, "standard")
    fit = tools.fit(path=name, scale="standard", n_components=2)
    assert fit["input"]["streamed"]
    assert_allclose(fit["explained_variance"], values[:2], rtol=1e-10)
    tools.transform(model_id=fit["model_id"], output_path="scores.parquet")
    assert_allclose(pl.read_parquet(folder / "scores.parquet").select("PC1", "PC2"), scores[:, :2], atol=1e-7)


def test_every_tool_works_on_a_streamed_table(tools, folder):
    FRAME.write_csv(folder / "t.csv")
    streaming = Tools(folder, SMALL_BUDGET)
    model = {"model_id": streaming.fit(path="t.csv", n_components=2)["model_id"]}
    diagnosis = streaming.diagnose(**model)
    assert (diagnosis["retention"]["recommended"], diagnosis["outliers"]["rows"][0]["name"]) == (2, "r31000")
    assert "sample" in diagnosis["retention"]["note"]
    for section in "rows", "categories", "variables":
        assert streaming.describe(**model)[section] == tools.describe(**model)[section]
    assert "r31000" in streaming.plot(**model, kind="outliers", color_by="side").text


@pytest.mark.parametrize("solver", ["auto", "svd", "iterative"])
def test_streaming_with_weights_gaps_and_a_step(folder, solver):
    x, weights = np.exp(planted(N, 12, [2, 1]) / 4), np.arange(N) % 3 + 1.0
    x[::50, 3] = np.nan
    np.save(folder / "t.npy", np.c_[x, weights])
    tools, complete = Tools(folder, SMALL_BUDGET), np.arange(N) % 50 > 0
    fit = tools.fit(path="t.npy", weight_column="x13", preprocess="log", solver=solver)
    assert_allclose(
        fit["explained_variance"], reference(np.log(x[complete]), weights=weights[complete])[0][:5], rtol=1e-9
    )
    assert "missing='drop'" in tools.refusal("too_large", "fit", path="t.npy", missing="impute")
    assert "streamed" in tools.refusal("too_large", "fit", path="t.npy", transpose=True)


def test_a_refit_reuses_the_parse_until_the_file_changes(tools, folder, monkeypatch):
    reads, read_table = [], loading.read_table
    monkeypatch.setattr(loading, "read_table", lambda *arguments: reads.append(1) or read_table(*arguments))
    tools.write("t.csv", "a,b\n1,2\n2,1\n3,4\n4,3\n")
    tools.fit(path="t.csv")
    assert (tools.fit(path="t.csv", scale="standard")["explained_variance"], len(reads)) == ([1.6, 0.4], 1)
    before = (folder / "t.csv").stat()
    tools.write("t.csv", "a,b\n1,1\n2,2\n3,3\n4,4\n")
    os.utime(folder / "t.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tools.fit(path="t.csv", scale="standard")["explained_variance"] == [2]


def test_the_cache_is_bounded(folder, monkeypatch):
    tools = Tools(folder, 8 * 2**20)
    for number in range(12):
        tools.fit(path=tools.write(f"{number}.csv", csv_text(X[:8000], "abcdefghijkl")))
    assert 0 < sum(size for _, _, size in tools.workspace.loader.cache._entries.values()) <= 8 * 2**20


@pytest.mark.soak
def test_a_cluster_gives_the_exact_answer_although_a_worker_is_lost(folder):
    import psutil
    from distributed import Client, LocalCluster

    write_parts(folder / "parts", 20)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        tools, killed = Tools(folder, cluster=cluster.scheduler_address), threading.Event()
        victim = psutil.Process(next(iter(client.run(os.getpid).values())))

        def kill_midway(stage, fraction):
            if stage == "on the cluster" and fraction >= 0.4 and not killed.is_set():
                killed.set()
                victim.kill()

        call = Call(tools.workspace.budget, kill_midway)
        fit = run_tool("pca_fit", {"path": "parts", "n_components": 2}, tools.workspace, call).as_json()
        assert killed.is_set()
        assert_allclose(fit["explained_variance"], reference(X)[0][:2], rtol=1e-10)
        assert tools.diagnose(model_id=fit["model_id"], checks=["outliers"])["outliers"]["rows"][0]["name"] == "r31000"
