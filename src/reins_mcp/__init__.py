"""Reins: an MCP server through which an AI agent works a robot while a gate and a person hold it."""
