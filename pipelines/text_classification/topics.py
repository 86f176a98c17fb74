"""Grouping texts that have no labels into topics, each named by its telling words."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import DIRECTIONS
from pipelines.io.text import counted
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import best_first
from pipelines.model.space import Space
from pipelines.options.setup import Setup
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import Classifier
from pipelines.text_classification.classifier import TextClassifier, first_words
from pipelines.training.candidates import Candidate
from pipelines.training.metrics import Topic
from pipelines.training.problem import Unmeasured

_MOST_TOPICS = 60
_N_WORDS, _WORDS_OF_A_NAME = 8, 3
_N_TYPICAL = 3
# scikit-learn's list of stop words has some nouns, and lacks some verbs and their halves before "'t".
_NOUNS = {"amount", "back", "bill", "call", "detail", "fire", "interest", "name", "system", "top"}
_AUXILIARIES = {"did", "didn", "does", "doesn", "don", "hasn", "haven", "isn", "wasn", "won", "ve", "ll"}
_LSA_DIRECTIONS = 100
_TEMPERATURE = 0.05  # of cosines


@toolkit.storable("TopicFinder")
@dataclass(frozen=True, eq=False, kw_only=True)
class TopicFinder(Classifier):
    """Answers with the topics whose centres are nearest. Its gallery is empty, and has their names as its classes."""

    default_top_k = TextClassifier.default_top_k
    columns = TextClassifier.columns
    scores_are_probabilities = True

    centres: np.ndarray
    topics: list[Topic]

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return scipy.special.softmax(self.space.embed(vectors) @ self.centres.T / _TEMPERATURE, axis=1)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for shares in self.class_scores(features.vectors):
            found = [(self.topics[code], shares[code]) for code in best_first(shares, top_k)]
            decision = found[0][0]["name"]
            yield [
                Answer(
                    topic["name"], share, (decision, "; ".join(topic["typical"]), " | ".join(topic["typical"].values()))
                )
                for topic, share in found
            ]

    def admitted(self, dataset: Dataset, features: Features) -> tuple[Self, Features]:
        raise InputError("This model only groups texts into topics. Run the pipeline on the labelled texts instead.")


@dataclass(frozen=True, kw_only=True)
class Topics(Classification):
    def fit_unmeasured(
        self, candidate: Candidate, examples: Examples, unlabelled: Examples, encoder: Encoder
    ) -> TopicFinder:
        space = Space(encoder.fit_head(unlabelled.everything, Setup({DIRECTIONS: _LSA_DIRECTIONS})), cosine=True)
        points = space.embed(unlabelled.vectors)
        centres = _find_centres(points, examples.seed)
        likeness = points @ centres.T
        sizes = np.bincount(likeness.argmax(axis=1), minlength=len(centres))
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        topics = _describe(unlabelled, likeness[:, order])
        names = [topic["name"] for topic in topics]
        gallery = replace(Gallery.of(examples.everything, points[:0]), classes=names, labels=np.empty(0, int))
        return TopicFinder(space=space, gallery=gallery, centres=centres[order], topics=topics)

    def explain_unmeasured(self, predictor: Classifier, examples: Examples, items: str) -> Unmeasured:
        assert isinstance(predictor, TopicFinder)
        advice = (
            "To name a topic, give a few of its texts a label, in the review or in a column named label, and run "
            "again. The other texts then get that class suggested."
        )
        basis = f"No text has a label, so they were grouped into {counted(len(predictor.topics), 'topic')}."
        return Unmeasured(basis, advice, topics=predictor.topics)


def _find_centres(points: np.ndarray, seed: int) -> np.ndarray:
    """Run k-means with up to √(n/2) topics, and keep the number whose silhouette is best."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    sample = points[np.random.default_rng(seed).permutation(len(points))[:5000]].astype(np.float32)
    most = min(round(np.sqrt(len(points) / 2)), _MOST_TOPICS, len(np.unique(sample.round(4), axis=0)))
    if most < 2:
        return toolkit.unit_rows(points.mean(axis=0, keepdims=True))
    with warnings.catch_warnings(action="ignore"):  # of texts that repeat
        fits = [
            KMeans(k, n_init=3, random_state=seed).fit(sample)
            for k in np.unique(np.geomspace(2, most, 10).round().astype(int))
        ]
    best = max(fits, key=lambda fit: silhouette_score(sample[:2000], fit.labels_[:2000]))
    return toolkit.unit_rows(best.cluster_centers_)


def _describe(texts: Examples, likeness: np.ndarray) -> list[Topic]:
    """`likeness` is (texts, topics)."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    from pipelines.encoders.text.terms import analyser

    dull = (ENGLISH_STOP_WORDS - _NOUNS) | _AUXILIARIES
    words_of = [
        {word for word in analyser("none")(item.content or "") if not word.isdecimal()} - dull for item in texts.items
    ]
    uses, codes = Counter(word for own in words_of for word in own), likeness.argmax(axis=1)
    topics: list[Topic] = []
    for code in range(likeness.shape[1]):
        members = np.flatnonzero(codes == code)
        words = _telling_words([words_of[row] for row in members], uses, len(codes))
        name = ", ".join(words[:_WORDS_OF_A_NAME])
        if not name or any(topic["name"] == name for topic in topics):
            name = f"{name or 'topic'} {code + 1}"
        nearest = members[np.argsort(-likeness[members, code], kind="stable")]
        first_of = {first_words(texts.items[row].content): texts.ids[row] for row in nearest[:50][::-1]}
        typical = {
            texts.ids[row]: text
            for row in nearest[:50]
            if first_of[text := first_words(texts.items[row].content)] == texts.ids[row]
        }
        topics.append(
            {"name": name, "size": len(members), "words": words, "typical": dict(list(typical.items())[:_N_TYPICAL])}
        )
    return topics


def _telling_words(members: Sequence[set[str]], uses: Counter[str], n_texts: int) -> list[str]:
    """Return the words that add most to the divergence of the topic's texts from all the texts."""
    shares = {word: count / len(members) for word, count in Counter(word for own in members for word in own).items()}
    merits = {word: share * np.log(share / (uses[word] / n_texts) + 1e-3) for word, share in shares.items()}
    return sorted((word for word in merits if merits[word] > 0), key=lambda word: (-merits[word], word))[:_N_WORDS]
