"""The tools, in the order of a typical analysis."""

from typing import Any

from pca_server.tools import cluster, compare, delete, describe, diagnose, fit, inspect, models, plot, transform
from pca_server.tools.tool import Tool

_ALL: list[Tool[Any]] = [
    inspect.TOOL,
    fit.TOOL,
    diagnose.TOOL,
    describe.TOOL,
    plot.TOOL,
    transform.TOOL,
    cluster.TOOL,
    compare.TOOL,
    models.TOOL,
    delete.TOOL,
]
TOOLS = {tool.name: tool for tool in _ALL}
