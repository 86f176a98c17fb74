"""Internal: the saved model, the predictors that it may hold, and its stored formats."""
