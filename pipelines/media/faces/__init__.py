"""Internal: faces."""
