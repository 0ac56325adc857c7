"""Values among the fitted columns that may not be measurements at all."""
