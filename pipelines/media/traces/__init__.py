"""Internal: traces."""
