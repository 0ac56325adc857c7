"""How work runs: row blocks, threads, cancellation and the memory budget."""
