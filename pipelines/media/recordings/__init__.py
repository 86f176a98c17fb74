"""Internal: recordings."""
