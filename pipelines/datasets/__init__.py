"""Internal: datasets."""
