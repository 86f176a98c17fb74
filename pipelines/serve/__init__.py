"""`python -m pipelines.serve OUT` opens the live review of a run, and serves its model to programs."""
