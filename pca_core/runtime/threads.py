"""Parallel work: one thread for each range of rows, with BLAS held to one thread.

BLAS splits a tall product badly, and its thread count is process-wide. Holding it at one makes a
result independent of whatever else is running.
"""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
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
    """Re-entrant and shared: the last holder restores the thread counts."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._original: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            for library in _blas_libraries("scipy.linalg" in sys.modules):
                if library.filepath not in self._original:
                    self._original[library.filepath] = library, library.get_num_threads()
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            while not self._holders and self._original:
                library, threads = self._original.popitem()[1]
                library.set_num_threads(threads)


_blas_hold = _BlasHold()


def single_threaded_blas() -> AbstractContextManager[None]:
    return _blas_hold


def read_ahead(items: Iterator[Item]) -> Generator[Item]:
    """The same items, with the next one made on another thread while this one is used."""

    def take() -> list[Item]:
        return list(islice(items, 1))

    # The first two come without a thread, so that a small table pays for none.
    for _ in range(2):
        if not (ready := take()):
            return
        yield ready.pop()
    context = copy_context()
    with ThreadPoolExecutor(1, thread_name_prefix="pca-read") as reader:
        pending = reader.submit(context.run, take)
        while ready := pending.result():
            pending = reader.submit(context.run, take)
            yield ready.pop()
