"""The loader of format 1, in which each application had a gallery of its own.

Its files hold a `predictor`, made of named parts, and `about`, JSON data. Photo tagging's hold plain arrays.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from mlcore import toolkit
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.features import Matrix
from pipelines.datasets.schema import Columns, Schema
from pipelines.encoders.genes.selection import GeneSelection, Normalisation
from pipelines.encoders.heads import Projection, Scaling, Transformer, UnitLength
from pipelines.encoders.tables.encoding import Encoding
from pipelines.encoders.text.weighting import TermWeighting
from pipelines.encoders.traces import EventWeighting
from pipelines.io.records import Record
from pipelines.model.folder import Manifest
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictor import Predictor
from pipelines.model.space import Space
from pipelines.model.version2 import with_clusters_for_points

# The steps of preprocessing, by their stored names. All other parts are read as bare namespaces.
_STEPS: dict[str, Callable[..., Transformer]] = {
    "Encoding": lambda sources, levels, fills: Encoding(sources, levels, fills),
    "Footing": lambda encoding, roots, mean, weights: _stored(
        "DomainScaling", encoding=encoding, roots=roots, mean=mean, weights=weights
    ),
    "Levelling": lambda fills, offset, per_sample: Normalisation(fills, offset, per_sample),
    "Reduction": lambda mean, projection: Projection(mean, projection),
    "Selection": lambda genes, means, spreads: GeneSelection(genes, means, spreads),
    "Weighting": lambda terms, idf, directions: TermWeighting(terms, idf, directions),
}


def read_version1(
    manifest: Manifest, record: Record, metric: toolkit.MetricLearner | None
) -> tuple[Predictor, Schema, list[str]]:
    """Return the predictor, the schema and the vocabulary."""
    if manifest["application"] == "photo_tagging":
        return _tagger(record, manifest["method"], metric), Schema(), []
    about = record.data["about"]
    stored = toolkit.decode(record.data["predictor"], record.arrays, {}, _build_part)
    schema = Schema(
        label_columns=[about["label"]] if "label" in about else about.get("labels", []),
        id_column=about.get("id_column", ""),
        text_column=about.get("text_column", ""),
        features=Columns(**about.get("columns", {})),
        judged=manifest["application"] in ("ranking", "text_retrieval") and not about["classes"],
    )
    return _Converter(stored, about, metric).predictor(manifest["application"]), schema, about["names"]


def _stored(name: str, **values: object) -> Any:
    """Make a part by its stored name, which stays the same wherever its class lives."""
    return toolkit.build_part(name, values)


def _build_part(name: str, values: dict[str, Any]) -> object:
    return _STEPS[name](**values) if name in _STEPS else SimpleNamespace(**values)


def _gallery(ids: list[str], classes: list[str], labels: Matrix, points: np.ndarray) -> Gallery:
    names = text_array(ids)
    return Gallery(classes=classes, ids=names, digests=names, rows=np.full(len(ids), -1), labels=labels, points=points)


def _tagger(record: Record, method: str, metric: toolkit.MetricLearner | None) -> Predictor:
    data, arrays = record
    space = Space([Projection(arrays["mean"], arrays["projection"])], metric, cosine=method == "Cosine")
    points = arrays["points"]
    if metric is not None:  # its points came from `transform`, which does not centre them
        origin = np.zeros((1, arrays["projection"].shape[1]))
        points = (points + space.project(origin) - metric.transform(origin)).astype(np.float32)
    labels = tag_matrix(data["photo_tags"], data["tags"])
    return _stored("Tagger", space=space, gallery=_gallery(data["photo_keys"], data["tags"], labels, points))


class _Converter:
    def __init__(self, stored: SimpleNamespace, about: dict[str, Any], metric: toolkit.MetricLearner | None) -> None:
        self.stored, self.about, self.metric = stored, about, metric

    def predictor(self, application: str) -> Predictor:
        converters: dict[str, Callable[[], Predictor]] = {
            "activity_recognition": self._recogniser,
            "clustering": self._clusterer,
            "domain_adaptation": self._two_domain_classifier,
            "face_verification": self._verifier,
            "image_retrieval": lambda: _stored(
                "Searcher", space=self._space(self.stored.reduction), gallery=self._gallery()
            ),
            "kernel_regression": self._regressor,
            "microarray_classification": self._sample_classifier,
            "music_similarity": self._recommender,
            "pose_estimation": self._regressor,
            "program_debugging": self._bug_matcher,
            "ranking": lambda: _stored("Searcher", space=self._space(self.stored.encoding), gallery=self._gallery()),
            "text_retrieval": self._document_searcher,
        }
        return converters[application]()

    def _space(self, *steps: Transformer) -> Space:
        weights = self.stored.space.weights
        scaling = [] if weights is None else [Scaling(weights)]
        return Space([*steps, *scaling], self.metric, self.stored.space.cosine)

    def _gallery(self) -> Gallery:
        return self._gallery_of(self.stored.codes, self.stored.points)

    def _gallery_of(self, codes: np.ndarray, points: np.ndarray | None) -> Gallery:
        points = np.empty((len(codes), 0)) if points is None else points
        return _gallery(self.about["ids"], self.about["classes"], codes, points)

    def _recogniser(self) -> Predictor:
        return _stored(
            "Recogniser",
            space=self._space(self.stored.reduction),
            gallery=self._gallery(),
            n_voters=self.stored.n_voters,
            calibration=self.about["unknown_calibration"],
        )

    def _recommender(self) -> Predictor:
        tracks, digests, paths = map(text_array, zip(*self.about["tracks"], strict=True))
        gallery = replace(self._gallery(), extras={"tracks": tracks}, digests=digests, paths=paths)
        return _stored(
            "Recommender", space=self._space(self.stored.reduction), gallery=gallery, n_voters=self.stored.n_voters
        )

    def _sample_classifier(self) -> Predictor:
        space = self._space(self.stored.levelling, self.stored.selection)
        return _stored("Classifier", space=space, gallery=self._gallery(), n_voters=self.stored.n_voters)

    def _bug_matcher(self) -> Predictor:
        stored, entries = self.stored, self._gallery_of(self.stored.codes, None)
        matcher = _stored(
            "BugMatcher",
            space=self._space(EventWeighting(stored.idf, stored.common)),
            gallery=entries,
            n_voters=stored.n_voters,
            calibration=self.about["new_bug_calibration"],
            gain=stored.gain,
            typical_distance=stored.typical,
        )
        return matcher.over(entries, stored.events)

    def _clusterer(self) -> Predictor:
        return _stored(
            "Clusterer",
            space=self._space(self.stored.encoding),
            gallery=with_clusters_for_points(self._gallery()),
            centres=self.stored.centres,
        )

    def _document_searcher(self) -> Predictor:
        stored = self.stored
        by_words = {"BM25": "bm25", "TF-IDF cosine": "tf-idf"}
        return _stored(
            "DocumentSearcher",
            space=self._space() if stored.weighting is None else self._space(stored.weighting),
            gallery=replace(self._gallery(), counts=stored.counts),
            similarity=by_words.get(stored.method, "points"),
            lexical_weight=stored.lexical_weight,
        )

    def _regressor(self) -> Predictor:
        stored = self.stored
        gallery = _gallery(self.about["ids"], self.about["labels"], stored.targets, stored.points)
        return _stored(
            "Regressor",
            space=self._space(stored.encoding),
            gallery=replace(gallery, errors=stored.errors),
            bandwidth=stored.bandwidth,
            stretch=stored.stretch,
        )

    def _two_domain_classifier(self) -> Predictor:
        stored = self.stored
        unnamed = [""] * len(stored.source_codes)
        return _stored(
            "TwoDomainClassifier",
            space=self._space(stored.footing),
            gallery=self._gallery_of(stored.target_codes, stored.target),
            source=_gallery(unnamed, self.about["classes"], stored.source_codes, stored.source),
        )

    def _verifier(self) -> Predictor:
        stored = self.stored
        return _stored(
            "Verifier",
            space=self._space(stored.reduction, UnitLength()) if stored.space.cosine else self._space(stored.reduction),
            gallery=self._gallery(),
            trained=stored.trained,
            threshold=stored.bar,
            spread=stored.spread,
            slope=stored.slope,
            intercept=stored.intercept,
        )
