"""Warnings of our own."""


class UnsatisfiableConstraintWarning(UserWarning):
    """Identical rows are asked to be apart, which no metric can do. The fit goes on without them."""
