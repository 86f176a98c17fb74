"""A small network on top of frozen embeddings."""
