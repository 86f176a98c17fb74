"""Internal: for each medium, how its items are read, turned into features, preprocessed and shown."""
