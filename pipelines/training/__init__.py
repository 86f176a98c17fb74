"""Internal: read, split, fit, evaluate, refit and review, as plain functions. `steps.py` puts them in order."""
