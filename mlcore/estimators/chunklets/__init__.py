"""Methods that learn from groups of rows which belong together."""
