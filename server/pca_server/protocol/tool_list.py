"""The list of tools as hosts get it.

It is read from a file, since working it out takes all of NumPy and Polars, and one host waits only a second.
`python -m docs.generate` writes that file, and a test keeps it current.
"""

import json
from functools import cache
from importlib.resources import files

import mcp_types as types


@cache
def tool_definitions() -> list[types.Tool]:
    listed = json.loads(files("pca_server.protocol").joinpath("tool_list.json").read_text("utf-8"))
    return list(map(types.Tool.model_validate, listed))
