"""An rm-controls gimbal. Its controller has no command timeout, so every command ends with zero rates."""
