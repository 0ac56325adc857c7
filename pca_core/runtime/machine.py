"""What this process may use of the machine. In a container that is less than the machine has."""

import math
import os
import posixpath
from collections.abc import Iterator

_MEMBERSHIP, _GROUPS = "/proc/self/cgroup", "/sys/fs/cgroup"


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        # Version 2 of Linux's control groups has both figures in one file. Without a quota they are "max" or -1.
        quota = _numbers(f"{group}/cpu.max") or _numbers(f"{group}/cpu.cfs_quota_us", f"{group}/cpu.cfs_period_us")
        if len(quota) == 2:
            cores = min(cores, math.ceil(quota[0] / quota[1]))
    return max(cores, 1)


def memory_cap() -> int | None:
    files = [f"{group}/{name}" for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes")]
    return min(_numbers(*files), default=None)


def _groups(controller: str) -> Iterator[str]:
    """The process's group and all above it, since each one's limit binds. A container sees its own as the top."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount = f"{_GROUPS}/{controller}" if controllers else _GROUPS
        yield mount
        while group.strip("/"):
            yield mount + group
            group = posixpath.dirname(group)


def _numbers(*paths: str) -> list[int]:
    return [int(word) for path in paths for word in _text(path).split() if word.isdecimal()]


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:  # noqa: PTH123 - the core knows no paths
            return file.read()
    except OSError:
        return ""
