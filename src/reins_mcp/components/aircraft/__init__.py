"""An aircraft, which Reins recognises only so that it can refuse to command it."""
