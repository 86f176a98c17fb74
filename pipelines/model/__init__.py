"""Internal: model."""
