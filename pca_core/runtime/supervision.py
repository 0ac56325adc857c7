"""The caller's hold on long work: progress, cancellation and the memory budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pca_core.errors import OverBudgetError
from pca_core.phrases import byte_size


class CancelledError(Exception):
    """Raised by a checkpoint once nobody waits for the result."""


class Supervisor:
    """Lets everything run. A server overrides the methods to watch and restrain one call."""

    memory_limit: int = 2**62

    def checkpoint(self, stage: str, fraction: float | None) -> None:
        """Called between blocks, from any thread. Raising here stops the work."""

    def reserve(self, size: int) -> None:
        """Called before an allocation that is within the limit. May wait for other work to end."""


_UNSUPERVISED = Supervisor()
_current: ContextVar[Supervisor] = ContextVar("supervisor", default=_UNSUPERVISED)


@contextmanager
def supervised(supervisor: Supervisor) -> Iterator[None]:
    token = _current.set(supervisor)
    try:
        yield
    finally:
        _current.reset(token)


def checkpoint(stage: str = "computing", fraction: float | None = None) -> None:
    _current.get().checkpoint(stage, fraction)


def memory_limit() -> int:
    return _current.get().memory_limit


def claim(size: float, purpose: str, remedy: str = "Use fewer columns or rows") -> None:
    """Refuse work that cannot fit, before it allocates."""
    if size > memory_limit():
        raise OverBudgetError(
            f"{purpose} needs about {byte_size(size)}, and the memory budget is {byte_size(memory_limit())}. {remedy}."
        )
    reserve(size)


def reserve(size: float) -> None:
    """Wait for room for work that is never refused. At worst it runs alone."""
    _current.get().reserve(int(min(size, memory_limit())))
