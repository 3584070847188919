"""The tools for Python programs. Import them from `reins_mcp` or `reins_mcp.sync`."""
