"""MCP: the tools and resources, served to a client."""
