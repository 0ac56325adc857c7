"""Holding BLAS to one thread while any work of ours runs.

BLAS splits a tall product badly, so we split the rows ourselves. Holding it at one thread also
makes a result independent of whatever else is running.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
# The limits that the last holder lifts, by whether SciPy's own BLAS was loaded.
_limits: dict[bool, Any] = {}


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Re-entrant, and shared by all threads."""
    global _holders
    with_scipy = "scipy.linalg" in sys.modules
    shared, per_thread = _libraries(with_scipy)
    with _lock:
        _holders += 1
        if with_scipy not in _limits:
            _limits[with_scipy] = shared.limit(limits=1)
            _give_up_control(shared)
    try:
        with per_thread.limit(limits=1):
            yield
    finally:
        with _lock:
            _holders -= 1
            while not _holders and _limits:
                _limits.popitem()[1].restore_original_limits()
                _give_up_control(shared)


def _give_up_control(libraries: Any) -> None:
    """From threadpoolctl 3.8, other threads are ignored until the one that set a limit leaves a `with` block."""
    with libraries.limit():
        pass


@cache
def _libraries(with_scipy: bool) -> tuple[Any, Any]:
    """Those with one pool for the process, and those with one for each thread. The argument renews the search."""
    libraries = ThreadpoolController().select(user_api="blas")
    paths: dict[bool, list[str]] = {False: [], True: []}
    for library in libraries.info():
        per_thread = library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp"
        paths[per_thread].append(library["filepath"])
    return libraries.select(filepath=paths[False]), libraries.select(filepath=paths[True])
