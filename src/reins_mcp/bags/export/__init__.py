"""Writing a recording, or a part of one, in another format."""
