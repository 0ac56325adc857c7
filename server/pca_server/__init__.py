"""The pca-mcp server: tools, table reading, plots, the model store and the command line."""

VERSION = "0.2.0"
