"""The store loses nothing that a reply has named."""

import errno
import json
import multiprocessing
import os
import random
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pca_server.files.folders import Folders
from pca_server.store.store import Store, new_model_id
from tests.clients import Tools, server_command
from tests.tables import CITIES, D, planted


def test_models_are_listed_newest_first_paged_and_deleted(tools):
    ids = [tools.fit(data=D.tolist(), name=f"m{number}")["model_id"] for number in range(5)]
    page = tools.models(offset=1, limit=2)
    assert [(model["name"], model["n_rows"], model["source"]) for model in page["models"]] == [
        ("m3", 4, "inline data"),
        ("m2", 4, "inline data"),
    ]
    tools.refusal("model_not_found", "delete", model_ids=[ids[0], "nope"])
    assert tools.delete(model_ids=ids[:2]) == {"deleted": ids[:2]}
    assert tools.models()["total"] == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps the user's data folder private by itself")
def test_files_are_private_and_hold_no_pickle(tools):
    tools.fit(data=D.tolist())
    (path,) = tools.store.iterdir()
    assert (tools.store.stat().st_mode & 0o77, path.stat().st_mode & 0o77) == (0, 0)
    with np.load(path, allow_pickle=False) as members:
        assert_allclose(members["data"], D)


def test_damage_anywhere_is_noticed_and_hides_no_other_model(tools):
    good, bad = (tools.fit(data=CITIES.tolist())["model_id"] for _ in range(2))
    path = tools.store / f"{bad}.pca"
    whole = path.read_bytes()
    axes = whole.index(b"axes.npy") + 150
    for damaged in whole[:axes] + bytes([whole[axes] ^ 1]) + whole[axes + 1 :], whole[:900], b"":
        path.write_bytes(damaged)
        tools.refusal("model_corrupt", "transform", model_id=bad)
        assert good in [model["model_id"] for model in tools.models()["models"]]
    assert list(tools.models()["unreadable"]) == [bad]
    tools.delete(model_ids=[bad])
    assert not path.exists()


def test_a_full_disk_stores_nothing_and_the_server_goes_on(tools, monkeypatch):
    kept = tools.fit(data=D.tolist())["model_id"]
    with monkeypatch.context() as patch:

        def full(_):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        patch.setattr(os, "fsync", full)
        assert "Free some space" in tools.refusal("too_large", "fit", data=D.tolist())
        tools.refusal("too_large", "transform", model_id=kept, output_path="out.csv")
    assert ([path.stem for path in tools.store.iterdir()], list(tools.folder.iterdir())) == ([kept], [])
    assert tools.fit(data=D.tolist())["n_rows"] == 4


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files with setrlimit")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "npy"])
def test_a_write_that_the_system_cuts_short_leaves_nothing(tools, folder, suffix):
    arguments = {"model_id": tools.fit(data=planted(3000, 5, [3]).tolist())["model_id"], "output_path": f"out.{suffix}"}
    cap = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)); "
        "runpy.run_module('pca_server')"
    )
    command = [
        sys.executable,
        "-B",
        "-c",
        cap,
        *server_command(folder)[3:],
        "call",
        "pca_transform",
        json.dumps(arguments),
    ]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stderr.startswith("too_large: The disk")
    assert list(folder.iterdir()) == []


def keep_saving(folder, source, replies):
    """Nearly all of this process's time is spent inside the store's writes."""
    store = Store(folder.parent / "store", Folders((folder,)))
    record = store.load(source)
    while True:
        model_id = new_model_id()
        store.save(replace(record, heading=record.heading.model_copy(update={"model_id": model_id})))
        replies.send(model_id)


@pytest.mark.skipif(sys.platform == "win32", reason="starts its writers by forking")
@pytest.mark.soak
def test_fifty_kills_of_two_writers_lose_no_named_model(folder):
    tools, rng, named = Tools(folder), random.Random(0), []
    source = tools.fit(data=planted(2000, 20, [3]).tolist())["model_id"]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pca_server.store.store", "pca_server.tools.dispatch", "pytest", "mcp"])
    for _ in range(25):
        pipes = [context.Pipe(duplex=False) for _ in range(2)]
        writers = [context.Process(target=keep_saving, args=(folder, source, end)) for _, end in pipes]
        for writer in writers:
            writer.start()
        assert all(replies.poll(60) for replies, _ in pipes)
        for writer, (replies, _) in zip(writers, pipes, strict=True):
            time.sleep(rng.random() / 100)
            writer.kill()
            writer.join()
            while replies.poll():
                named.append(replies.recv())
    headings, unreadable = tools.workspace.store.headings()
    assert (set(named) - {heading.model_id for heading in headings}, unreadable) == (set(), {})
    assert all(tools.workspace.store.load(heading.model_id).origin.data.shape == (2000, 20) for heading in headings)
