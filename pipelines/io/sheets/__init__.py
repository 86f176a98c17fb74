"""Internal: sheets."""
