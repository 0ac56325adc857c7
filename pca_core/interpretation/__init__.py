"""What the axes mean: variables, rows, supplementary columns and rotation."""
