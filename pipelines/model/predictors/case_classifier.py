"""Classes with calibrated probabilities, and the past cases behind them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.model.answers import Answer
from pipelines.model.calibration import ClassCalibration, log_shares
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.column_probe import ColumnProbe
from pipelines.model.predictors.predictor import Predictor, best_first
from pipelines.model.predictors.remoteness import FAR_NOTE, reach_of

N_CASES = 3
_WIDTHS = np.geomspace(0.01, 3, 16)  # times the typical distance to the tenth neighbour
_ENTRIES_TO_CHOOSE_A_WIDTH = 600


@toolkit.storable("CaseClassifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class CaseClassifier(Predictor):
    """Every entry votes, with the weight exp(−distance / width). The score is the class's probability."""

    default_top_k = 3
    columns = ("decision", "similar_cases", "similar_in")
    answers_with_labels = True
    scores_are_probabilities = True

    width: float
    calibration: ClassCalibration = field(default_factory=ClassCalibration.none)
    probe: ColumnProbe | None = None  # None for the user's embeddings, whose columns have no meaning

    def shares(self, vectors: Matrix) -> np.ndarray:
        """(queries, classes), with NaN for a class that the gallery lacks."""
        points, gallery = self.space.embed(vectors), self.gallery

        def count(block: slice) -> np.ndarray:
            return _vote(toolkit.pairwise_euclidean(points[block], gallery.points), self.width, gallery)

        return np.vstack(toolkit.map_blocks(count, len(points), max(2**20 // len(gallery), 8)))

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return self.calibration.apply(self.shares(vectors))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class that is likeliest for its size, which is the choice with the best balanced accuracy."""
        sizes = np.bincount(self.gallery.labels, minlength=probabilities.shape[1])
        return np.nanargmax(probabilities / np.maximum(sizes, 1), axis=1)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        rows_at_once = min(2**21 // len(self.gallery), 2**15 // features.vectors.shape[1], 256)
        for block in toolkit.row_blocks(len(features.rows), max(rows_at_once, 1)):
            yield from self._answers(features.vectors[block], top_k)

    def _answers(self, rows: np.ndarray, top_k: int) -> Iterator[list[Answer]]:
        gallery, points = self.gallery, self.space.embed(rows)
        distances = toolkit.pairwise_euclidean(points, gallery.points)
        probabilities = self.calibration.apply(_vote(distances, self.width, gallery))
        altered = self.probe.altered_points(rows, self.space) if self.probe else np.empty((len(rows), 0))
        for index, decided in enumerate(self.decide(probabilities)):
            note = FAR_NOTE if distances[index].min() > self._reach else ""
            answers = []
            for code in best_first(probabilities[index], top_k):
                members = self._members[code]
                cases = members[best_first(-distances[index, members], N_CASES)]
                alike = ""
                if self.probe:
                    alike = self.probe.explain(rows[index], points[index], altered[index], gallery.points[cases])
                extras = (gallery.classes[decided], "; ".join(gallery.ids[cases]), alike)
                answers.append(Answer(gallery.classes[code], probabilities[index, code], extras, note))
            yield answers

    @cached_property
    def _members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.gallery.labels == code) for code in range(len(self.gallery.classes))]

    @cached_property
    def _reach(self) -> float:
        return reach_of(self.gallery.points)


def best_width(gallery: Gallery) -> float:
    """The one under which entries, each left out, find their own classes likeliest."""
    count = min(_ENTRIES_TO_CHOOSE_A_WIDTH, max(2**24 // len(gallery), 100))
    entries = np.arange(0, len(gallery), math.ceil(len(gallery) / count))
    distances = toolkit.pairwise_euclidean(gallery.points[entries], gallery.points)
    tenth, _ = mlcore.search.nearest_neighbors(gallery.points, gallery.points[entries], k=min(11, len(gallery)))
    unit = float(np.median(tenth[:, -1]) or distances.mean() or 1)
    distances[np.arange(len(entries)), entries] = np.inf
    own = np.arange(len(entries)), gallery.labels[entries]
    likelihoods = [log_shares(_vote(distances, unit * width, gallery))[own].sum() for width in _WIDTHS]
    return unit * float(_WIDTHS[np.argmax(likelihoods)])


def _vote(distances: np.ndarray, width: float, gallery: Gallery) -> np.ndarray:
    exponents = (distances.min(axis=1, keepdims=True) - distances) / width
    weights = np.exp(np.maximum(exponents, -80))  # smaller numbers are slow to compute with
    n_entries, n_classes = len(gallery), len(gallery.classes)
    by_class = scipy.sparse.csr_array(
        (np.ones(n_entries), (gallery.labels, np.arange(n_entries))), (n_classes, n_entries)
    )
    shares = (by_class @ weights.T).T / weights.sum(axis=1, keepdims=True)
    return np.where(by_class.sum(axis=1) > 0, shares, np.nan)
