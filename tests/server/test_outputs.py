"""A result replaces only an earlier result, never lands in a source, and leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from pca_server.supervision import Call
from pca_server.tools.dispatch import ToolError, run_tool
from tests.clients import HELLO, Tools, server_command
from tests.tables import D, csv_text, planted

TABLE = csv_text(D, "ab")


@pytest.fixture
def model(tools):
    return {"model_id": tools.fit(data=D.tolist())["model_id"]}


@pytest.mark.parametrize(("tool", "name"), [("transform", "mine.csv"), ("describe", "mine.xlsx"), ("plot", "mine.svg")])
def test_a_file_that_someone_else_made_is_never_replaced(tools, folder, model, tool, name):
    tools.write(name, "a year of work")
    assert "overwrite replaces only" in tools.refusal("file_exists", tool, **model, output_path=name, overwrite=True)
    assert (folder / name).read_text() == "a year of work"


def test_our_own_file_is_replaced_by_any_later_server_until_someone_edits_it(tools, folder, model):
    tools.transform(**model, output_path="out.csv")
    assert "overwrite=true" in tools.refusal("file_exists", "transform", **model, output_path="out.csv")
    for _ in range(2):
        Tools(folder).transform(**model, output_path="out.csv", overwrite=True, n_components=1)
    assert len(list((tools.store / "written").iterdir())) == 1
    ours, status = (folder / "out.csv").read_text(), (folder / "out.csv").stat()
    assert ours.startswith("row,PC1,t2")

    tools.write("copy.csv", ours)
    tools.write("out.csv", ours.replace("row", "Row"))
    os.utime(folder / "out.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    for name in "copy.csv", "out.csv":
        tools.refusal("file_exists", "transform", **model, output_path=name, overwrite=True)


@pytest.mark.parametrize("ours_before", [False, True])
def test_a_file_saved_during_our_write_wins(tools, folder, model, ours_before):
    if ours_before:
        tools.transform(**model, output_path="out.csv")
    call = Call(tools.workspace.budget, lambda stage, _: stage == "saving" and tools.write("out.csv", "theirs"))
    with pytest.raises(ToolError, match=r"^file_exists"):
        run_tool("pca_transform", {**model, "output_path": "out.csv", "overwrite": True}, tools.workspace, call)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("out.csv", "theirs")]


@pytest.mark.parametrize(
    ("source", "part", "newcomer"),
    [
        ("hive", "hive/year=2020/part0.csv", "hive/year=2020/part1.csv"),
        ("hive", "hive/a=1/b=2/part0.csv", "hive/scores.csv"),
        ("run [1]/*.csv", "run [1]/a.csv", "run [1]/b.csv"),
        ("deep/**/t*.csv", "deep/a/b/t1.csv", "deep/a/t2.csv"),
    ],
)
def test_the_source_of_any_stored_model_is_safe_even_if_we_wrote_it(tools, folder, model, source, part, newcomer):
    (folder / part).parent.mkdir(parents=True)
    tools.transform(**model, output_path=part)
    reader = tools.fit(path=source)["model_id"]
    for target in part, newcomer:
        assert reader in tools.refusal("file_exists", "describe", **model, output_path=target, overwrite=True)
    assert tools.transform(model_id=reader)["n_rows"] == 4
    tools.delete(model_ids=[reader])
    tools.describe(**model, output_path=part, overwrite=True)


@pytest.mark.skipif(sys.platform == "win32", reason="makes links")
def test_a_source_is_safe_behind_a_link_and_from_a_server_that_cannot_see_its_model(tools, folder):
    for name in "links", "inner":
        (folder / name).mkdir()
    inner = Tools(folder, allow=[folder / "inner"])
    model = {"model_id": inner.fit(data=D.tolist())["model_id"]}
    inner.transform(**model, output_path="scores.csv")
    (folder / "links" / "a.csv").symlink_to(folder / "inner" / "scores.csv")
    hidden = tools.fit(path="links")["model_id"]
    refusal = inner.refusal("file_exists", "transform", **model, output_path="scores.csv", overwrite=True)
    assert ("a stored model" in refusal, hidden in refusal) == (True, False)


def test_a_file_that_a_glob_does_not_match_may_be_written_beside_it(tools):
    tools.write("t1.csv", TABLE)
    model = {"model_id": tools.fit(path="t*.csv")["model_id"]}
    tools.transform(**model, output_path="scores.csv")
    assert tools.transform(**model)["n_rows"] == 4


def partial_files(folder):
    return [path for path in folder.iterdir() if path.name.startswith(".")]


@pytest.fixture
def writing_server(tools, folder):
    """A real server that is in the middle of a slow write."""
    np.save(folder / "t.npy", planted(300_000, 5, [3]))
    arguments = {"model_id": tools.fit(path="t.npy")["model_id"], "output_path": "out.xlsx"}
    messages = [
        HELLO,
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {
            "jsonrpc": "2.0",
            "id": 2,
            "method": "tools/call",
            "params": {"name": "pca_transform", "arguments": arguments},
        },
    ]
    with subprocess.Popen(server_command(folder), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as server:
        server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
        server.stdin.flush()
        deadline = time.monotonic() + 60
        while not any(path.stat().st_size for path in folder.glob(".*/tmp*")):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield server
        server.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("ending", ["stdin", "SIGTERM", "SIGHUP"])
def test_a_server_that_is_ended_removes_its_partial_file(folder, writing_server, ending):
    if ending == "SIGHUP" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        pytest.skip("under nohup the server inherits, and respects, an ignored hangup")
    if ending == "stdin":
        writing_server.stdin.close()
    else:
        writing_server.send_signal(getattr(signal, ending))
    writing_server.wait(30)
    assert [path.name for path in folder.iterdir()] == ["t.npy"]


def test_the_next_write_removes_a_killed_servers_partial_file_but_not_a_live_ones(tools, folder, model, writing_server):
    tools.transform(**model, output_path="first.csv")
    assert len(partial_files(folder)) == 1
    writing_server.kill()
    writing_server.wait(30)
    tools.transform(**model, output_path="second.csv")
    assert partial_files(folder) == []


def test_a_neighbours_write_that_ends_during_the_sweep_fails_nothing(tools, monkeypatch):
    model = tools.fit(data=[[1, 2], [2, 1], [3, 4], [4, 3]])["model_id"]
    (neighbour := tools.folder / f".pca-partial-{'0' * 16}").mkdir()
    (neighbour / "unlocked").touch()
    listing = type(neighbour).rglob
    monkeypatch.setattr(
        type(neighbour), "rglob", lambda path, pattern: (path / "unlocked").unlink() or listing(path, pattern)
    )
    tools.transform(model_id=model, output_path="scores.csv")
    assert (tools.folder / "scores.csv").exists()
