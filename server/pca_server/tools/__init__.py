"""One module a tool, with its description, annotations and handler; and the dispatch that runs them."""
