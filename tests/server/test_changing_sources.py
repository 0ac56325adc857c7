"""An answer comes from one version of a file, and content decides what a version is."""

import io
import os
import shutil
import subprocess
import sys

import h5py
import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pca_server.files.versions import identify
from pca_server.supervision import Call
from pca_server.tools.dispatch import ToolError, run_tool
from tests.clients import ROOT, Tools
from tests.tables import csv_text, planted, reference

OLD = np.round(planted(40_000, 8, [5, 3]), 4)
NEW = np.round(100 * OLD[::-1, ::-1] + 50, 2)
STREAMING = 4 * 2**20


def h5ad(x, file):
    with h5py.File(file, "w") as root:
        root["X"] = x
        for part, count in zip(("obs", "var"), x.shape, strict=True):
            root.create_group(part).attrs["_index"] = "name"
            root[part]["name"] = np.char.add(b"n", np.arange(count).astype("S5"))


WRITERS = {
    "csv": lambda x, file: pl.DataFrame(x).write_csv(file),
    "jsonl": lambda x, file: pl.DataFrame(x).write_ndjson(file),
    "parquet": lambda x, file: pl.DataFrame(x).write_parquet(file, compression="uncompressed"),
    "arrow": lambda x, file: pl.DataFrame(x).write_ipc(file, record_batch_size=4000),
    "arrow in one batch": lambda x, file: pl.DataFrame(x).write_ipc(file),
    "npy": lambda x, file: np.save(file, x),
    "npy by columns": lambda x, file: np.save(file, np.asfortranarray(x)),
    "h5ad": h5ad,
}


def saved(kind, x):
    WRITERS[kind](x, file := io.BytesIO())
    return file.getvalue()


def replace(path, content):
    (other := path.with_name("new")).write_bytes(content)
    other.replace(path)


def rewrite(path, content):
    """In place, and with its time preserved."""
    status = path.stat()
    with path.open("r+b") as file:
        file.write(content)
        file.truncate()
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = [replace, rewrite, lambda path, content: path.write_bytes(content[:1000]), lambda path, _: path.unlink()]


def interrupted(tools, tool, arguments, at, change):
    """Runs a tool, with `change` made at one of its checkpoints. Returns the result or None, and their count."""
    seen = []

    def count(stage, _):
        seen.append(stage)
        if len(seen) == at:
            change()

    try:
        return run_tool(tool, arguments, tools.workspace, Call(tools.workspace.budget, count)).as_json(), len(seen)
    except ToolError as error:
        assert str(error).startswith("source_changed: "), error
        return None, len(seen)


def change_at_many_moments(folder, kind):
    old, new, path, refused = saved(kind, OLD), saved(kind, NEW), folder / "t", 0
    # The names of an .h5ad file's rows are held even when its values are not.
    budget = 2 * STREAMING if kind == "h5ad" else STREAMING
    values, _, scores = reference(OLD)
    path.write_bytes(old)
    model_id = Tools(folder, budget).fit(path="t", n_components=2)["model_id"]
    calls = {
        "pca_fit": {"path": "t", "n_components": 2},
        "pca_transform": {"model_id": model_id, "output_path": "out.npy", "overwrite": True},
    }
    for tool, arguments in calls.items():
        path.write_bytes(old)
        steps = interrupted(Tools(folder, budget), tool, arguments, 0, None)[1]
        for trial, at in enumerate(np.linspace(2, steps, 5).astype(int)):
            path.write_bytes(old)
            (folder / "out.npy").unlink(missing_ok=True)
            tools = Tools(folder, budget)
            stored, change = tools.models()["total"], CHANGES[trial % len(CHANGES)]
            result, _ = interrupted(tools, tool, arguments, at, lambda change=change: change(path, new))
            if result is None:
                refused += 1
                assert (tools.models()["total"], (folder / "out.npy").exists()) == (stored, False)
            elif tool == "pca_fit":
                assert_allclose(result["explained_variance"], values[:2])
            else:
                assert_allclose(np.load(folder / "out.npy"), scores[:, :2], atol=1e-8)
    assert refused >= 7


@pytest.mark.parametrize("kind", [kind for kind in WRITERS if "arrow" not in kind])
def test_a_change_at_any_moment_gives_one_version_or_source_changed(folder, kind):
    change_at_many_moments(folder, kind)


@pytest.mark.soak
@pytest.mark.parametrize("kind", [kind for kind in WRITERS if "arrow" in kind])
def test_the_process_outlives_an_arrow_file_that_shrinks(folder, kind):
    script = f"import pathlib, sys, {__name__} as t; t.change_at_many_moments(pathlib.Path(sys.argv[1]), sys.argv[2])"
    assert subprocess.run([sys.executable, "-c", script, folder, kind], cwd=ROOT, check=False).returncode == 0


def test_a_file_that_changes_and_changes_back_is_not_mixed(folder):
    old, new, path = saved("npy", OLD), saved("npy", NEW), folder / "t"
    path.write_bytes(old)
    tools, passes = Tools(folder, STREAMING), []

    def flip(stage, _):
        if stage == "streaming":
            passes.append(stage)
            if len(passes) in (2, 5):
                rewrite(path, new if len(passes) == 2 else old)

    with pytest.raises(ToolError, match=r"^source_changed"):
        run_tool("pca_fit", {"path": "t"}, tools.workspace, Call(tools.workspace.budget, flip))


def test_a_part_added_during_a_fit_stores_nothing(tools, folder):
    (folder / "parts").mkdir()
    tools.write("parts/1.csv", table := csv_text(OLD[:50], "abcdefgh"))
    assert interrupted(tools, "pca_fit", {"path": "parts"}, 4, lambda: tools.write("parts/2.csv", table))[0] is None


def test_content_decides_whether_a_large_file_has_changed(tools, folder):
    content = bytearray(saved("csv", np.tile(OLD, (3, 1))))
    path = folder / tools.write("t.csv", bytes(content))
    model = {"model_id": tools.fit(path="t.csv")["model_id"]}
    os.utime(path, (1, 1))
    shutil.copy(path, folder / "copy")
    (folder / "copy").replace(path)
    assert tools.transform(**model, limit=0)["n_rows"] == 120_000
    model = {"model_id": tools.fit(path="t.csv")["model_id"]}
    digit = content.index(b"1", 40_000)
    content[digit] = ord("7")
    rewrite(path, content)
    for server in tools, Tools(folder):
        server.refusal("source_changed", "diagnose", **model)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 200_000), st.data())
def test_a_read_gives_the_known_bytes_or_notices_any_other(folder, size, data):
    content = bytearray(np.random.default_rng(size).bytes(size))
    (path := folder / "bytes").write_bytes(content)
    version, start = identify(path), data.draw(st.integers(0, size - 1))
    count = data.draw(st.integers(1, size))

    def read():
        with version.open() as file:
            file.seek(start)
            return file.read(count)

    assert read() == content[start : start + count]
    content[data.draw(st.integers(start, min(start + count, size) - 1))] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match="source_changed"):
        read()


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_streamed_file_that_stays_cut_short_is_unreadable(folder, kind):
    tools = Tools(folder, STREAMING)
    tools.refusal("unreadable_table", "fit", path=tools.write("t", saved(kind, OLD)[:-100]))
