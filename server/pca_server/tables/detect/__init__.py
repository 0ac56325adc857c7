"""Every guess about a file: its format, encoding and dialect, where its table lies, and what its columns hold."""
