"""Internal: the kinds of label. Each is read for any medium."""
