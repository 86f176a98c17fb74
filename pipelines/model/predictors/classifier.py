"""Classes ranked by the vote of a query's neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.model.answers import Answer
from pipelines.model.predictors.predictor import Predictor, best_first
from pipelines.model.predictors.voting import Votes, vote


@toolkit.storable("Classifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Predictor):
    """The score is the class's share of the vote."""

    default_top_k = 1
    answers_with_labels = True

    n_voters: int

    def votes(self, vectors: Matrix) -> Votes:
        def count(block: slice) -> Votes:
            return vote(self.scores(vectors[block]), self.gallery.labels, len(self.gallery.classes), self.n_voters)

        blocks = toolkit.map_blocks(count, vectors.shape[0], 2**20 // len(self.gallery))
        return Votes(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return self.votes(vectors).shares

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for shares in self.class_scores(features.vectors):
            yield [Answer(self.gallery.classes[code], shares[code]) for code in best_first(shares, top_k)]
