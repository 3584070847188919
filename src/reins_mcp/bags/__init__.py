"""Recordings: reading and writing bags and logs."""
