"""Internal: atomic files, checked records and content keys."""
