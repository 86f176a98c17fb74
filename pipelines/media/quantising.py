"""Rounding the matrix products of a transformer's ONNX graph to 8 bits."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_node, make_opsetid

_LARGEST_WEIGHT = 126
_EXACT_SHARE = 1 / 6  # the first layers' errors grow through all the others
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators


def quantised(exported: bytes) -> bytes:
    model = onnx.load_from_string(exported)
    constants = {constant.name: constant for constant in model.graph.initializer}
    products = [node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in constants]
    chosen = products[int(_EXACT_SHARE * len(products)) :]
    nodes = []
    for node in model.graph.node:
        if node.name not in chosen:
            nodes.append(node)
            continue
        weights, steps = round_weights(numpy_helper.to_array(constants[node.input[1]]))
        names = [f"{node.name} weights", f"{node.name} steps"]
        model.graph.initializer.extend(map(numpy_helper.from_array, (weights, steps), names))
        follows_activation = weights.shape[0] > weights.shape[1]
        product = _product_by_token if follows_activation else _product
        nodes += product(node.input[0], names, node.output[0])
    used = {name for node in nodes for name in node.input}
    kept = [constant for constant in model.graph.initializer if constant.name in used]
    graph = onnx.helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, kept)
    model.graph.CopyFrom(graph)
    model.opset_import.append(make_opsetid(_RUNTIME, 1))
    return model.SerializeToString()


def round_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whole numbers, and the step of each column.

    Processors without VNNI add two neighbouring products in 16 bits, so the sum of each two weights must fit too.
    """
    pair_sums = np.add.reduceat(weights, np.arange(0, len(weights), 2))
    steps = np.abs(np.vstack([weights, pair_sums])).max(axis=0).clip(1e-12) / _LARGEST_WEIGHT
    return np.rint(weights / steps).astype(np.int8), steps


def _product(source: str, weights_and_steps: list[str], result: str) -> list[onnx.NodeProto]:
    """The input is rounded too, with one step for all its tokens."""
    return [make_node("DynamicQuantizeMatMul", [source, *weights_and_steps], [result], domain=_RUNTIME)]


def _product_by_token(source: str, weights_and_steps: list[str], result: str) -> list[onnx.NodeProto]:
    """Each token is scaled first, so that a huge one does not blur the others."""
    axis, least, peaks, sizes, scaled, small = (f"{result} {step}" for step in range(6))
    return [
        make_node("Constant", [], [axis], value_ints=[-1]),
        make_node("Constant", [], [least], value_float=0.2),  # a GELU never falls below -0.17
        make_node("ReduceMax", [source, axis], [peaks]),
        make_node("Max", [peaks, least], [sizes]),
        make_node("Div", [source, sizes], [scaled]),
        *_product(scaled, weights_and_steps, small),
        make_node("Mul", [small, sizes], [result]),
    ]
