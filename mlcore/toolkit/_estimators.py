"""Questions to an estimator that its public methods do not answer."""

import numpy as np

from mlcore._typing import Matrix
from mlcore.constraints import Constraints
from mlcore.estimators.base import EmbeddingLearner, MetricLearner, OneDomainLearner
from mlcore.estimators.chunklets.base import ChunkletLearner


def accepts(estimator: MetricLearner, kind: type[Constraints]) -> bool:
    """Whether `fit` takes constraints of this kind."""
    return kind in estimator._constraint_kinds


def learns_from_chunklets(estimator: MetricLearner) -> bool:
    """Whether the method chains similar pairs into groups, and learns from those."""
    return isinstance(estimator, ChunkletLearner)


def compares_one_domain(learner: object) -> bool:
    """Whether an estimator, or its class, compares rows with the same columns, with or without an embedding."""
    return issubclass(learner if isinstance(learner, type) else type(learner), OneDomainLearner)


def check_parameters(estimator: MetricLearner) -> None:
    """Raise the ValueError that `fit` would raise for these parameters."""
    estimator._check_parameters()


def embed_for_distances(metric: EmbeddingLearner, X: Matrix) -> np.ndarray:
    """`transform`, centred where that is more accurate."""
    return metric._embed_for_distances(X)


def scores_across_domains(metric: MetricLearner, queries: Matrix, gallery: Matrix) -> np.ndarray:
    """`pairwise_scores`, whatever names the columns had."""
    return metric._scores(queries, gallery)
