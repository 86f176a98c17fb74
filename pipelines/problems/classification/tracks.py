"""Recommending tracks, judged by how well a file's neighbours name its artist, album or genre."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.results import Job, mean_score, optional
from pipelines.media.medium import Medium
from pipelines.model.predictors.predictor import first_of_each
from pipelines.model.predictors.recommender import Recommender, track_of, with_tracks
from pipelines.problems.classification import fit_classifier
from pipelines.problems.classification.classifying import Classifying
from pipelines.problems.classification.grouped import GroupedLabels
from pipelines.problems.classification.measures import ClassResults, rank_classes

_TRACKS_KEPT = 3
_FILES_SEARCHED = 200


@dataclass(frozen=True, kw_only=True)
class TrackResults(ClassResults):
    nearest: np.ndarray = optional()  # the rows of the nearest tracks' files, or -1


@dataclass(frozen=True, kw_only=True)
class Recommendation(Classifying[Recommender, TrackResults]):
    job = Job(
        measure="accuracy",
        achieved="The saved model's most similar tracks mostly share the query's label for {value} of queries",
        trivial="Majority",
        guessed="tracks of the commonest label would, for {value}",
    )

    @property
    def results_type(self) -> type[TrackResults]:
        return TrackResults

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Recommender:
        classifier = fit_classifier(candidate, train, medium, _supervision)
        gallery = with_tracks(classifier.gallery, train.items)
        return Recommender(space=classifier.space, gallery=gallery, n_voters=classifier.n_voters)

    def validate(self, predictor: Recommender, held_out: Subset) -> TrackResults:
        results = rank_classes(predictor.class_scores(held_out.vectors), held_out.rows, held_out.codes)
        return TrackResults(**results.of_known_classes().arrays())

    def evaluate(self, predictor: Recommender, test: Subset) -> TrackResults:
        gallery, tracks = predictor.gallery, test.examples.everything.shared(_track_numbers)
        nearest = np.full((len(test), _TRACKS_KEPT), -1)
        for kept, point in zip(nearest, predictor.space.embed(test.vectors), strict=True):
            scores = predictor.space.compare(point[None], gallery.points)[0]
            files = gallery.rows[np.argsort(-scores, kind="stable")[:_FILES_SEARCHED]]
            found = first_of_each(files, tracks)[:_TRACKS_KEPT]
            kept[: len(found)] = found
        return TrackResults(**self.validate(predictor, test).arrays() | {"nearest": nearest})

    def measures(self, results: TrackResults, examples: Examples) -> dict[str, float]:
        reciprocal_ranks = np.where(np.isnan(results.score), np.nan, 1 / results.rank)
        return super().measures(results, examples) | {"MRR": mean_score(reciprocal_ranks)}


def _track_numbers(everything: Subset) -> np.ndarray:
    return np.unique([track_of(item) for item in everything.items], return_inverse=True)[1]


def _supervision(train: Subset, X: np.ndarray) -> GroupedLabels:
    return GroupedLabels(X, train.codes, train.examples.everything.shared(_track_numbers)[train.rows])
