"""`pca-mcp call`."""

import json
import os
import subprocess
import sys

import pytest

from tests.clients import server_command
from tests.tables import D


def call(folder, tool, arguments, **options):
    program, options_after = server_command(folder)[:3], server_command(folder)[3:]
    return subprocess.run(
        [*program, "call", tool, arguments, *options_after], stdout=subprocess.PIPE, text=True, check=False, **options
    )


def test_prints_json_and_shares_the_store(tools, folder):
    fit = json.loads(call(folder, "pca_fit", "-", input=json.dumps({"data": D.tolist()})).stdout)
    assert fit["explained_variance_ratio"] == [0.8, 0.2]
    assert tools.models()["models"][0]["model_id"] == fit["model_id"]


@pytest.mark.parametrize(("tool", "arguments"), [("pca_fit", "{}"), ("pca_fit", "{oops"), ("pca_fitt", "{}")])
def test_an_error_exits_non_zero_without_a_traceback(folder, tool, arguments):
    failed = call(folder, tool, arguments, stderr=subprocess.PIPE)
    assert (failed.returncode, failed.stdout, failed.stderr.split(":")[0]) == (1, "", "invalid_argument")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="no pseudo-terminals here")
def test_a_terminal_gets_a_progress_bar(folder):
    reader, terminal = os.openpty()
    assert call(folder, "pca_fit", json.dumps({"data": D.tolist()}), stderr=terminal).returncode == 0
    assert b"\r[" in os.read(reader, 4096)


def test_a_small_fit_loads_no_library_that_it_does_not_need(folder):
    arguments = ["call", "pca_fit", json.dumps({"data": D.tolist()}), *server_command(folder)[3:]]
    script = f"import sys, pca_server.cli; pca_server.cli.main({arguments!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pca_core" in loaded
    assert not {"scipy", "mcp", "vl_convert", "fastexcel", "distributed", "h5py"} & set(loaded)


def test_the_person_can_list_and_delete_the_models_of_a_renamed_folder(tools, folder):
    ids = [tools.fit(data=D.tolist())["model_id"] for _ in range(3)]
    folder.rename(folder.with_name("renamed"))

    def run(*words):
        command = [sys.executable, "-m", "pca_server", *words, "--store", tools.store]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout or "null")

    assert [(model["model_id"], model["folders"]) for model in run("models")["models"]] == [
        (model_id, [str(folder)]) for model_id in reversed(ids)
    ]
    assert run("delete", ids[0], "pca_000000000000") is None
    assert run("delete", ids[0]) == {"deleted": ids[:1]}
    assert sorted(run("delete", "--all")["deleted"]) == sorted(ids[1:])
    assert list(tools.store.iterdir()) == []
