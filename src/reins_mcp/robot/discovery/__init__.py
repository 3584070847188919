"""What a robot can do, found from the types and the wiring of its graph."""
