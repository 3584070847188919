"""The operator's console: a page on loopback from which a person watches, approves and stops."""
