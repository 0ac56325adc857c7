"""Nothing is read, written or quoted outside the allowed folders."""

import os

import h5py
import pytest

from pca_server.files.folders import Folders
from tests.clients import Tools
from tests.tables import D

SECRET = "secret,b\n1,2\n2,1\n3,5\n"


@pytest.fixture
def outside(folder):
    # Its name starts with the allowed folder's, which a comparison of strings would let through.
    (other := folder.with_name("data-private")).mkdir()
    (other / "hidden.csv").write_text(SECRET)
    return other


def link(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this account may not make links")


def test_paths_links_and_globs_cannot_lead_outside(tools, folder, outside):
    link(folder / "file.csv", outside / "hidden.csv")
    link(folder / "door", outside)
    direct = [
        outside / "hidden.csv",
        outside / "absent.csv",
        outside,
        outside / "*.csv",
        "../data-private/hidden.csv",
        "../*/*.csv",
    ]
    for path in [
        *direct,
        "file.csv",
        "door",
        "door/*.csv",
        "*.csv",
        ".",
        "*/../../data-private/*",
        "https://example.org/t.csv",
    ]:
        message = tools.refusal("path_not_allowed", "fit", path=str(path))
        assert "secret" not in message
        assert "hidden" not in message or "hidden" in str(path)
    for path in "*/hidden.csv", "**/hid*":
        tools.refusal("file_not_found", "fit", path=path)
    model = {"model_id": tools.fit(data=D.tolist())["model_id"]}
    for path in outside / "new.csv", "door/new.csv", "file.csv", "../new.csv":
        tools.refusal("path_not_allowed", "transform", **model, output_path=str(path), overwrite=True)
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("hidden.csv", SECRET)]


def test_a_stored_path_is_checked_at_every_use(tools, folder, outside):
    model = {"model_id": tools.fit(path=tools.write("t.csv", SECRET))["model_id"]}
    (folder / "t.csv").unlink()
    link(folder / "t.csv", outside / "hidden.csv")
    tools.refusal("path_not_allowed", "describe", **model)


def test_hdf5_cannot_borrow_another_file(tools, folder, outside):
    with h5py.File(folder / "t.h5ad", "w") as file:
        file.create_dataset("X", (2, 2), "u1", external=[(str(outside / "hidden.csv"), 0, 4)])
    tools.refusal("path_not_allowed", "fit", path="t.h5ad")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes in folders here")
def test_a_pipe_is_refused_without_being_opened(tools, folder):
    os.mkfifo(folder / "pipe.csv")
    for path in "pipe.csv", "*.csv", ".":
        assert "pipe" in tools.refusal("unreadable_table", "fit", path=path)


@pytest.mark.parametrize("model_id", ["", "../store/x", "/etc/hosts", "pca_000000000000", "pca_*", "a\0b", "x" * 9999])
def test_any_other_string_names_no_model(tools, model_id):
    tools.refusal("model_not_found", "diagnose", model_id=model_id)
    tools.refusal("model_not_found", "delete", model_ids=[model_id])


def test_a_server_sees_only_the_models_of_its_own_folders(tools, folder, outside):
    both = Tools(folder, allow=[folder, outside])
    theirs, inline = both.fit(path=str(outside / "hidden.csv"))["model_id"], both.fit(data=D.tolist())["model_id"]
    assert [model["model_id"] for model in tools.models()["models"]] == [inline]
    tools.refusal("model_not_found", "transform", model_id=theirs, data=[[1, 2]])
    tools.refusal("model_not_found", "delete", model_ids=[theirs])
    assert Tools(folder, allow=[folder.parent]).models()["total"] == 2


def test_the_default_folder_is_never_home_or_the_root(folder, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.chdir(folder)
    assert Folders.from_settings([]).allowed == (folder,)
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(folder))
    for place in folder, folder.anchor:
        monkeypatch.chdir(place)
        assert Folders.from_settings([]).allowed == ()
    with pytest.raises(ValueError, match="--allow DIR"):
        Folders.from_settings([]).absolute("t.csv")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder / "project"))
    assert Folders.from_settings([]).allowed == (folder / "project",)
