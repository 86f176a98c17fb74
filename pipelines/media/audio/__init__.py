"""Internal: audio."""
