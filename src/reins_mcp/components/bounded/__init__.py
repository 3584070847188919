"""A topic, service or action that `safety.bounds` describes."""
