"""The tools, as typed functions. Nothing here knows MCP."""
