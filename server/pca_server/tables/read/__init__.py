"""One reader a format, and the pass that turns their cells into a Table."""
