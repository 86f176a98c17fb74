"""Metrics that need no optimisation, or no supervision."""
