"""Internal: items with their labels, groups and features, whatever their medium."""
