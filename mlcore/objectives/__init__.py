"""Losses and regularizers for `RegularizedMetric`. Subclass `Loss` or `Regularizer` to write your own."""

from mlcore.objectives.losses import Hinge, Logistic, Loss, Squared, SquaredHinge
from mlcore.objectives.regularizers import L1, L21, Frobenius, LogDet, Regularizer, Trace, TraceProduct, VonNeumann

__all__ = [
    "L1",
    "L21",
    "Frobenius",
    "Hinge",
    "LogDet",
    "Logistic",
    "Loss",
    "Regularizer",
    "Squared",
    "SquaredHinge",
    "Trace",
    "TraceProduct",
    "VonNeumann",
]
