"""Actions: one way to send, follow and cancel a goal, over three protocols."""
