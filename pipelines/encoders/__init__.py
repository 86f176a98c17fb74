"""Internal: turning items into vectors, with classic features or with networks."""
