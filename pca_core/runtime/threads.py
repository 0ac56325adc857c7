"""Parallel work: one thread for each range of rows, with BLAS held to one thread.

BLAS splits a tall product badly, and its thread count is process-wide. Holding it at one makes a
result independent of whatever else is running.
"""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_helpers = ThreadPoolExecutor(max(CORES - 1, 1), thread_name_prefix="pca")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`. The caller works too, so it never waits behind another call."""
    if len(items) < 2:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    queue = iter(list(enumerate(items)))

    def drain() -> None:
        for position, item in queue:
            try:
                results[position] = work(item)
            except BaseException as failure:
                failures[position] = failure
            if failures:
                return

    with single_threaded_blas():
        helpers = [_helpers.submit(copy_context().run, drain) for _ in range(min(CORES, len(items)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if failures:
        raise failures[min(failures)]
    return [results[position] for position in range(len(items))]


def even_ranges(length: int, count: int) -> list[range]:
    edges = [length * part // count for part in range(count + 1)]
    return [range(edges[part], edges[part + 1]) for part in range(count) if edges[part] < edges[part + 1]]


@cache
def _blas_libraries(scipy_loaded: bool) -> list[Any]:
    """The argument renews the search: SciPy brings a second BLAS."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _BlasHold:
    lock = threading.Lock()
    holders = 0
    original: dict[str, tuple[Any, int]] = {}  # noqa: RUF012


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Re-entrant and shared: the last holder restores the thread counts."""
    with _BlasHold.lock:
        _BlasHold.holders += 1
        for library in _blas_libraries("scipy.linalg" in sys.modules):
            if library.filepath not in _BlasHold.original:
                _BlasHold.original[library.filepath] = library, library.get_num_threads()
                library.set_num_threads(1)
    try:
        yield
    finally:
        with _BlasHold.lock:
            _BlasHold.holders -= 1
            while not _BlasHold.holders and _BlasHold.original:
                _, (library, threads) = _BlasHold.original.popitem()
                library.set_num_threads(threads)


def read_ahead(items: Iterator[Item]) -> Generator[Item]:
    """The same items, with the next one made on another thread while this one is used."""
    # The first two come without a thread, so that a small table pays for none.
    for _ in range(2):
        if not (ready := list(islice(items, 1))):
            return
        yield ready.pop()
    context = copy_context()
    with ThreadPoolExecutor(1, thread_name_prefix="pca-read") as reader:
        pending = reader.submit(context.run, list, islice(items, 1))
        while ready := pending.result():
            pending = reader.submit(context.run, list, islice(items, 1))
            yield ready.pop()
