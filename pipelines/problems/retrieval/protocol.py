"""What held-out queries rank.

With classes they rank each other. Ranking the training items instead would reward a metric for pulling those items'
classes together, wherever the queries land. With judgements they rank the documents, and a control shows how much
of a gain is only that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.model.gallery import Gallery
from pipelines.options.settings import Settings
from pipelines.problems.retrieval.bundles import bundle_small_classes
from pipelines.problems.retrieval.measures import DEPTH, MAP, Lookup, SearchResults, measure_search
from pipelines.problems.retrieval.relevance import (
    judged_grades,
    judges_whole_documents,
    queries_are_searched,
    searched_rows,
)
from pipelines.problems.retrieval.scoring import search_gallery
from pipelines.problems.retrieval.searcher import Searcher
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.problem import Problem, Scored
from pipelines.training.results import Goal, HeldOutResults, Measure, mean_score
from pipelines.training.splits import Split, make_split

S = TypeVar("S", bound=Searcher)
R = TypeVar("R", bound=SearchResults)
_LEAST_SHARE_WITH_MATES = 0.25


@dataclass(frozen=True, kw_only=True)
class Searching(Problem[S, R]):
    """What the kinds of retrieval share."""

    measure: Measure = MAP
    goal: Goal = Goal(
        measure="recall@1",
        achieved="The saved model's first answer is relevant for {value} of queries",
        trivial="Ignoring the query",
        guessed="ignoring the query, for {value}",
    )

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        if dataset.schema.judged:
            return make_split(dataset, settings)
        return make_split(dataset, settings, stratified=True, bundle=bundle_small_classes)

    def scorer(self, predictor: S, examples: Examples) -> Callable[[Matrix], np.ndarray]:
        return predictor.scores

    def search(self, predictor: S, queries: Subset, *, testing: bool) -> SearchResults:
        """Validation leaves out what only a test needs."""
        examples = queries.examples
        if examples.dataset.schema.judged:
            if np.isin(predictor.gallery.rows, examples.gallery_rows, invert=True).any():  # it searches queries too
                held_out = predictor.placed(Gallery.of(queries), queries.vectors)
                predictor = replace(predictor, gallery=predictor.gallery.followed_by(held_out))
            return measure_search(self._search_of(predictor, queries), with_control=testing)
        in_training = self._search_of(predictor, queries)
        if not queries.shared(_find_each_other):
            results = measure_search(in_training, with_control=testing)
            return replace(results, training_gallery=results.score, among_held_out=np.zeros(len(queries), bool))
        results = measure_search(self._search_of(predictor.over(Gallery.of(queries), queries.vectors), queries))
        return _with_training_gallery(results, measure_search(in_training)) if testing else results

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        """Give all queries one ranking, led by what is most often relevant in training. Held-out items tie."""
        examples, gallery = train.examples, searched_rows(train).rows
        if examples.dataset.schema.judged:
            popularity = (judged_grades(examples)[train.rows] > 0).sum(axis=0)
            if queries_are_searched(train):
                gallery = np.concatenate([gallery, test.rows])
            if judges_whole_documents(examples):
                gallery = np.array(list(dict(zip(examples.ids[gallery], gallery, strict=True)).values()))
            return measure_search(Lookup(test, gallery, _for_all_queries(popularity[gallery])))
        in_training = measure_search(Lookup(test, gallery, _for_all_queries(np.bincount(train.codes)[train.codes])))
        if not _find_each_other(test):
            return in_training
        results = measure_search(Lookup(test, test.rows, _for_all_queries(np.zeros(len(test)))))
        return _with_training_gallery(results, in_training)

    def score(self, predictor: S, new: Subset) -> Scored:
        examples = new.examples
        in_gallery = search_gallery(predictor.gallery, new, self.scorer(predictor, examples))
        figures = {name: float(values.mean()) for name, values in in_gallery.items() if name != MAP.name}
        if examples.dataset.schema.judged or not _find_each_other(new):
            return Scored(HeldOutResults(rows=new.rows, score=in_gallery[MAP.name]), figures)
        among_new = measure_search(self._search_of(self.over_new(predictor, new), new))
        note = "For MAP the new items search each other. For the other measures they search the model's items."
        return Scored(among_new, {"training_gallery_MAP": float(in_gallery[MAP.name].mean()), **figures}, [note])

    def over_new(self, predictor: S, new: Subset) -> S:
        return predictor.over(Gallery.of(new), new.vectors)

    def follow_up(self, evaluation: Evaluation[R], experiment: Experiment) -> None:
        metrics = evaluation.metrics
        if experiment.examples.dataset.schema.judged:
            fresh = _have_fresh_documents(experiment)
            metrics["counts"]["queries_with_fresh_documents"] = int(fresh.sum())
            if fresh.any():
                for method, results in evaluation.results.items():
                    metrics["results"][method] |= {
                        "fresh_document_MAP": mean_score(results.score[fresh]),
                        f"fresh_document_NDCG@{DEPTH}": mean_score(results.ndcg[fresh]),
                    }
            return
        n_exceptions = int((~evaluation.results[metrics["method"]].among_held_out).sum())
        if n_exceptions:
            metrics["notes"].append(
                f"{n_exceptions:,} held-out items had too few others of their classes beside them, and ranked the "
                "training items instead."
            )

    def _search_of(self, predictor: S, queries: Subset) -> Lookup:
        return Lookup(queries, predictor.gallery.rows, self.scorer(predictor, queries.examples))


def _find_each_other(held_out: Subset) -> bool:
    """Return True if enough held-out items have a classmate in another group, so that they can search each other."""
    groups, codes = held_out.examples.groups[held_out.rows], held_out.codes
    classes_in_groups = np.unique(np.column_stack([codes, groups]), axis=0)[:, 0]
    have_mates = np.bincount(classes_in_groups)[codes] > 1
    return have_mates.mean() >= _LEAST_SHARE_WITH_MATES and len(set(codes)) > 1


def _with_training_gallery(among_held_out: SearchResults, in_training: SearchResults) -> SearchResults:
    """Judge the model's job by a search of the training items, wherever they hold the query's class."""
    return replace(
        among_held_out,
        job=np.where(np.isnan(in_training.job), among_held_out.job, in_training.job),
        training_gallery=in_training.score,
        among_held_out=np.ones(len(in_training.rows), bool),
    )


def _for_all_queries(scores: np.ndarray) -> Callable[[Matrix], np.ndarray]:
    return lambda queries: np.tile(scores.astype(float), (queries.shape[0], 1))


def _have_fresh_documents(experiment: Experiment) -> np.ndarray:
    """Return for each test query whether its relevant items are all new to the training queries."""
    relevant = judged_grades(experiment.examples) > 0
    fresh = []
    for fold in experiment.split.folds:
        pointed_to = relevant[fold.train].sum(axis=0) > 0
        fresh.append(relevant[fold.test] @ pointed_to.astype(float) == 0)
    return np.concatenate(fresh)
