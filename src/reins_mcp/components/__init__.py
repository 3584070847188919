"""The built-in kinds of component, one folder each. One uses another only through its `interface`."""
