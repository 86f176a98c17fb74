"""Internal: images."""
