"""What the readers of tables and of models share about NumPy's format."""

import threading

# NumPy parses a header with `ast`. On some CPython releases (gh-106905), two threads in it at once get a SystemError.
HEADER_LOCK = threading.Lock()
