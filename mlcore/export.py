"""A fitted metric as an ONNX graph, for runtimes that have no Python."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mlcore.estimators.adapter.embedding_adapter import EmbeddingAdapter
from mlcore.estimators.base import LinearLearner

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 17, 8  # old enough for the runtimes of 2022
_INPUT = "X"


def to_onnx(metric: LinearLearner | EmbeddingAdapter, path: str | os.PathLike[str]) -> None:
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
    if not (isinstance(metric, LinearLearner | EmbeddingAdapter) and hasattr(metric, "transform")):
        raise ValueError(f"to_onnx takes a linear method that has `transform`, or an EmbeddingAdapter; got {metric!r}.")
    check_is_fitted(metric)
    graph = _Graph()
    if isinstance(metric, LinearLearner):
        outputs = {"embedding": _linear(graph, metric)}
    elif metric.side == "query":
        outputs = {"embedding": graph.unit_rows(_INPUT), "query_embedding": _adapted(graph, metric)}
    else:
        outputs = {"embedding": _adapted(graph, metric)}
    model = graph.model(type(metric).__name__, metric.n_features_in_, outputs, metric._n_features_out)
    Path(path).write_bytes(model.SerializeToString())


class _Graph:
    """Nodes in the making. A value is known by its name."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise ImportError('to_onnx needs the onnx extra: pip install ".[onnx]".') from None
        self._onnx = onnx
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *operands: str | np.ndarray, result: str = "") -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = result or f"{operator.lower()}{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [result]))
        return result

    def unit_rows(self, points: str) -> str:
        """A row of zeros stays as it is, which ONNX's own LpNormalization does not promise."""
        lengths = f"lengths{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node("ReduceL2", [points], [lengths], axes=[1]))
        return self.apply("Div", points, self.apply("Max", lengths, np.array(1e-30)))

    def model(self, name: str, n_features: int, outputs: dict[str, str], width: int) -> "onnx.ModelProto":
        helper, float32 = self._onnx.helper, self._onnx.TensorProto.FLOAT
        for output, value in outputs.items():
            self.apply("Identity", value, result=output)
        graph = helper.make_graph(
            self._nodes,
            name,
            [helper.make_tensor_value_info(_INPUT, float32, ["n_items", n_features])],
            [helper.make_tensor_value_info(output, float32, ["n_items", width]) for output in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, producer_name="mlcore", opset_imports=opsets, ir_version=_IR_VERSION)

    def _constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(values.astype(np.float32), name))
        return name


def _linear(graph: _Graph, metric: LinearLearner) -> str:
    if not metric.normalize:
        return graph.apply("MatMul", _INPUT, metric.components_.T)
    return graph.unit_rows(graph.apply("MatMul", graph.apply("Sub", _INPUT, metric.mean_), metric.components_.T))


def _adapted(graph: _Graph, adapter: EmbeddingAdapter) -> str:
    centred = graph.apply("Sub", _INPUT, adapter.mean_)
    inputs = graph.unit_rows(graph.apply("Mul" if adapter.scaling_.ndim == 1 else "MatMul", centred, adapter.scaling_))
    linear, hidden, bias, output = adapter.weights_
    unscaled = graph.apply("MatMul", inputs, linear)
    if bias.size:
        activations = graph.apply("Relu", graph.apply("Gemm", inputs, hidden, bias))
        unscaled = graph.apply("Add", unscaled, graph.apply("MatMul", activations, output))
    return graph.unit_rows(unscaled)
