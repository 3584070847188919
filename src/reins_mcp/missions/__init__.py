"""Several tool calls as one command, on one approval."""
