"""What differs on Windows and macOS, as far as it can be imitated anywhere."""

import os
import sys
from pathlib import Path

import pytest

from pca_server.files import versions
from pca_server.tools import dispatch
from tests.tables import D, csv_text


def test_on_windows_no_time_stamp_vouches_for_a_file(folder, monkeypatch):
    (path := folder / "t").write_bytes(b"old")
    monkeypatch.setattr(versions, "_WORTH_REMEMBERING_BYTES", 1)
    monkeypatch.setattr(versions.Stamp, "of", lambda _: versions.Stamp(1, 3, 0, 0))
    monkeypatch.setattr(sys, "platform", "win32")
    version = versions.identify(path)
    path.write_bytes(b"new")
    assert (version.is_current(), versions.identify(path).digest == version.digest) == (False, False)


def test_on_windows_the_number_in_an_error_from_polars_is_no_errno(monkeypatch):
    class WindowsOSError(OSError):
        def __init__(self, number, text, path=None, winerror=None):
            super().__init__({112: 28}.get(winerror, number), text)

    monkeypatch.setattr(dispatch, "OSError", WindowsOSError, raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert dispatch._explain(RuntimeError("no room on the disk (os error 112)")).startswith("too_large: The disk")


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
def test_a_source_is_safe_under_another_letter_case(tools, folder, monkeypatch):
    """As on macOS, where both spellings lead to one folder and resolving a path keeps the one given."""
    (folder / "parts").mkdir()
    if not (folder / "Parts").exists():
        (folder / "Parts").symlink_to("parts")
        monkeypatch.setattr(os.path, "realpath", lambda path, **_: str(Path(path).absolute()))
    tools.write("parts/a.csv", csv_text(D, "ab"))
    model_id = tools.fit(path="parts")["model_id"]
    assert "source" in tools.refusal("file_exists", "transform", model_id=model_id, output_path="Parts/b.csv")
