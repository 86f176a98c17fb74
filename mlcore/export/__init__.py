"""A fitted metric as an ONNX graph, for runtimes that have no Python."""

import os
from pathlib import Path

from mlcore.estimators.base import EmbeddingLearner
from mlcore.export.graph import onnx_bytes
from mlcore.export.layers import outputs_of


def to_onnx(metric: EmbeddingLearner, path: str | os.PathLike[str]) -> None:
    """Write `metric.transform` as an ONNX file. It needs the `onnx` extra.

    The input `X` and the output `embedding` are float32, with a row for each item. An `EmbeddingAdapter` with
    `side="query"` has a second output, `query_embedding`, which is `transform_queries`.

    Parameters
    ----------
    metric : estimator
        A fitted linear method, or an `EmbeddingAdapter`.
    path : str or path
        The file to write.
    """
    outputs = outputs_of(metric)
    Path(path).write_bytes(onnx_bytes(outputs, metric.n_features_in_))
