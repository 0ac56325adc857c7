"""A client on mcp 1.x, run in an environment of its own. Arguments: the server's command line."""

import asyncio
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        fit = (await session.call_tool("pca_fit", {"data": [[1, 2], [2, 1], [3, 4], [4, 3]]})).structuredContent
        assert fit["explained_variance_ratio"] == [0.8, 0.2]
        for tool in "pca_diagnose", "pca_describe", "pca_transform", "pca_plot":
            assert not (await session.call_tool(tool, {"model_id": fit["model_id"]})).isError


asyncio.run(main())
