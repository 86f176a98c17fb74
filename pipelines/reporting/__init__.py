"""Internal: the report page, the verdict, and exported tables."""
