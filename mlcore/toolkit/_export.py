"""Metrics as layers, to which a pipeline adds those of its preprocessing."""

from mlcore.estimators.adapter.network import Network
from mlcore.export.graph import onnx_bytes
from mlcore.export.layers import EMBEDDING, QUERY_EMBEDDING, Affine, Layer, UnitRows, outputs_of

__all__ = ["EMBEDDING", "QUERY_EMBEDDING", "Affine", "Layer", "Network", "UnitRows", "onnx_bytes", "outputs_of"]
