"""Layers as an ONNX model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlcore.estimators.adapter.network import Network
from mlcore.export.layers import Affine, Layer

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 17, 8  # old enough for the runtimes of 2022
_INPUT = "X"


def onnx_bytes(outputs: Mapping[str, Sequence[Layer]], n_features: int) -> bytes:
    """A model with one input, and an output for each list of layers."""
    graph = _Graph()
    for name, layers in outputs.items():
        points, width = _INPUT, n_features
        for layer in layers:
            if isinstance(layer, Affine):
                points = graph.node("MatMul", graph.node("Sub", points, layer.mean), layer.matrix)
                width = layer.matrix.shape[1]
            elif isinstance(layer, Network):
                points, width = _network(graph, points, layer), layer.linear.shape[1]
            else:
                points = _unit_rows(graph, points)
        graph.add_output(name, points, width)
    return graph.serialised(n_features)


class _Graph:
    """Nodes in the making. A value is known by its name."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise ImportError('Exporting needs the onnx extra: pip install ".[onnx]".') from None
        self._onnx = onnx
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def node(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{operator.lower()}{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def add_output(self, name: str, value: str, width: int) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._rows(name, width))

    def serialised(self, n_features: int) -> bytes:
        helper = self._onnx.helper
        graph = helper.make_graph(
            self._nodes, "metric", [self._rows(_INPUT, n_features)], self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, producer_name="mlcore", opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _rows(self, name: str, width: int) -> "onnx.ValueInfoProto":
        return self._onnx.helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, ["n_items", width])

    def _constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(values.astype(np.float32), name))
        return name


def _unit_rows(graph: _Graph, points: str) -> str:
    """ONNX's own LpNormalization does not say what becomes of a row of zeros."""
    lengths = graph.node("ReduceL2", points, axes=[1])
    return graph.node("Div", points, graph.node("Max", lengths, np.array(1e-30)))


def _network(graph: _Graph, inputs: str, network: Network) -> str:
    unscaled = graph.node("MatMul", inputs, network.linear)
    if network.bias.size:
        activations = graph.node("Relu", graph.node("Gemm", inputs, network.hidden, network.bias))
        unscaled = graph.node("Add", unscaled, graph.node("MatMul", activations, network.output))
    return _unit_rows(graph, unscaled)
