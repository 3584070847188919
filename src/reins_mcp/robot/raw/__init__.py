"""Raw writes: which job carries each, so that it meets the rules of the tool that it could imitate."""
