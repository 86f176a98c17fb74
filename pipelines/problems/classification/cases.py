"""Classes with calibrated probabilities, and the past cases behind them."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.tables.encoding import Encoding
from pipelines.model.answers import Answer
from pipelines.model.calibration import ClassCalibration, log_shares
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import best_first
from pipelines.model.remoteness import FAR_NOTE, reach_of
from pipelines.problems.classification.classifiers import Classifier
from pipelines.problems.classification.column_probe import ColumnProbe
from pipelines.problems.fitting import Fitted, fit_space, without_copies
from pipelines.problems.supervision import ClassLabels
from pipelines.training.candidates import Candidate, Estimator

N_CASES = 3
MOST_COLUMNS_PROBED = 40
_WIDTHS = np.geomspace(0.01, 3, 16)  # times the typical distance to the tenth neighbour
_ENTRIES_TO_CHOOSE_A_WIDTH = 600


@toolkit.storable("CaseClassifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class CaseClassifier(Classifier):
    """Every entry votes, with the weight exp(−distance / width). The score is the class's probability."""

    default_top_k = 3
    columns = ("decision", "similar_cases", "similar_in")
    leaves_items_out = True
    scores_are_probabilities = True

    width: float
    calibration: ClassCalibration = field(default_factory=ClassCalibration.none)
    probe: ColumnProbe | None = None  # None for the user's embeddings, whose columns have no meaning

    def uncalibrated_scores(self, vectors: Matrix) -> np.ndarray:
        """Return (queries, classes), with NaN for a class that the gallery lacks."""
        points, gallery = self.space.embed(vectors), self.gallery

        def count(block: slice) -> np.ndarray:
            return _vote(toolkit.pairwise_euclidean(points[block], gallery.points), self.width, gallery)

        return np.vstack(toolkit.map_blocks(count, len(points), max(2**20 // len(gallery), 8)))

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return self.calibration.apply(self.uncalibrated_scores(vectors))

    def calibrated(self, scores: np.ndarray, truth: np.ndarray) -> Self:
        return replace(self, calibration=ClassCalibration.fit(scores, truth))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Choose the class that is likeliest for its size, which gives the best balanced accuracy."""
        sizes = np.bincount(self.gallery.labels, minlength=probabilities.shape[1])
        return np.nanargmax(probabilities / np.maximum(sizes, 1), axis=1)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        if not len(self.gallery):
            yield from ([] for _ in features.rows)
            return
        rows_at_once = min(2**21 // len(self.gallery), 2**15 // features.blocks[0], 256)
        for block in toolkit.row_blocks(len(features.rows), max(rows_at_once, 1)):
            yield from self._answers(features.vectors[block], top_k)

    def _answers(self, vectors: Matrix, top_k: int) -> Iterator[list[Answer]]:
        rows, sources, space = self.space.by_column(vectors)
        gallery, points = self.gallery, space.embed(rows)
        distances = toolkit.pairwise_euclidean(points, gallery.points)
        probabilities = self.calibration.apply(_vote(distances, self.width, gallery))
        altered = self.probe.altered_points(rows, space) if self.probe else np.empty((len(rows), 0))
        for index, decided in enumerate(self.decide(probabilities)):
            notes = [FAR_NOTE] if distances[index].min() > self._reach else []
            if decided != np.nanargmax(probabilities[index]):
                notes.append(self._why_decided(decided, probabilities[index, decided]))
            note = "; ".join(notes)
            answers = []
            for code in best_first(probabilities[index], top_k):
                members = self._members[code]
                cases = members[best_first(-distances[index, members], N_CASES)]
                alike = ""
                if self.probe:
                    alike = self.probe.explain(
                        rows[index], points[index], altered[index], gallery.points[cases], sources
                    )
                extras = (gallery.classes[decided], "; ".join(gallery.ids[cases]), alike)
                answers.append(Answer(gallery.classes[code], probabilities[index, code], extras, note))
            yield answers

    def _why_decided(self, code: int, chance: float) -> str:
        name, usual = self.gallery.classes[code], len(self._members[code]) / len(self.gallery)
        return f"the decision is {name}, whose chance of {chance:.0%} is high beside its usual {usual:.0%}"

    @cached_property
    def _members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.gallery.labels == code) for code in range(len(self.gallery.classes))]

    @cached_property
    def _reach(self) -> float:
        return reach_of(self.gallery.points)


def fit_cases(candidate: Candidate, train: Subset, encoder: Encoder) -> CaseClassifier:
    train = train.shared(without_copies)
    fitted = fit_space(candidate, train, encoder, ClassLabels.of)
    space, gallery = fitted.space, Gallery.of(train, fitted.points())
    if candidate.unlearned and candidate.unlearned.estimator:
        estimator = candidate.unlearned.estimator(len(train), train.examples.seed).fit(fitted.X, train.codes)
        return _Reference(space=space, gallery=gallery, estimator=estimator)
    # ModernNCA has set its scale on held-out rows. Its training rows would ask for too sharp a vote.
    width = 1.0 if isinstance(space.metric, mlcore.ModernNCA) and not space.cosine else best_width(gallery)
    return CaseClassifier(space=space, gallery=gallery, width=width, probe=_probe(fitted, train))


def best_width(gallery: Gallery) -> float:
    """Return the width under which entries, each left out in turn, find their own classes likeliest."""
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


def _probe(fitted: Fitted, train: Subset) -> ColumnProbe | None:
    """Prepare to try out the columns. In a wide table, choose those that differ most between the classes."""
    from sklearn.feature_selection import f_classif

    features = train.examples.dataset.schema.features
    if not features.names:
        return None
    with warnings.catch_warnings(action="ignore"):  # of constant columns
        differences = np.nan_to_num(f_classif(fitted.X, train.codes)[0])
    values = fitted.space.by_column(train.vectors)[0]
    by_column = np.zeros(values.shape[1])
    np.maximum.at(by_column, fitted.space.step(Encoding).sources, differences)
    columns = np.sort(np.argsort(-by_column, kind="stable")[:MOST_COLUMNS_PROBED])
    return ColumnProbe.fit(features, columns, values)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Reference(CaseClassifier):
    """An estimator answers in place of the neighbours. It is never saved."""

    estimator: Estimator
    width: float = np.nan

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if np.ptp(np.nan_to_num(probabilities), axis=0).any():
            return super().decide(probabilities)
        return np.nanargmax(probabilities, axis=1)  # the majority's, under which all classes would tie

    def uncalibrated_scores(self, vectors: Matrix) -> np.ndarray:
        shares = np.full((vectors.shape[0], len(self.gallery.classes)), np.nan)
        shares[:, np.unique(self.gallery.labels)] = self.estimator.predict_proba(self.space.preprocess(vectors))
        return shares
