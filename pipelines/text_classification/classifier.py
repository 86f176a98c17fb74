"""A text's classes with their probabilities, the similar texts behind them, and `unknown` where none fits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.counts import unit_length
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.text.sentences import EncodedPart
from pipelines.encoders.text.weighting import TermWeighting
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictor import best_first
from pipelines.model.strangers import UNKNOWN, Boundary, led_by_unknown, nearest_distances
from pipelines.options.setup import Choice
from pipelines.problems.classification.cases import N_CASES, CaseClassifier, best_width
from pipelines.problems.fitting import fit_space, without_copies
from pipelines.problems.supervision import ClassLabels
from pipelines.training.candidates import Candidate, Unlearned

PROBE_C = Choice("probe_c", shapes_features=False)  # the inverse of its penalty
LINEAR_PROBE = Unlearned("Linear probe", cosine=True, setups={PROBE_C: [100, 10]})

_FROZEN, _TEXT = "frozen", "text"  # among the gallery's extras: the embedding or the word counts, and the first words
_CHARACTERS_KEPT = 160
_USUAL_WIDTH = 0.07  # of the vote among unit vectors
_TEXTS_A_CLASS = 3  # on average, for a width to be chosen by leaving texts out


@toolkit.storable("LinearProbe")
@dataclass(frozen=True, eq=False)
class LinearProbe:
    """Multinomial logistic regression."""

    c: float
    codes: np.ndarray
    weights: np.ndarray  # (columns, classes)
    biases: np.ndarray

    @classmethod
    def fit(cls, X: Matrix, codes: np.ndarray, c: float) -> Self:
        from sklearn.linear_model import LogisticRegression

        found = LogisticRegression(C=c, max_iter=300).fit(X, codes)
        n_implied = len(found.classes_) - len(found.coef_)  # of two classes, the first has no weights
        weights, biases = np.pad(found.coef_.T, ((0, 0), (n_implied, 0))), np.pad(found.intercept_, (n_implied, 0))
        return cls(c, found.classes_, weights, biases)

    def shares(self, X: Matrix, gallery: Gallery) -> np.ndarray:
        """Return (rows, classes), with NaN for a class that the gallery lacks."""
        logits = np.full((X.shape[0], len(gallery.classes)), -np.inf)
        logits[:, self.codes] = X @ self.weights + self.biases
        is_held = np.bincount(gallery.labels, minlength=len(gallery.classes)) > 0
        return np.where(is_held, scipy.special.softmax(np.where(is_held, logits, -np.inf), axis=1), np.nan)


@toolkit.storable("TextClassifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class TextClassifier(CaseClassifier):
    """The labelled texts vote, unless a linear probe takes their place. They are the reasons either way."""

    says_unknown = True

    linear: LinearProbe | None = None
    boundary: Boundary | None = None

    def uncalibrated_scores(self, vectors: Matrix) -> np.ndarray:
        if self.linear is None:
            return super().uncalibrated_scores(vectors)
        return self.linear.shares(self._for_probe(self._frozen(vectors)), self.gallery)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return np.nanargmax(probabilities, axis=1)

    def chances_of_unknown(self, vectors: Matrix) -> np.ndarray:
        if self.boundary is None:
            return np.zeros(vectors.shape[0])
        return self.boundary.chances(nearest_distances(unit_length(self._frozen(vectors)), self._known))

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for block in toolkit.row_blocks(len(features.rows), max(2**21 // len(self.gallery), 1)):
            vectors = features.vectors[block]
            found = zip(self.class_scores(vectors), self.scores(vectors), self.chances_of_unknown(vectors), strict=True)
            for probabilities, likeness, chance in found:
                codes = best_first(probabilities, top_k)
                decision = UNKNOWN if chance > 0.5 else self.gallery.classes[codes[0]]
                answers = [self._answer(code, probabilities[code], decision, likeness) for code in codes]
                if chance > 0.5:
                    answers = led_by_unknown(answers, chance, len(self.columns))[:top_k]
                    answers[0] = answers[0]._replace(extras=(UNKNOWN, "", ""))
                yield answers

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        return replace(
            entries, points=self.space.embed(vectors), extras=entries.extras | {_FROZEN: self._frozen(vectors)}
        )

    def entries(self, items: Sequence[Item]) -> Gallery:
        return _with_texts(super().entries(items), items)

    def add(self, added: Gallery) -> Self:
        """A probe is fitted anew, or it could never name a class that is added."""
        grown = super().add(added)
        return grown.with_probe(self.linear.c) if self.linear else grown

    def with_probe(self, c: float) -> Self:
        return replace(
            self, linear=LinearProbe.fit(self._for_probe(self.gallery.extras[_FROZEN]), self.gallery.labels, c)
        )

    def with_boundary(self, groups: np.ndarray) -> Self:
        return replace(self, boundary=Boundary.around(self._known, groups))

    def _answer(self, code: int, probability: float, decision: str, likeness: np.ndarray) -> Answer:
        gallery, members = self.gallery, self._members[code]
        cases = members[best_first(likeness[members], N_CASES)]
        return Answer(
            gallery.classes[code],
            probability,
            (decision, "; ".join(gallery.ids[cases]), " | ".join(gallery.extras[_TEXT][cases])),
        )

    def _frozen(self, vectors: Matrix) -> Matrix:
        first = self.space.steps[0]
        return first.apply(vectors) if isinstance(first, EncodedPart) else vectors

    def _for_probe(self, frozen: Matrix) -> Matrix:
        first = self.space.steps[0]
        return first.tf_idf(frozen) if isinstance(first, TermWeighting) else frozen

    @cached_property
    def _known(self) -> Matrix:
        return unit_length(self.gallery.extras[_FROZEN])


def fit_text_classifier(
    candidate: Candidate, train: Subset, encoder: Encoder, corpus: Subset | None = None
) -> TextClassifier:
    """An unlearned candidate may take the weights of its words from a larger `corpus`."""
    train = train.shared(without_copies)
    space = replace(fit_space(candidate, corpus or train, encoder, ClassLabels.of, dtype=np.float32).space, cosine=True)
    entries = _with_texts(Gallery.of(train), train.items)
    classifier = TextClassifier(space=space, gallery=entries, width=_USUAL_WIDTH).over(entries, train.vectors)
    with train.sharing():
        boundary = train.once("boundary", lambda: classifier.with_boundary(train.examples.groups[train.rows]).boundary)
    classifier = replace(classifier, boundary=boundary)
    if PROBE_C in candidate.setup:
        return classifier.with_probe(candidate.setup[PROBE_C])
    # A learned metric has drawn each text to its class, so leaving texts out would ask for too sharp a vote.
    if candidate.learner or len(train) < _TEXTS_A_CLASS * len(set(train.codes)) + 10:
        return classifier
    return replace(classifier, width=best_width(classifier.gallery))


def first_words(text: str | None) -> str:
    words = " ".join((text or "")[: 4 * _CHARACTERS_KEPT].split())
    return words if len(words) <= _CHARACTERS_KEPT else f"{words[:_CHARACTERS_KEPT]}…"


def _with_texts(entries: Gallery, items: Sequence[Item]) -> Gallery:
    return replace(entries, extras=entries.extras | {_TEXT: text_array([first_words(item.content) for item in items])})
