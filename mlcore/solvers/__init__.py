"""Internal: the optimisers. They take arrays and return arrays."""
