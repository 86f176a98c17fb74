"""Internal: stateless descriptions of single items, cached by content."""
