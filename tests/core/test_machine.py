"""Threads and the limits of a container."""

import subprocess
import sys

import pytest

from pca_core.runtime import machine

BLAS_ON_THREADS = """
import threading, numpy, threadpoolctl
from pca_core.runtime.threads import single_threaded_blas

def counts():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"}

def hold(entered, leave):
    with single_threaded_blas():
        entered.set()
        leave.wait()

before = counts()
with single_threaded_blas():
    pass
holders = []
for _ in range(2):
    entered, leave = threading.Event(), threading.Event()
    holders.append((threading.Thread(target=hold, args=(entered, leave), daemon=True), leave))
    holders[-1][0].start()
    entered.wait()
for thread, leave in holders:
    assert counts() == {1}
    leave.set()
    thread.join()
assert counts() == before
"""


def test_blas_is_held_from_any_thread_until_the_last_one_is_done():
    assert subprocess.run([sys.executable, "-c", BLAS_ON_THREADS], check=False).returncode == 0


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": "4096"}, 2, 4096),
        (
            "0::/a/b",
            {"a/b/cpu.max": "max 100000", "a/cpu.max": "300 100", "a/b/memory.max": "max", "a/memory.max": "7"},
            3,
            7,
        ),
        (
            "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n0::/",
            {"memory/memory.limit_in_bytes": "512", "cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
            512,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64, None),
    ],
)
def test_limits_of_control_groups(tmp_path, monkeypatch, membership, files, cores, memory):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_MEMBERSHIP", str(tmp_path / "membership"))
    monkeypatch.setattr(machine, "_GROUPS", str(tmp_path))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert (machine.usable_cores(), machine.memory_cap()) == (cores, memory)
