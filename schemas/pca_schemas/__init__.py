"""The arguments and results of every tool, as pydantic models. It imports neither the core nor the server."""
