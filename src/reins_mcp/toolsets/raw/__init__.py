"""Writing to any name in the graph, under the same rules as the tools that could do the same."""
