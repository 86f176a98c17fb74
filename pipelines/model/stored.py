"""What a model's folder holds, and how that becomes its files."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.datasets.features import Recipe
from pipelines.datasets.schema import Schema
from pipelines.io.records import pack, read_record
from pipelines.model.calibration import ChanceCurve
from pipelines.model.folder import Manifest, model_files
from pipelines.model.gallery import Gallery
from pipelines.model.library import with_relative_paths
from pipelines.model.predictor import Predictor
from pipelines.model.version1 import read_version1
from pipelines.model.version2 import build_version2_part


@dataclass(frozen=True)
class Description:
    """What model.json says."""

    application: str
    method: str
    features: Recipe
    n_features: int
    n_added: int | None = 0  # items, since its run. None where that is not known
    tuned_weights: bytes = b""  # a part of its own, if the features have a tuned network


@toolkit.storable("Contents")
@dataclass(frozen=True)
class Contents:
    predictor: Predictor
    schema: Schema
    vocabulary: list[str]  # the words or events that the features count, if they are counts
    chances: ChanceCurve | None = None  # of the labels that the predictor suggests
    seen: np.ndarray | None = None  # the fingerprints of the items that were trained on or added
    others: Gallery | None = None  # items that a search finds, but that take no part in the predictor's answers


def to_files(description: Description, contents: Contents, library: Path | None = None) -> dict[str, bytes]:
    """The metric is a file of its own, which `mlcore.load` reads. The gallery's paths count from `library`."""
    manifest = dict(vars(description))
    tuned_weights = manifest.pop("tuned_weights")
    if library and contents.predictor.gallery.paths is not None:
        contents = replace(contents, predictor=with_relative_paths(contents.predictor, library))
        manifest["library"] = "."
    metric = contents.predictor.space.metric
    arrays: dict[str, np.ndarray] = {}
    structure = toolkit.encode(with_metric(contents, None), arrays)
    parts = {"gallery": pack(structure, arrays)}
    if tuned_weights:
        parts["network"] = tuned_weights
    if metric is not None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "metric")
            mlcore.save(metric, path)
            parts["metric"] = path.read_bytes()
    return model_files(manifest, parts)


def from_files(manifest: Manifest, parts: dict[str, Path]) -> tuple[Description, Contents]:
    """Read any version of the format. The application's module, which names the predictor, must be imported."""
    description = Description(
        manifest["application"],
        manifest["method"],
        manifest["features"],
        manifest["n_features"],
        manifest.get("n_added"),
        parts["network"].read_bytes() if "network" in parts else b"",
    )
    metric = mlcore.load(parts["metric"]) if "metric" in parts else None
    record = read_record(parts["gallery"])
    if manifest["format_version"] == 1:
        return description, Contents(*read_version1(manifest, record, metric))
    build = build_version2_part if manifest["format_version"] == 2 else toolkit.build_part
    return description, with_metric(toolkit.decode(record.data, record.arrays, {}, build), metric)


def with_metric(contents: Contents, metric: "toolkit.MetricLearner | None") -> Contents:
    predictor = contents.predictor
    return replace(contents, predictor=replace(predictor, space=replace(predictor.space, metric=metric)))
