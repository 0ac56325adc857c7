"""Block summaries on an existing Dask cluster, whose workers see the same paths and have pca-mcp installed."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from pca_core.errors import PcaError
from pca_core.phrases import clip
from pca_core.runtime.blas import single_threaded_blas
from pca_core.runtime.rows import Result
from pca_core.runtime.supervision import Supervisor, checkpoint, memory_limit, supervised
from pca_server.tables.table import Item

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 30
_POLL_SECONDS = 0.25
# Results wait in memory until their turn, so only this many parts run ahead for each thread.
_AHEAD = 3


class Cluster:
    """A `Runner`. Dask runs a lost worker's parts again elsewhere."""

    def __init__(self, address: str) -> None:
        self._address, self._lock = address, threading.Lock()
        self._client: Any = None

    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        pending: deque[Any] = deque()
        waiting = iter(items)
        try:
            client = self._connect()
            ahead = _AHEAD * max(sum(client.nthreads().values()), 1)
            for done in range(len(items)):
                for item in islice(waiting, ahead - len(pending)):
                    pending.append(client.submit(_Task(work, item, memory_limit()).run, pure=False))
                yield self._result(pending[0], done / len(items))
                pending.popleft()
        except PcaError:
            raise
        except _cluster_failures() as error:
            raise PcaError(
                "unreadable_table",
                f"The cluster could not read the parts ({clip(str(error) or type(error).__name__, 200)}). Its workers "
                "must be running, see the same paths and have pca-mcp installed. Or start the server without "
                "--cluster.",
            ) from error
        finally:
            for future in pending:
                future.release()

    def _connect(self) -> Any:
        from distributed import Client

        with self._lock:
            if self._client is None or self._client.status != "running":
                self._client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            return self._client

    def _result(self, future: Any, fraction: float) -> Any:
        idle = 0.0
        while True:
            checkpoint("on the cluster", fraction)
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                idle = 0 if self._client.nthreads() else idle + _POLL_SECONDS
                if idle > _WORKERLESS_SECONDS:
                    raise OSError("it has no workers") from None


class _Task:
    """Opaque to Dask, which would otherwise search the arguments for its own collections."""

    def __init__(self, work: Callable[[Any], Any], item: Any, limit: int) -> None:
        self._work, self._item, self._limit = work, item, limit

    def run(self) -> Any:
        supervisor = Supervisor()
        supervisor.memory_limit = self._limit
        with supervised(supervisor), single_threaded_blas():
            return self._work(self._item)


def _cluster_failures() -> tuple[type[BaseException], ...]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    return OSError, ImportError, RuntimeError, CancelledError, KilledWorker
