"""Methods that learn from a stream, a constraint at a time."""
