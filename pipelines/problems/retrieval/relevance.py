"""Which items are relevant to which, and how a method learns from judgements."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix

_NEGATIVES_A_POSITIVE = 3
_TRIPLETS_A_POSITIVE = 3


def relevance(examples: Examples, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """(queries, gallery): the judged grades, or else whether the classes are the same."""
    if examples.dataset.schema.judged:
        return examples.everything.shared(_grades)[queries][:, gallery].toarray()
    return examples.codes[queries, None] == examples.codes[gallery]


def searched_rows(train: Subset) -> Subset:
    """The training items; or with judgements the documents, and any query that is judged for another."""
    examples = train.examples
    if not examples.dataset.schema.judged:
        return train
    return examples.subset(np.union1d(examples.gallery_rows, examples.everything.shared(_grades).indices))


def gallery_and_queries(train: Subset) -> Subset:
    """What a metric is fitted on: `searched_rows`, followed by any judged queries of `train`."""
    if not train.examples.dataset.schema.judged:
        return train
    queries = train.rows[[bool(item.label) for item in train.items]]
    return train.examples.subset(np.concatenate([train.shared(searched_rows).rows, queries]))


@dataclass
class Judgements:
    """For the rows of `gallery_and_queries`.

    Most methods need irrelevant items too. Half of those are the ones that `similarity` ranks highest, and half are
    drawn at random. A method that ranks the whole gallery gets them only with `sample_for_rankers`.
    """

    train: Subset
    X: Matrix
    similarity: Callable[[Matrix, Matrix], np.ndarray]  # unlearned, between queries and gallery rows
    sample_for_rankers: bool = False

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        return estimator.fit(self.X, constraints=self._constraints(estimator))

    def _constraints(self, estimator: toolkit.MetricLearner) -> mlcore.Pairs | mlcore.Triplets | mlcore.Relevance:
        n_rows = self.X.shape[0]
        if toolkit.accepts(estimator, mlcore.Pairs):
            judged = self._with_negatives
            return mlcore.Pairs(np.column_stack([judged.queries, judged.items]), judged.grades > 0, n_samples=n_rows)
        if toolkit.accepts(estimator, mlcore.Triplets):
            draws = [
                toolkit.triplets_from_relevance(self._with_negatives, np.random.RandomState(seed)).indices
                for seed in range(_TRIPLETS_A_POSITIVE)
            ]
            return mlcore.Triplets(np.vstack(draws), n_samples=n_rows)
        if not toolkit.accepts(estimator, mlcore.Relevance):
            raise ValueError("It learns from classes, and these are relevance judgements.")
        return self._with_negatives if self.sample_for_rankers else self._relevance(self._grades > 0)

    @cached_property
    def _gallery_size(self) -> int:
        return len(searched_rows(self.train))

    @cached_property
    def _grades(self) -> np.ndarray:
        gallery, queries = np.split(self.train.rows, [self._gallery_size])
        return relevance(self.train.examples, queries, gallery)

    @cached_property
    def _with_negatives(self) -> mlcore.Relevance:
        gallery, queries = np.split(self.train.rows, [self._gallery_size])
        scores = self.similarity(self.X[len(gallery) :], self.X[: len(gallery)])
        scores[queries[:, None] == gallery] = -np.inf
        random = np.random.default_rng(self.train.examples.seed)
        judged = self._grades > 0
        for chosen, ranking in zip(judged, np.argsort(-scores, axis=1), strict=True):
            negatives = ranking[~chosen[ranking]]
            half = _NEGATIVES_A_POSITIVE * chosen.sum() // 2
            chosen[negatives[:half]] = True
            chosen[random.permutation(negatives)[:half]] = True
        return self._relevance(judged)

    def _relevance(self, judged: np.ndarray) -> mlcore.Relevance:
        queries, items = np.nonzero(judged)
        grades = self._grades[queries, items]
        return mlcore.Relevance(self._gallery_size + queries, items, grades, n_samples=self.X.shape[0])


def _grades(everything: Subset) -> scipy.sparse.csr_array:
    """(items, items): a row for each query."""
    row_of = {name: row for row, name in enumerate(everything.examples.ids)}
    grades = scipy.sparse.dok_array((len(everything),) * 2)
    for row, item in enumerate(everything.items):
        for name in (item.label or {}).keys() & row_of.keys():
            grades[row, row_of[name]] = item.label[name]
    return grades.tocsr()
