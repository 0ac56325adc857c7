"""Panels of any size, and how they become a picture."""
