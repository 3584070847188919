"""The configuration: its sections, and how flags, the environment and the file combine."""
