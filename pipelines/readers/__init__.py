"""Internal: turn the files that users have into items and labels."""
