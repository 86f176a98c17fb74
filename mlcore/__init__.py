"""Metric learning as scikit-learn estimators."""

from mlcore._warnings import UnsatisfiableConstraintWarning
from mlcore.constraints import Chunklets, Pairs, Relevance, Triplets
from mlcore.estimators.chunklets.dca import DCA
from mlcore.estimators.chunklets.prca import PRCA
from mlcore.estimators.chunklets.rca import RCA
from mlcore.estimators.knn import MetricKNN
from mlcore.persistence import load, save

__version__ = "0.1.0"

__all__ = [
    "DCA",
    "PRCA",
    "RCA",
    "Chunklets",
    "MetricKNN",
    "Pairs",
    "Relevance",
    "Triplets",
    "UnsatisfiableConstraintWarning",
    "load",
    "save",
]
