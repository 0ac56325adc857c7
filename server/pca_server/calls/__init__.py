"""One tool call, whatever the transport: validation, supervision and the error boundary."""
