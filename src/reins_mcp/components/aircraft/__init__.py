"""An aircraft, which Reins recognises in order to refuse."""
