"""Labelling a target domain's items by the labelled items of both domains."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.predictor import Predictor, best_first
from pipelines.model.space import Space

N_BEST = 5


@toolkit.storable("TwoDomainClassifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class TwoDomainClassifier(Predictor):
    """`gallery` is the target's. Points are only preprocessed, as the metric may be a transform between domains."""

    default_top_k = 1

    source: Gallery

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        return replace(entries, points=self.space.preprocess(vectors))

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        """A class's best few similarities, weighted by rank and averaged over the domains that have it; else NaN."""
        queries, n_classes = self.space.preprocess(vectors), len(self.gallery.classes)
        totals, n_domains = np.zeros((len(queries), n_classes)), np.zeros(n_classes)
        for domain in (self.source, self.gallery):
            if not len(domain):
                continue
            similarity = self._similarity_to(domain)
            present = np.unique(domain.labels)
            n_domains[present] += 1
            for block in toolkit.row_blocks(len(queries), 2**22 // len(domain)):
                scores = similarity(queries[block])
                for code in present:
                    best = -np.sort(-scores[:, domain.labels == code], axis=1)[:, :N_BEST]
                    totals[block, code] += np.average(best, axis=1, weights=1 / np.arange(1, best.shape[1] + 1))
        return totals / np.where(n_domains > 0, n_domains, np.nan)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for scores in self.class_scores(features.vectors):
            yield [Answer(self.gallery.classes[code], scores[code]) for code in best_first(scores, top_k)]

    def _similarity_to(self, domain: Gallery) -> Callable[[np.ndarray], np.ndarray]:
        """An asymmetric transform compares across domains, and leaves the plain cosine within the target."""
        if not self.space.embeds and domain is self.source:
            return lambda queries: toolkit.scores_across_domains(self.space.learned, queries, domain.points)
        space = Space([], self.space.metric if self.space.embeds else None, cosine=True)
        points = space.project(domain.points)
        return lambda queries: space.project(queries) @ points.T
