"""Metric learning as scikit-learn estimators."""

import importlib
from typing import Any

from mlcore._warnings import UnsatisfiableConstraintWarning
from mlcore.constraints import Chunklets, Pairs, Relevance, Triplets
from mlcore.estimators.asymmetric import AsymmetricTransform
from mlcore.estimators.auto import AutoMetric
from mlcore.estimators.chunklets.dca import DCA
from mlcore.estimators.chunklets.prca import PRCA
from mlcore.estimators.chunklets.rca import RCA
from mlcore.estimators.classic.embedding import UnsupervisedEmbedding
from mlcore.estimators.classic.lda import LDA
from mlcore.estimators.classic.whitening import Whitening
from mlcore.estimators.kernelized import Kernelized
from mlcore.estimators.knn import MetricKNN
from mlcore.estimators.local.local_distances import LocalDistances
from mlcore.estimators.local.mpck_means import MPCKMeans
from mlcore.estimators.local.multi_metric import MultiMetricLMNN
from mlcore.estimators.local.multi_task import MultiTaskLMNN
from mlcore.estimators.mlr import MLR
from mlcore.estimators.neighbors.lmnn import LMNN
from mlcore.estimators.neighbors.mcml import MCML
from mlcore.estimators.neighbors.mlkr import MLKR
from mlcore.estimators.neighbors.nca import NCA
from mlcore.estimators.neural.neural_nca import NeuralNCA
from mlcore.estimators.neural.siamese import SiameseNetwork
from mlcore.estimators.nonlinear.bdfl import BDFL
from mlcore.estimators.nonlinear.boosted import GradientBoostedLMNN
from mlcore.estimators.nonlinear.chi_square import ChiSquareLMNN
from mlcore.estimators.online.lego import LEGO
from mlcore.estimators.online.oasis import OASIS
from mlcore.estimators.online.pola import POLA
from mlcore.estimators.online.rdml import RDML
from mlcore.estimators.pairs.dml_eig import DMLEig
from mlcore.estimators.pairs.itml import ITML
from mlcore.estimators.pairs.kernel_itml import KernelITML
from mlcore.estimators.pairs.kwok_tsang import KwokTsang
from mlcore.estimators.pairs.ldml import LDML
from mlcore.estimators.pairs.mmc import MMC
from mlcore.estimators.pairs.regularized import RegularizedMetric
from mlcore.estimators.pairs.schultz_joachims import SchultzJoachims
from mlcore.estimators.pairs.sparse import SparseMetric
from mlcore.estimators.pairs.trace_norm import TraceNormMetric
from mlcore.index import NeighborIndex
from mlcore.persistence import load, save

__version__ = "0.1.0"

__all__ = [
    "BDFL",
    "DCA",
    "ITML",
    "LDA",
    "LDML",
    "LEGO",
    "LMNN",
    "MCML",
    "MLKR",
    "MLR",
    "MMC",
    "NCA",
    "OASIS",
    "POLA",
    "PRCA",
    "RCA",
    "RDML",
    "AsymmetricTransform",
    "AutoMetric",
    "ChiSquareLMNN",
    "Chunklets",
    "DMLEig",
    "GradientBoostedLMNN",
    "KernelITML",
    "Kernelized",
    "KwokTsang",
    "LocalDistances",
    "MPCKMeans",
    "MetricKNN",
    "MultiMetricLMNN",
    "MultiTaskLMNN",
    "NeighborIndex",
    "NeuralNCA",
    "Pairs",
    "RegularizedMetric",
    "Relevance",
    "SchultzJoachims",
    "SiameseNetwork",
    "SparseMetric",
    "TraceNormMetric",
    "Triplets",
    "UnsatisfiableConstraintWarning",
    "UnsupervisedEmbedding",
    "Whitening",
    "load",
    "save",
]


def __getattr__(name: str) -> Any:
    if name == "plot":  # matplotlib is slow to load
        return importlib.import_module("mlcore.plot")
    raise AttributeError(f"module 'mlcore' has no attribute {name!r}")
