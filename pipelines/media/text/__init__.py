"""Internal: text."""
