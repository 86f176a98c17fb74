"""Faces under one similarity, which is calibrated into the odds of a match."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features
from pipelines.model.answers import Answer, Answers
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import Predictor, best_first
from pipelines.problems.verification.naming import Evidence, Naming

GROUP_NAME = "name"  # a column of a library's faces, whether or not the user has confirmed it


@toolkit.storable("Verifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class Verifier(Predictor):
    """Answers same or different for a list of pairs, and names the person, or unknown, for each face of a photo."""

    default_top_k = 1
    may_be_empty = True
    columns = ("face", "x", "y", "width", "height")

    trained: np.ndarray  # the people whom the fit saw
    # For format 1, which has no `naming`: the similarity to one of those that few strangers reach, and its scale.
    threshold: float = 0.0
    spread: float = 1.0
    slope: float = 1.0
    intercept: float = 0.0
    naming: Naming | None = None

    def paired_odds(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the log odds that points match, row by row, where matches and others are equally common."""
        scores = np.einsum("ij,ij->i", left, right) if self.space.cosine else -np.linalg.norm(left - right, axis=1)
        return self.slope * scores + self.intercept

    def odds(self, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return self.slope * self.space.compare(queries, gallery) + self.intercept

    def with_odds_from(self, scores: np.ndarray, same: np.ndarray) -> Self:
        """Calibrated on held-out pairs."""
        from sklearn.linear_model import LogisticRegression

        if len(set(same)) < 2:
            return self
        mean, spread = scores.mean(), scores.std() or 1
        model = LogisticRegression(C=10, class_weight="balanced").fit((scores[:, None] - mean) / spread, same)
        slope = float(model.coef_[0, 0] / spread)
        return replace(self, slope=slope, intercept=float(model.intercept_[0] - slope * mean))

    def evidence(self, points: np.ndarray) -> Evidence:
        """Return the evidence for each of the gallery's people, in the order of their codes."""
        order = np.argsort(self.gallery.labels, kind="stable")
        people, starts, n_photos = np.unique(self.gallery.labels[order], return_index=True, return_counts=True)
        odds = np.maximum.reduceat(self.odds(points, self.gallery.points)[:, order], starts, axis=1)
        return Evidence(odds, np.isin(people, self.trained), n_photos)

    def beliefs(self, points: np.ndarray, n_people: int) -> np.ndarray:
        """Return each person's probability and, last, a stranger's."""
        if not self.gallery:
            return np.tile(np.arange(n_people + 1) == n_people, (len(points), 1)).astype(float)
        if self.naming is None:
            return self._uncalibrated_beliefs(points, n_people)
        beliefs = np.zeros((len(points), n_people + 1))
        columns = [*np.unique(self.gallery.labels), n_people]
        beliefs[:, columns] = np.exp(self.naming.log_probabilities(self.evidence(points)))
        return beliefs

    def _uncalibrated_beliefs(self, points: np.ndarray, n_people: int) -> np.ndarray:
        """People whom the fit saw must pass the threshold, and the others go by the mean odds of their pairs."""
        scores, codes = self.space.compare(points, self.gallery.points), self.gallery.labels
        people = np.unique(codes)
        evidence = np.full((len(points), n_people + 1), -np.inf)
        for person, was_trained in zip(people, np.isin(people, self.trained), strict=True):
            own = scores[:, codes == person]
            if was_trained:
                evidence[:, person] = (own.max(axis=1) - self.threshold) / self.spread
            else:
                summed_odds = scipy.special.logsumexp(self.slope * own + self.intercept, axis=1)
                evidence[:, person] = summed_odds - np.log(own.shape[1] * len(people))
        evidence[:, -1] = 0
        return scipy.special.softmax(evidence, axis=1)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> list[list[Answer]]:
        names = [*self.gallery.classes, "unknown"]
        owners, boxes = features.owners, features.boxes.round()
        numbers = 1 + np.arange(len(owners)) - np.searchsorted(owners, owners)  # of each face within its photo
        answers: list[list[Answer]] = [[] for _ in queries.items]
        for block in self._blocks(features.vectors):
            beliefs = self.beliefs(self.space.embed(features.vectors[block]), len(names) - 1)
            for owner, number, box, own in zip(owners[block], numbers[block], boxes[block], beliefs, strict=True):
                for rank, person in enumerate(best_first(own, top_k), start=1):
                    answers[owner].append(Answer(names[person], own[person], (number, *box), rank=rank))
        return answers

    def predict(self, queries: Dataset, features: Features, top_k: int) -> Answers:
        return (
            self._compare(queries, features)
            if queries.extras.get("comparisons")
            else super().predict(queries, features, top_k)
        )

    def entries_named(self, name: str, gallery: Gallery) -> np.ndarray:
        is_named = gallery.has_any([code for code, own in enumerate(gallery.classes) if own == name])
        return is_named | (gallery.columns[GROUP_NAME] == name) if name and GROUP_NAME in gallery.columns else is_named

    def keeping(self, entries: np.ndarray) -> Self:
        """The name of a person who has no face left goes too."""
        gallery = self.gallery.take(entries)
        people, codes = np.unique(gallery.labels, return_inverse=True)
        gallery = replace(gallery, classes=[gallery.classes[person] for person in people], labels=codes)
        return replace(self, gallery=gallery, trained=np.flatnonzero(np.isin(people, self.trained)))

    def _compare(self, queries: Dataset, features: Features) -> Answers:
        points = self.space.embed(features.vectors) if features.rows else np.empty(0)
        point_of = {
            queries.items[row].id: np.atleast_2d(point) for row, point in zip(features.rows, points, strict=True)
        }
        remark_on = {item.id: features.failures.get(row, item.note) for row, item in enumerate(queries.items)}
        pairs, answers, failures = [], {}, {}
        for index, (name, written, faces) in enumerate(queries.extras["comparisons"]):
            remarks = [
                f"{text}: {remark_on[face]}" for text, face in zip(written, faces, strict=True) if remark_on[face]
            ]
            pairs.append(Item(name, note="; ".join(remarks)))
            left, right = (point_of.get(face) for face in faces)
            if left is None or right is None:
                failures[index] = pairs[-1].note
            else:
                chance = float(scipy.special.expit(self.paired_odds(left, right)[0]))
                answers[index] = [Answer("same" if chance > 0.5 else "different", chance, tuple(written))]
        return Answers(pairs, answers, failures, ("left", "right"))

    def _blocks(self, queries: np.ndarray) -> list[slice]:
        return toolkit.row_blocks(len(queries), 2**21 // max(len(self.gallery), 1))
