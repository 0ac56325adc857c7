"""Input past a limit is refused before it is allocated."""

import gzip
import re
import subprocess
import sys
import time
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy import sparse

from pca_server.tables import loading
from tests.clients import Tools, server_command
from tests.tables import csv_text, planted


def long_line(path):
    with gzip.open(path, "wb", compresslevel=1) as file:
        for _ in range(300):
            file.write(b"1" * 2**20)


def workbook_that_unpacks_to_3_gb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<a/>")
        archive.infolist()[0].file_size = 3 * 2**30


def workbook_with_a_far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


def npz_of_zeros(path):
    with path.open("wb") as file:
        np.savez_compressed(file, np.zeros((10_000, 10_000), bool))


def wide_sparse(path):
    with path.open("wb") as file:
        sparse.save_npz(file, sparse.coo_array((3, 10**9)))


FILES = {
    "line": long_line,
    "columns": lambda path: path.write_text(("1," * 1_000_001 + "\n") * 2),
    "sparse columns": wide_sparse,
    "unpacked workbook": workbook_that_unpacks_to_3_gb,
    "workbook grid": workbook_with_a_far_cell,
    "unpacked array": npz_of_zeros,
    "matrix market": lambda path: path.write_text(
        "%%MatrixMarket matrix coordinate real general\n99999999999 5 1\n1 1 1\n"
    ),
}


@pytest.mark.parametrize("kind", [*FILES, "inline cells", "pasted cells", "work"])
def test_refused_quickly_and_in_little_memory(folder, kind):
    arguments = {"path": "table"}
    if kind in FILES:
        FILES[kind](folder / "table")
    elif kind == "work":
        sparse.save_npz(folder / "table.npz", sparse.eye_array(20_000, format="csr"))
        arguments = {"path": "table.npz", "solver": "svd"}
    else:
        arguments = {"data": [[1.0] * 1000] * 2001} if kind == "inline cells" else {"text": "1,2,3\n" * 700_000}
    tools, started = Tools(folder, 512 * 2**20), time.thread_time()
    tracemalloc.start()
    try:
        tools.refusal("too_large", "fit", **arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 256 * 2**20
    # This thread's own processor time, which a busy machine does not stretch.
    assert time.thread_time() - started < 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.soak
def test_long_text_in_parquet_is_streamed_near_the_budget(folder):
    def peak_of_a_fit(n_rows):
        text = pl.format("{} " + "lorem ipsum " * 340, pl.int_range(n_rows))
        pl.DataFrame(planted(n_rows, 4, [3])).with_columns(text=text).write_parquet(folder / "t.parquet")
        arguments = server_command(folder, "--memory", "32MB", "call", "pca_fit", '{"path": "t.parquet"}')[3:]
        script = f"import pca_server.cli; pca_server.cli.main({arguments}); print(open('/proc/self/status').read())"
        printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        assert f'"n_rows": {n_rows}' in printed
        return int(re.search(r"VmHWM:\s*(\d+)", printed)[1]) * 1024

    # The text alone is 330 MB.
    assert peak_of_a_fit(80_000) - peak_of_a_fit(100) < 150 * 2**20


def test_simultaneous_fits_parse_only_as_many_files_as_the_budget_holds(folder, monkeypatch):
    tools, read_table, parsing, most = Tools(folder, 8 * 2**20), loading.read_table, [], []
    table = csv_text(np.round(planted(20_000, 10, [3]), 5), "abcdefghij")

    def counted(*arguments):
        parsing.append(1)
        most.append(len(parsing))
        try:
            return read_table(*arguments)
        finally:
            parsing.pop()

    monkeypatch.setattr(loading, "read_table", counted)
    paths = [tools.write(f"{number}.csv", table) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert [fit["n_rows"] for fit in pool.map(lambda path: tools.fit(path=path), paths)] == [20_000] * 8
    assert max(most) == 1
