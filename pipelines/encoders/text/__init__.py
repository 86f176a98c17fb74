"""Encoders of texts: word counts, and sentence networks."""
