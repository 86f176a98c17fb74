"""Encoders of whole pictures."""
