"""One module a tool: its description, annotations and handler together."""
