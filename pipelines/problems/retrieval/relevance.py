"""Which items are relevant to which, and how a method learns from judgements."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.counts import unit_length
from pipelines.datasets.dataset import QUERY_PREFIX
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.media.text.passages import SPANS

_NEGATIVES_A_POSITIVE = 3
_TRIPLETS_A_POSITIVE = 3
_SAME_TEXT = 0.8  # a cosine; the document may have a title that the query lacks


def relevance(examples: Examples, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """Return (queries, gallery): the judged grades, or else whether the classes are the same."""
    if examples.dataset.schema.judged:
        return judged_grades(examples)[queries][:, gallery].toarray()
    return examples.codes[queries, None] == examples.codes[gallery]


def is_itself(examples: Examples, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """Return (queries, gallery): the entries that a query may not find. With classes, that is its whole group."""
    if not examples.dataset.schema.judged:
        return examples.groups[queries, None] == examples.groups[gallery]
    own_documents = examples.everything.shared(_own_documents)
    hashes = examples.row_hashes
    is_copy = (hashes[queries, None] == hashes[gallery]) & (relevance(examples, queries, gallery) == 0)
    return is_copy | (queries[:, None] == gallery) | (own_documents[queries, None] == gallery)


def judged_grades(examples: Examples) -> scipy.sparse.csr_array:
    """Return (items, items): a row for each query."""
    return examples.everything.shared(_grades)


def judges_whole_documents(examples: Examples) -> bool:
    """Return True if the documents are cut into passages, although the judgements name no spans."""
    return "passages" in examples.recipe and SPANS not in examples.dataset.extras


def queries_are_searched(train: Subset) -> bool:
    """Return True if the training queries' judgements name other queries, as those of a table's rows may."""
    judged_items = judged_grades(train.examples)[train.rows].indices
    return not np.isin(judged_items, train.examples.gallery_rows).all()


def searched_rows(train: Subset) -> Subset:
    """Return the training items, or with judgements the documents and any training queries that are searched."""
    examples = train.examples
    if not examples.dataset.schema.judged:
        return train
    if queries_are_searched(train):
        return examples.subset(np.union1d(examples.gallery_rows, train.rows))
    return examples.subset(examples.gallery_rows)


def gallery_and_queries(train: Subset) -> Subset:
    """Return the rows that a metric is fitted on: `searched_rows`, and then any judged queries of `train`."""
    if not train.examples.dataset.schema.judged:
        return train
    queries = train.rows[[bool(item.label) for item in train.items]]
    return train.examples.subset(np.concatenate([train.shared(searched_rows).rows, queries]))


@dataclass
class JudgedRows:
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
        if isinstance(estimator, mlcore.EmbeddingAdapter):  # it finds its own negatives
            return self._relevance(self._grades > 0)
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
        return len(self.train) - len({row for row in self.train.rows if self.train.examples.items[row].label})

    @cached_property
    def _grades(self) -> np.ndarray:
        gallery, queries = np.split(self.train.rows, [self._gallery_size])
        grades = relevance(self.train.examples, queries, gallery)
        if judges_whole_documents(self.train.examples):  # of each, the passage that fits the query best is learned from
            names = self.train.examples.ids[gallery]
            first_of = {name: entry for entry, name in reversed(list(enumerate(names)))}
            for query, last in zip(*np.nonzero(grades), strict=True):
                first, grade = first_of[names[last]], grades[query, last]
                best = self.similarity(self.X[[len(gallery) + query]], self.X[first : last + 1]).argmax()
                grades[query, last], grades[query, first + best] = 0, grade
        return grades

    @cached_property
    def _with_negatives(self) -> mlcore.Relevance:
        gallery, queries = np.split(self.train.rows, [self._gallery_size])
        scores = self.similarity(self.X[len(gallery) :], self.X[: len(gallery)])
        itself = is_itself(self.train.examples, queries, gallery)
        random = np.random.default_rng(self.train.examples.seed)
        judged = self._grades > 0
        for chosen, own, ranking in zip(judged, itself, np.argsort(-scores, axis=1), strict=True):
            negatives = ranking[~(chosen | own)[ranking]]
            half = _NEGATIVES_A_POSITIVE * chosen.sum() // 2
            chosen[negatives[:half]] = True
            chosen[random.permutation(negatives)[:half]] = True
        return self._relevance(judged)

    def _relevance(self, judged: np.ndarray) -> mlcore.Relevance:
        queries, items = np.nonzero(judged)
        grades = self._grades[queries, items]
        return mlcore.Relevance(self._gallery_size + queries, items, grades, n_samples=self.X.shape[0])


def _own_documents(everything: Subset) -> np.ndarray:
    """For each query that is in the corpus too, that row, and otherwise -1.

    The id alone does not tell, as many collections number their queries and their documents from 1.
    """
    examples = everything.examples
    row_of = {examples.ids[row]: row for row in examples.gallery_rows}
    own = np.array([row_of.get(name.removeprefix(QUERY_PREFIX), -1) for name in examples.ids])
    own[examples.gallery_rows] = -1
    queries = np.flatnonzero(own >= 0)
    if len(queries):
        cosines = (unit_length(examples.vectors[queries]) * unit_length(examples.vectors[own[queries]])).sum(axis=1)
        own[queries[cosines < _SAME_TEXT]] = -1
    return own


def _grades(everything: Subset) -> scipy.sparse.csr_array:
    row_of = {name: row for row, name in enumerate(everything.examples.ids)}  # a document goes by its last passage
    row_of |= {item.key: row for row, item in enumerate(everything.items)}
    grades = scipy.sparse.dok_array((len(everything),) * 2)
    for row, item in enumerate(everything.items):
        for name in item.label.keys() & row_of.keys() if isinstance(item.label, dict) else ():
            grades[row, row_of[name]] = item.label[name]
    return grades.tocsr()
