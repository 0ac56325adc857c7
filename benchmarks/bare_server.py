"""The yardstick for start-up: the SDK, one tool, and nothing else."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("bare", log_level="WARNING")


@server.tool()
def add(first: float, second: float) -> float:
    return first + second


if __name__ == "__main__":
    server.run()
