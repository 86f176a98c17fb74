"""All that a run's review shows. Items are numbered with the labelled ones first."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines.datasets.corrections import class_key
from pipelines.datasets.dataset import Dataset, Decision
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features
from pipelines.evaluation.experiment import Experiment
from pipelines.evaluation.suggestions import has_tags, n_suggested
from pipelines.media.images.tags import tag_key
from pipelines.model.answers import Answers
from pipelines.model.calibration import ChanceCurve
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.predictor import Predictor
from pipelines.options.setup import Setup
from pipelines.review.neighbors import most_alike
from pipelines.review.suggesting import suggest
from pipelines.review.suspects import Suspect, find_suspects

_MOST_SEARCHED = 25_000  # items whose neighbours are found, of each kind


@dataclass(frozen=True)
class Findings:
    labelled: Examples
    unlabelled: Examples  # those that have features
    suggestions: Answers
    suspects: list[Suspect]
    # By number, for the items that the page shows.
    labelled_neighbors: dict[int, list[int]]
    unlabelled_neighbors: dict[int, list[int]]

    @property
    def decisions(self) -> list[Decision]:
        return self.labelled.dataset.decisions


def review(
    experiment: Experiment, predictor: Predictor, chances: ChanceCurve, setup: Setup, asked: Dataset, features: Features
) -> Findings:
    """`asked` holds the unlabelled items, and `features` is theirs."""
    labelled = experiment.examples
    key, decisions = tag_key if has_tags(labelled) else class_key, labelled.dataset.decisions
    predictor = replace(predictor, gallery=predictor.gallery.take(np.flatnonzero(predictor.gallery.rows >= 0)))
    suggestions = replace(suggest(predictor, asked, features, decisions, key, n_suggested(labelled)), chances=chances)
    suspects = find_suspects(experiment, setup, key)

    n_labelled = len(labelled.items)
    usable = replace(asked.keeping(features.rows), schema=labelled.dataset.schema)
    unlabelled = Examples(usable, replace(features, rows=list(range(len(features.rows)))))
    shown = np.arange(n_labelled)
    if n_labelled > _MOST_SEARCHED:
        shown = np.unique(np.array([one.row for one in suspects[:_MOST_SEARCHED]], int))
    queries = [(shown, labelled.vectors[shown])]
    searchers = [predictor]
    if features.rows:
        numbers = n_labelled + np.arange(len(features.rows))
        queries.append((numbers[:_MOST_SEARCHED], features.vectors[:_MOST_SEARCHED]))
        entries = Gallery.of_new(usable.items, predictor.gallery.classes, np.full(len(numbers), -1))
        searchers.append(predictor.over(replace(entries, rows=numbers), features.vectors))
    neighbors: list[dict[int, list[int]]] = [{}, {}]
    for searcher, found in zip(searchers, neighbors, strict=False):
        for numbers, vectors in queries:
            if len(numbers):
                found |= dict(zip(numbers.tolist(), most_alike(searcher, vectors, numbers), strict=True))
    return Findings(labelled, unlabelled, suggestions, suspects, *neighbors)
