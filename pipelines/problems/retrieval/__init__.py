"""Retrieval: sorting by closeness to a query should put the relevant items first."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Scaling
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.problems.fitting import fit_space
from pipelines.problems.retrieval.measures import SearchResults, search_measures
from pipelines.problems.retrieval.protocol import Searching
from pipelines.problems.retrieval.relevance import JudgedRows, gallery_and_queries, searched_rows
from pipelines.problems.retrieval.searcher import Searcher
from pipelines.problems.supervision import ClassLabels, Supervision
from pipelines.training.candidates import Candidate


@dataclass(frozen=True, kw_only=True)
class Retrieval(Searching[Searcher, SearchResults]):
    """By classes, or by judgements."""

    fits_side_by_side = True

    @property
    def results_type(self) -> type[SearchResults]:
        return SearchResults

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Searcher:
        searched = train.shared(searched_rows)
        space, X = fit_space(candidate, train.shared(gallery_and_queries), encoder, _supervision)
        return Searcher(space=space, gallery=Gallery.of(searched, space.project(X[: len(searched)])))

    def validate(self, predictor: Searcher, held_out: Subset) -> SearchResults:
        return self.search(predictor, held_out, testing=False)

    def evaluate(self, predictor: Searcher, test: Subset) -> SearchResults:
        return self.search(predictor, test, testing=True)

    def measures(self, results: SearchResults, examples: Examples) -> dict[str, float]:
        return search_measures(results)


def _supervision(train: Subset, X: Matrix) -> Supervision:
    if not train.examples.dataset.schema.judged:
        return ClassLabels.of(train, X)
    space = Space([Scaling.to_unit_deviation(X)])
    return JudgedRows(train, X, lambda queries, gallery: space.compare(space.embed(queries), space.embed(gallery)))


def commonest(codes: np.ndarray) -> np.ndarray:
    """Return the commonest code along the last axis. The first wins a tie."""
    votes = (codes[..., :, None] == codes[..., None, :]).sum(axis=-1)
    return np.take_along_axis(codes, votes.argmax(axis=-1)[..., None], axis=-1)[..., 0]
