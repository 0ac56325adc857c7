"""One call's cancellation and progress, and the memory budget that all calls share."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

from pca_core.runtime.supervision import CancelledError, Supervisor

WAITING_FOR_TABLE = "waiting for the table"
_WAIT_SECONDS = 0.05
# A claim below this share of the budget never waits, so a small call is answered at once.
_SMALL_SHARE = 1 / 64
# Handing freed memory back takes a few milliseconds, so it is not done after every small call.
_RETURN_SECONDS = 1


class MemoryBudget:
    """Each call holds its largest claim until it ends. One that does not fit waits for the others."""

    def __init__(self, limit: int, shrink_cache: Callable[[int], None]) -> None:
        self.limit, self._shrink_cache = limit, shrink_cache
        self._held: dict[Call, int] = {}
        # A call is here once for each of its threads that waits.
        self._waiting: list[Call] = []
        self._changed = threading.Condition()
        self._returned_at = time.monotonic()

    def reserve(self, call: "Call", size: int) -> None:
        if size < self.limit * _SMALL_SHARE:
            return
        with self._changed:
            if size <= self._held.setdefault(call, 0):
                return
            self._waiting.append(call)
            try:
                while not self._may_proceed(call, size):
                    self._changed.wait(_WAIT_SECONDS)
                    call.checkpoint("waiting for memory", None)
            finally:
                self._waiting.remove(call)
            self._held[call] = max(size, self._held[call])
            room = self.limit - sum(self._held.values())
        self._shrink_cache(max(room, 0))

    def release(self, call: "Call") -> None:
        is_due = time.monotonic() > self._returned_at + _RETURN_SECONDS
        if is_due or (self._waiting and self._held.get(call)):
            self._returned_at = time.monotonic()
            _return_freed_memory()
        with self._changed:
            self._held.pop(call, None)
            self._changed.notify_all()

    def _may_proceed(self, call: "Call", size: int) -> bool:
        others = [other for other, held in self._held.items() if held and other is not call]
        if sum(self._held[other] for other in others) + size <= self.limit:
            return True
        # Where every holder is waiting for more, none would ever release any: the largest goes on.
        stuck = all(other in self._waiting or other.is_blocked for other in others)
        return stuck and call is max(self._waiting, key=lambda waiter: (self._held[waiter], id(waiter)))


def _return_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so the next call's memory would come on top of it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class Call(Supervisor):
    def __init__(self, budget: MemoryBudget, on_progress: Callable[[str, float | None], None] | None = None) -> None:
        self._budget, self._on_progress = budget, on_progress
        self.memory_limit = budget.limit
        self.cancelled = threading.Event()
        self.stage: tuple[str, float | None] = ("starting", None)
        # Whether the host can show an interactive view.
        self.wants_view = False
        self._undo: list[Callable[[], None]] = []
        self._source_checks: list[Callable[[], None]] = []

    @property
    def is_blocked(self) -> bool:
        """Behind another call that is parsing the same table."""
        return self.stage[0] == WAITING_FOR_TABLE

    def checkpoint(self, stage: str, fraction: float | None) -> None:
        if self.cancelled.is_set():
            raise CancelledError
        # The blocks of a streamed chunk say less than the chunk did.
        if stage != "computing" or self.stage[0] != "streaming":
            self.stage = stage, fraction
            if self._on_progress:
                self._on_progress(stage, fraction)

    def reserve(self, size: int) -> None:
        self._budget.reserve(self, size)

    def depends_on(self, check: Callable[[], None]) -> None:
        """`check` raises `source_changed` once a file that this call reads is no longer as it was."""
        self._source_checks.append(check)

    def confirm_sources(self) -> None:
        for check in self._source_checks:
            check()

    def unless_delivered(self, undo: Callable[[], None]) -> None:
        """A model whose id never reaches the caller must not stay in the store."""
        self._undo.append(undo)

    def roll_back(self) -> None:
        undo, self._undo = self._undo, []
        for step in undo:
            step()


current_call: ContextVar[Call] = ContextVar("call")
