"""Internal: flags, and the typed options that they are parsed into."""
