"""Internal: one folder for each kind of problem, with its fit, its predictor, its measures and its report."""
