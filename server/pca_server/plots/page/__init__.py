"""The interactive page, as an offline file and as an MCP App."""
