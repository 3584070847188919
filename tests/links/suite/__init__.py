"""A package, so that its robots end with it and not with the whole run."""
