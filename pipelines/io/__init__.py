"""Internal: io."""
