"""Internal: the methods, a file each. Import them from `mlcore`."""
