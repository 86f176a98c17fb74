"""A model's space for other runtimes: as ONNX, and for a sentence encoder as a sentence-transformers folder."""

import copy
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.features import Recipe
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import ColumnRange, Projection, Scaling, Transformer, UnitLength
from pipelines.encoders.images.tuned import WithTuned
from pipelines.encoders.tables.encoding import Encoding
from pipelines.encoders.text.sentences import EncodedPart, SentenceEncoder, is_encoded
from pipelines.encoders.text.weighting import TermWeighting
from pipelines.model.space import Space

if TYPE_CHECKING:
    import torch

ONNX_FILE = "metric.onnx"


def export_space(space: Space, recipe: Recipe, n_features: int, folder: Path, encoder: Encoder | None = None) -> None:
    """The folder appears whole or not at all."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new or an empty folder.")
    has_encoder = is_encoded(recipe)
    width = space.step(EncodedPart).width if has_encoder else n_features
    if isinstance(encoder, WithTuned):  # the exported network gives these columns alone
        columns = space.step(ColumnRange)
        space, width = replace(space, steps=space.steps[1:]), columns.stop - columns.start
    outputs = _outputs(space, width)
    try:
        onnx = toolkit.onnx_bytes(outputs, width)
    except ImportError as error:
        raise InputError(str(error)) from None
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch) / "export"
        draft.mkdir()
        (draft / ONNX_FILE).write_bytes(onnx)
        if has_encoder:
            _save_encoder(recipe, outputs, draft)
        if isinstance(encoder, WithTuned):
            encoder.network.save(draft)
        draft.replace(folder)


def _outputs(space: Space, width: int) -> dict[str, list["toolkit.Layer"]]:
    before = [_layer_of(step, width) for step in space.steps]
    after = [toolkit.UnitRows()] if space.cosine else []
    if space.metric is None:
        return {toolkit.EMBEDDING: [*before, *after]}
    try:
        outputs = toolkit.outputs_of(space.metric, centred=True)
    except ValueError as error:
        raise InputError(f"{error} Choose one with --method.") from None
    return {name: [*before, *layers, *after] for name, layers in outputs.items()}


def _layer_of(step: Transformer, n_features: int) -> "toolkit.Layer":
    if isinstance(step, UnitLength | EncodedPart) or (isinstance(step, TermWeighting) and step.terms is None):
        return toolkit.UnitRows()
    if isinstance(step, Projection):
        return toolkit.Affine(step.mean, step.matrix)
    if isinstance(step, Scaling):
        return toolkit.Affine.scaling(np.zeros(len(step.weights)), step.weights)
    if isinstance(step, Encoding) and (step.levels < 0).all():
        return toolkit.Affine(np.zeros(n_features), np.eye(n_features)[:, step.sources])
    raise InputError(
        "This model's preprocessing has no ONNX form: only embeddings, features of images and sound, and tables of "
        "numbers are exported. `embed` gives its vectors in Python."
    )


def _save_encoder(recipe: Recipe, outputs: Mapping[str, Sequence["toolkit.Layer"]], folder: Path) -> None:
    """Where queries have their own map, `encode_document` passes it by, and `encode` takes its text for a query."""
    from sentence_transformers.sentence_transformer.modules import Router

    encoder = copy.deepcopy(SentenceEncoder(recipe).network).cpu()
    modules = {name: [one for layer in layers for one in _modules_of(layer)] for name, layers in outputs.items()}
    added = modules[toolkit.EMBEDDING]
    if toolkit.QUERY_EMBEDDING in modules:
        added = [Router.for_query_document(modules[toolkit.QUERY_EMBEDDING], added, default_route="query")]
    for module in added:
        encoder.add_module(str(len(encoder)), module)
    encoder.save(str(folder), create_model_card=False)


def _modules_of(layer: "toolkit.Layer") -> Iterator["torch.nn.Module"]:
    """Use only the library's own modules, so that the folder loads without this package."""
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense, Normalize

    def dense(matrix: np.ndarray, bias: np.ndarray, activation: torch.nn.Module | None = None) -> Dense:
        weight, offset = (torch.tensor(np.ascontiguousarray(one), dtype=torch.float32) for one in (matrix.T, bias))
        return Dense(len(matrix), len(bias), activation_function=activation, init_weight=weight, init_bias=offset)

    if isinstance(layer, toolkit.Affine):
        yield dense(layer.matrix, -layer.mean @ layer.matrix)
        return
    if isinstance(layer, toolkit.Network):
        matrix, identity = layer.linear, np.eye(len(layer.linear))
        if layer.bias.size:  # the residual passes through the hidden layer too, as z = relu(z) − relu(−z)
            bias = np.append(layer.bias, np.zeros(2 * len(identity)))
            yield dense(np.hstack([layer.hidden, identity, -identity]), bias, torch.nn.ReLU())
            matrix = np.vstack([layer.output, layer.linear, -layer.linear])
        yield dense(matrix, np.zeros(matrix.shape[1]))
    yield Normalize()
