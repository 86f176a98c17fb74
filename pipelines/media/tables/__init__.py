"""Internal: tables."""
