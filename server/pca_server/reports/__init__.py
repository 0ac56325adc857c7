"""Results, each built once and then trimmed to the size that hosts pass on whole."""
