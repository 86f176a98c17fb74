"""Internal: media."""
