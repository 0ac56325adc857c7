"""What the readers of tables and of models share about NumPy's format."""

import threading
from typing import IO

import numpy as np

from pca_core.arrays import Array

# NumPy parses a header with `ast`. On some CPython releases (gh-106905), two threads in it at once get a SystemError.
HEADER_LOCK = threading.Lock()


def read_array(stream: IO[bytes]) -> Array:
    with HEADER_LOCK:
        return np.lib.format.read_array(stream, allow_pickle=False)
