"""Metric learning as scikit-learn estimators."""

from mlcore._warnings import UnsatisfiableConstraintWarning
from mlcore.constraints import Chunklets, Pairs, Relevance, Triplets
from mlcore.estimators.asymmetric import AsymmetricTransform
from mlcore.estimators.auto import AutoMetric
from mlcore.estimators.chunklets.dca import DCA
from mlcore.estimators.chunklets.prca import PRCA
from mlcore.estimators.chunklets.rca import RCA
from mlcore.estimators.kernelized import Kernelized
from mlcore.estimators.knn import MetricKNN
from mlcore.estimators.mlr import MLR
from mlcore.estimators.neighbors.lmnn import LMNN
from mlcore.estimators.neighbors.mlkr import MLKR
from mlcore.estimators.neighbors.nca import NCA
from mlcore.estimators.pairs.itml import ITML
from mlcore.estimators.pairs.kernel_itml import KernelITML
from mlcore.estimators.pairs.ldml import LDML
from mlcore.estimators.pairs.mmc import MMC
from mlcore.estimators.pairs.regularized import RegularizedMetric
from mlcore.persistence import load, save

__version__ = "0.1.0"

__all__ = [
    "DCA",
    "ITML",
    "LDML",
    "LMNN",
    "MLKR",
    "MLR",
    "MMC",
    "NCA",
    "PRCA",
    "RCA",
    "AsymmetricTransform",
    "AutoMetric",
    "Chunklets",
    "KernelITML",
    "Kernelized",
    "MetricKNN",
    "Pairs",
    "RegularizedMetric",
    "Relevance",
    "Triplets",
    "UnsatisfiableConstraintWarning",
    "load",
    "save",
]
