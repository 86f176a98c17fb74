"""Retrieval that also measures kNN accuracy, and what searching by hashing costs."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.encoders.encoder import Encoder
from pipelines.problems.classification.classifiers import N_VOTERS
from pipelines.problems.hashing import CHOSEN, EXACT, Hashing
from pipelines.problems.retrieval import Retrieval, commonest
from pipelines.problems.retrieval.measures import DEPTH, SearchResults, search_measures
from pipelines.problems.retrieval.protocol import Searching
from pipelines.problems.retrieval.searcher import Searcher
from pipelines.training.candidates import Candidate
from pipelines.training.results import mean_scores, optional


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

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Searcher:
        return Retrieval().fit(candidate, train, encoder)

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
