"""Retrieval: sorting by closeness to a query should put the relevant items first."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.results import mean_scores, optional
from pipelines.media.medium import Medium
from pipelines.media.transformers import Scaling
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.searcher import Searcher
from pipelines.model.space import Space
from pipelines.problems.fitting import fit_space
from pipelines.problems.hashing import CHOSEN, EXACT, Hashing
from pipelines.problems.retrieval.measures import DEPTH, SearchResults, search_measures
from pipelines.problems.retrieval.protocol import Searching
from pipelines.problems.retrieval.relevance import Judgements, gallery_and_queries, searched_rows
from pipelines.problems.supervision import ClassLabels, Supervision

N_VOTERS = 5


@dataclass(frozen=True, kw_only=True)
class Retrieval(Searching[Searcher, SearchResults]):
    """By classes, or by judgements."""

    fits_side_by_side = True

    @property
    def results_type(self) -> type[SearchResults]:
        return SearchResults

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Searcher:
        searched = train.shared(searched_rows)
        space, X = fit_space(candidate, train.shared(gallery_and_queries), medium, _supervision)
        return Searcher(space=space, gallery=Gallery.of(searched, space.project(X[: len(searched)])))

    def validate(self, predictor: Searcher, held_out: Subset) -> SearchResults:
        return self.search(predictor, held_out, testing=False)

    def evaluate(self, predictor: Searcher, test: Subset) -> SearchResults:
        return self.search(predictor, test, testing=True)

    def measures(self, results: SearchResults, examples: Examples) -> dict[str, float]:
        return search_measures(results)


@dataclass(frozen=True, kw_only=True)
class HashedSearchResults(SearchResults):
    """Of searching the training items: (queries, searches) each."""

    voted_rightly: np.ndarray = optional()
    hashed_precision: np.ndarray = optional()
    searched: np.ndarray = optional()


@dataclass(frozen=True, kw_only=True)
class HashedRetrieval(Hashing, Searching[Searcher, HashedSearchResults]):
    """Retrieval by class, which also measures kNN accuracy, and what hashing costs."""

    @property
    def results_type(self) -> type[HashedSearchResults]:
        return HashedSearchResults

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Searcher:
        return Retrieval().fit(candidate, train, medium)

    def validate(self, predictor: Searcher, held_out: Subset) -> HashedSearchResults:
        return HashedSearchResults(**self.search(predictor, held_out, testing=False).arrays())

    def evaluate(self, predictor: Searcher, test: Subset) -> HashedSearchResults:
        searches = self.search_by_hashing(predictor, test, DEPTH)
        found = np.stack([neighbors.entries for neighbors in searches.neighbors], axis=1)
        codes, truth = predictor.gallery.labels[found], test.codes[:, None]
        is_known = np.isin(truth, predictor.gallery.labels)  # a small class may be held out whole
        return HashedSearchResults(
            **self.search(predictor, test, testing=True).arrays(),
            voted_rightly=np.where(is_known, commonest(codes[:, :, :N_VOTERS]) == truth, np.nan),
            hashed_precision=np.where(is_known, (codes == truth[:, :, None]).mean(axis=2), np.nan),
            searched=searches.searched,
        )

    def measures(self, results: HashedSearchResults, examples: Examples) -> dict[str, float]:
        accuracies, precisions = mean_scores(results.voted_rightly), mean_scores(results.hashed_precision)
        return search_measures(results) | {
            "accuracy": float(accuracies[EXACT]),
            "hashed_accuracy": float(accuracies[CHOSEN]),
            f"training_gallery_precision@{DEPTH}": float(precisions[EXACT]),
            f"hashed_precision@{DEPTH}": float(precisions[CHOSEN]),
            "share_searched": float(results.searched[:, CHOSEN].mean()),
        }


def _supervision(train: Subset, X: Matrix) -> Supervision:
    if not train.examples.dataset.schema.judged:
        return ClassLabels.of(train, X)
    space = Space([Scaling.to_unit_deviation(X)])
    return Judgements(train, X, lambda queries, gallery: space.compare(space.embed(queries), space.embed(gallery)))


def commonest(codes: np.ndarray) -> np.ndarray:
    """Along the last axis. Of several, the first."""
    votes = (codes[..., :, None] == codes[..., None, :]).sum(axis=-1)
    return np.take_along_axis(codes, votes.argmax(axis=-1)[..., None], axis=-1)[..., 0]
