"""The mobile base: where it is, what is around it, and driving it."""
