"""Internal: expression."""
