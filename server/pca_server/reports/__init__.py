"""Turning figures into results that stay within the size budget, and into sentences."""
