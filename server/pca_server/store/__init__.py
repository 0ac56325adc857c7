"""Stored models: what one holds, its file format, and the folder that servers share."""
