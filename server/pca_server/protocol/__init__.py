"""MCP itself: the handlers, the guidance for assistants, and the HTTP transport."""
