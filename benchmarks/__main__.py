"""Prints the tables in docs/performance.md. Run `uv run python -m benchmarks [PART ...]` on an idle machine."""

import sys
import tempfile
from pathlib import Path

from benchmarks import diagnosis, interfaces, library, memory, methods, server, shaping, tools, untidy

PARTS = {
    "library": lambda _: library.compare(library.TARGET_TABLES),
    "middle": lambda _: library.compare(library.MIDDLE_TABLES),
    "floors": lambda _: library.floors(),
    "shapes": lambda _: library.compare(library.OTHER_TABLES),
    "stdio": server.compare,
    "start": server.start_up,
    "untidy": untidy.compare,
    "diagnosis": diagnosis.compare,
    "imputation": diagnosis.impute,
    "shaping": shaping.compare,
    "methods": methods.compare,
    "hashing": server.hashing,
    "streaming": memory.stream,
    "memory": memory.under_a_small_budget,
    "tools": tools.measure,
    "interfaces": interfaces.measure,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    raise SystemExit(f"Unknown: {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        PARTS[part](Path(folder))
