"""Labelling a target domain's items by the labelled items of both domains."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.domain_adaptation.reading import TARGET, source_columns, source_rows
from pipelines.domain_adaptation.scaling import fit_source_scaling
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.images.tuned import TUNED, frozen_part
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictor import best_first
from pipelines.model.space import Space
from pipelines.options.setup import Setup
from pipelines.problems.classification.classifiers import Classifier
from pipelines.problems.fitting import fit_space
from pipelines.problems.supervision import ClassLabels
from pipelines.training.candidates import Candidate, Unlearned, has_embedding

N_BEST = 5
POOLED = Unlearned("Pooled")
TARGET_ONLY = Unlearned("Target only")
SOURCE_ONLY = Unlearned("Source only")


@toolkit.storable("TwoDomainClassifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class TwoDomainClassifier(Classifier):
    """`gallery` is the target's. Points are only preprocessed, as the metric may be a transform between domains."""

    default_top_k = 1
    answers_with_labels = False  # its scores are similarities, from which no chances are stated
    leaves_items_out = True

    source: Gallery

    def left_out(self, examples: Examples) -> Subset:
        return in_target(super().left_out(examples))

    def entries(self, items: Sequence[Item]) -> Gallery:
        return super().entries([replace(item, id=item.id.removeprefix(TARGET)) for item in items])

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        return replace(entries, points=self.space.preprocess(vectors))

    def scores_of_entries(self, entries: Gallery) -> np.ndarray:
        return self._similarity_to(self.gallery)(entries.points)

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        """Score a class by its best few similarities in each domain, weighted by rank. An absent class gets NaN."""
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


@dataclass
class TwoDomainLabels:
    source: Gallery
    target: Gallery
    same_features: bool

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        # Rows of a class without target labels would be told to be unlike every target row.
        source = self.source.take(np.flatnonzero(np.isin(self.source.labels, self.target.labels)))
        if has_embedding(estimator):
            both = source.followed_by(self.target)
            return ClassLabels(both.points, both.labels).fit(estimator)
        if estimator.prior == "auto" and not self.same_features:
            estimator.set_params(prior="zero")
        return estimator.fit(source.points, source.labels, X_target=self.target.points, y_target=self.target.labels)


def fit_across_domains(
    candidate: Candidate, train: Subset, encoder: Encoder, hidden: Sequence[int] = ()
) -> TwoDomainClassifier:
    """The target items of the `hidden` classes count as unlabelled."""

    def supervise(train: Subset, X: np.ndarray) -> TwoDomainLabels:
        target = Gallery.of(train, X).take(np.flatnonzero((train.codes >= 0) & ~np.isin(train.codes, hidden)))
        target = replace(target, ids=text_array([name.removeprefix(TARGET) for name in target.ids]))
        source = _tuned_source(train, encoder, candidate.setup) if candidate.setup.get(TUNED) else train.shared(_source)
        return TwoDomainLabels(source, target, source_columns(train.examples.dataset) is None)

    train = train.shared(in_target)
    space, X = fit_space(candidate, train, encoder, supervise)
    domains, nothing = supervise(train, X), np.arange(0)
    return TwoDomainClassifier(
        space=space,
        source=domains.source.take(nothing) if candidate.unlearned == TARGET_ONLY else domains.source,
        gallery=domains.target.take(nothing) if candidate.unlearned == SOURCE_ONLY else domains.target,
    )


def in_target(train: Subset) -> Subset:
    return train.examples.subset(train.rows[~np.isin(train.rows, source_rows(train.examples))])


def _source(train: Subset) -> Gallery:
    train = frozen_part(train)
    source = train.examples.subset(source_rows(train.examples))
    return Gallery.of(source, train.shared(fit_source_scaling).apply(source.vectors))


def _tuned_source(train: Subset, encoder: Encoder, setup: Setup) -> Gallery:
    """A tuned network has learned from both domains, so neither is scaled by itself."""
    source = train.examples.subset(source_rows(train.examples))
    return Gallery.of(source, encoder.fit_and_apply_head(source, setup)[1])
