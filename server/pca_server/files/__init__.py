"""The file system, as far as the server may touch it."""
