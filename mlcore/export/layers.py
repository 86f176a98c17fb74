"""A fitted metric as a list of plain layers, which other runtimes can be given."""

import copy
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mlcore._limits import require_room
from mlcore.estimators.adapter.embedding_adapter import EmbeddingAdapter
from mlcore.estimators.adapter.network import Network
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.pairs.kernel_itml import KernelITML

EMBEDDING, QUERY_EMBEDDING = "embedding", "query_embedding"


@dataclass(frozen=True, eq=False)
class Affine:
    """(x − mean)·matrix"""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def scaling(cls, mean: np.ndarray, weights: np.ndarray) -> "Affine":
        """`weights` may be one for each column."""
        return cls(mean, np.diag(weights) if weights.ndim == 1 else weights)


class UnitRows:
    """Scales each row to unit length. A row of zeros stays as it is."""


Layer: TypeAlias = Affine | UnitRows | Network


def outputs_of(metric: object, *, centred: bool = False) -> dict[str, list[Layer]]:
    """The layers of `transform`, and of any other `transform_queries`. `centred` shifts a linear map's output."""
    is_linear = isinstance(metric, LinearLearner) or (isinstance(metric, KernelITML) and metric.kernel == "linear")
    if not (isinstance(metric, EmbeddingAdapter) or (is_linear and hasattr(metric, "transform"))):
        raise ValueError(f"Only a linear method with `transform`, or an EmbeddingAdapter, is exported; got {metric!r}.")
    check_is_fitted(metric)
    if isinstance(metric, EmbeddingAdapter):
        adapted: list[Layer] = [Affine.scaling(metric.mean_, metric.scaling_), UnitRows(), Network(*metric.weights_)]
        return {EMBEDDING: adapted} if metric.side == "both" else {EMBEDDING: [UnitRows()], QUERY_EMBEDDING: adapted}
    assert isinstance(metric, LinearLearner | KernelITML)
    if isinstance(metric, KernelITML):
        affine = _probed(metric)
    else:
        affine = Affine(
            metric.mean_ if centred or metric.normalize else np.zeros_like(metric.mean_), metric.components_.T
        )
    return {EMBEDDING: [affine, UnitRows()] if metric.normalize else [affine]}


def _probed(metric: KernelITML) -> Affine:
    """Its map is a product of several, so read it off the images of the origin and the unit vectors."""
    n_features = metric.n_features_in_
    require_room(n_features, n_features, "A probe of the map", "Export a metric of fewer columns")
    unnormalised = copy.copy(metric).set_params(normalize=False)
    origin = unnormalised._embed(np.zeros((1, n_features)))[0]
    matrix = unnormalised._embed(np.eye(n_features)) - origin
    return Affine(np.linalg.lstsq(matrix.T, -origin)[0], matrix)
