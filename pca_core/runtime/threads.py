"""Parallel work: one thread for each range of rows."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import Any, TypeVar

from pca_core.runtime.blas import single_threaded_blas
from pca_core.runtime.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = usable_cores()
_helpers = ThreadPoolExecutor(max(CORES - 1, 1), thread_name_prefix="pca")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`. The caller works too, so it never waits behind another call."""
    if len(items) < 2:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    queue = iter(list(enumerate(items)))

    @single_threaded_blas()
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


def both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """At once. A core that is done helps with what the other does in parallel."""
    jobs: list[Callable[[], Any]] = [second, first]
    of_second, of_first = in_parallel(lambda job: job(), jobs)
    return of_first, of_second


def even_ranges(length: int, count: int) -> list[range]:
    edges = [length * part // count for part in range(count + 1)]
    return [range(edges[part], edges[part + 1]) for part in range(count) if edges[part] < edges[part + 1]]


def read_ahead(items: Iterator[Item]) -> Generator[Item]:
    """The same items, with the next one made on another thread while this one is used."""

    def take() -> list[Item]:
        return list(islice(items, 1))

    ready, context = take(), copy_context()
    with ThreadPoolExecutor(1, thread_name_prefix="pca-read") as reader:
        while ready:
            pending = reader.submit(context.run, take)
            yield ready.pop()
            ready = pending.result()
