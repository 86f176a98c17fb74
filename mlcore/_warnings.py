"""Warnings of our own."""


class NothingLearnedWarning(UserWarning):
    """A fit ended at the distance it started from, which owes nothing to the supervision."""


class UnsatisfiableConstraintWarning(UserWarning):
    """Identical rows are asked to be apart, which no metric can do. The fit goes on without them."""


class WildRowWarning(UserWarning):
    """A few rows lie so far from the rest that they would decide the metric. The fit clips their values."""
