"""The tools, as typed functions. Nothing here knows MCP.

Each subpackage is a toolset. Whatever its modules declare with `tool`, `resource` and `prompt` is served.
"""
