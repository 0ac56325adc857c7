"""Parsed tables, with their summaries, kept for the next call: an assistant refits one file many times."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from pca_core.runtime.supervision import checkpoint
from pca_server.supervision import WAITING_FOR_TABLE
from pca_server.tables.table import Table

# A file, its annotations and the table shaped from them are three.
_MOST_TABLES = 16


class TableCache:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        # Key → the version of the files that was read, the table, and its size. Least recently used first.
        self._entries: OrderedDict[Hashable, tuple[Hashable, Table, int]] = OrderedDict()
        self._loading: set[Hashable] = set()
        self._changed = threading.Condition()

    def get(self, key: Hashable, version: Hashable, load: Callable[[], Table]) -> Table:
        with self._changed:
            # Two calls for one file share one parse.
            while key in self._loading:
                self._changed.wait(0.1)
                checkpoint(WAITING_FOR_TABLE)
            checkpoint("reading")
            if (entry := self._entries.pop(key, None)) and entry[0] == version:
                self._entries[key] = entry
                return entry[1]
            self._loading.add(key)
        del entry
        try:
            table = load()
            size = table.nbytes
            with self._changed:
                self._entries[key] = version, table, size
            self.shrink(self._most_bytes)
            return table
        finally:
            with self._changed:
                self._loading.discard(key)
                self._changed.notify_all()

    def peek(self, key: Hashable, version: Hashable) -> Table | None:
        with self._changed:
            if (entry := self._entries.get(key)) is None or entry[0] != version:
                return None
            self._entries.move_to_end(key)
            return entry[1]

    def shrink(self, most_bytes: int) -> None:
        with self._changed:
            while self._entries and (
                len(self._entries) > _MOST_TABLES or sum(size for _, _, size in self._entries.values()) > most_bytes
            ):
                self._entries.popitem(last=False)
