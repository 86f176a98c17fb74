"""All that a run's review shows. Items are numbered with the labelled ones first."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipelines.datasets.dataset import Decision
from pipelines.datasets.examples import Examples
from pipelines.labels.corrections import class_key
from pipelines.labels.tag_names import tag_key
from pipelines.model.answers import Answers
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import Predictor
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.reading import Unlabelled
from pipelines.training.review.neighbors import most_alike
from pipelines.training.review.suggesting import suggest
from pipelines.training.review.suspects import Suspect, find_suspects
from pipelines.training.suggestions import has_tags, n_suggested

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
    experiment: Experiment, evaluation: Evaluation[Any], predictor: Predictor, unlabelled_items: Unlabelled
) -> Findings:
    """Suggest labels for the unlabelled items, and find the labels that others dispute."""
    labelled, (asked, features), chances = experiment.examples, unlabelled_items, evaluation.chances
    setup = evaluation.deployed(experiment).setup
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
