"""All that a run's review shows. Items are numbered with the labelled ones first."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from pipelines.datasets.dataset import Decision
from pipelines.datasets.examples import Examples
from pipelines.labels.corrections import class_key
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.labels.tag_names import leaf_of, tag_key
from pipelines.model.answers import Answers
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import Predictor
from pipelines.model.stored import Contents
from pipelines.model.strangers import led_by_unknown
from pipelines.training.reading import Unlabelled
from pipelines.training.review.neighbors import most_alike
from pipelines.training.review.suggesting import suggest, with_missing_tags
from pipelines.training.review.suspects import Suspect
from pipelines.training.suggestions import has_tags, n_suggested

_MOST_SEARCHED = 25_000  # items whose neighbours are found, of each kind


class ReviewSummary(TypedDict):
    suggested_for: int  # items
    suspects: int
    search: str  # words that are worth searching for, if the model can search by words


@dataclass(frozen=True)
class Findings:
    labelled: Examples
    unlabelled: Examples  # those that have features
    suggestions: Answers  # for the unlabelled items, and then any for the labelled ones
    suspects: list[Suspect]
    # By number, for the items that the page shows.
    labelled_neighbors: dict[int, list[int]]
    unlabelled_neighbors: dict[int, list[int]]

    @property
    def decisions(self) -> list[Decision]:
        return self.labelled.dataset.decisions

    @property
    def summary(self) -> ReviewSummary:
        ranked = self.suggestions.ranked.values()
        firsts = Counter(leaf_of(str(answers[0].prediction)) for answers in ranked if answers and self.labelled.words)
        everyday = [word for word, _ in firsts.most_common() if word in EVERYDAY_WORDS]
        search = next(iter([*everyday, *firsts]), "")
        return {"suggested_for": len(ranked), "suspects": len(self.suspects), "search": search}


def review(
    labelled: Examples,
    unlabelled_items: Unlabelled,
    contents: Contents,
    suspects: list[Suspect],
    strangers: Mapping[int, float],
) -> Findings:
    """Suggest labels for the items that have none or may lack some, and find the items most like each.

    `strangers` holds, by row, the chances of the unlabelled items that seem to be of no class.
    """
    (asked, features), predictor = unlabelled_items, contents.predictor
    if not predictor.answers_with_labels:  # its gallery holds the unlabelled items too
        predictor = _among_labelled(predictor)
    key = tag_key if has_tags(labelled) else class_key
    suggestions = suggest(predictor, asked, features, key, n_suggested(labelled))
    suggestions.ranked = {
        row: led_by_unknown(answers, strangers[row], len(predictor.columns))[: len(answers)]
        if row in strangers
        else answers
        for row, answers in suggestions.ranked.items()
    }
    suggestions.chances = contents.chances
    if has_tags(labelled):
        suggestions = with_missing_tags(suggestions, predictor, labelled.items, n_suggested(labelled))
    predictor = _among_labelled(predictor)

    n_labelled = len(labelled.items)
    unlabelled = unlabelled_items.usable(labelled)
    shown = np.arange(n_labelled)
    if n_labelled > _MOST_SEARCHED:
        shown = np.unique(np.array([one.row for one in suspects[:_MOST_SEARCHED]], int))
    queries = [(shown, labelled.vectors[shown])] if n_labelled else []
    searchers = [predictor]
    if features.rows:
        numbers = n_labelled + np.arange(len(features.rows))
        queries.append((numbers[:_MOST_SEARCHED], features.vectors[:_MOST_SEARCHED]))
        entries = Gallery.of_new(unlabelled.items, predictor.gallery.classes, np.full(len(numbers), -1))
        searchers.append(predictor.over(replace(entries, rows=numbers), features.vectors))
    neighbors: list[dict[int, list[int]]] = [{number: [] for numbers, _ in queries for number in numbers.tolist()}, {}]
    for searcher, found in zip(searchers, neighbors, strict=False):
        for numbers, vectors in queries:
            if len(numbers) and searcher.gallery:
                found |= dict(zip(numbers.tolist(), most_alike(searcher, vectors, numbers), strict=True))
    return Findings(labelled, unlabelled, suggestions, suspects, *neighbors)


def _among_labelled(predictor: Predictor) -> Predictor:
    return replace(predictor, gallery=predictor.gallery.take(np.flatnonzero(predictor.gallery.rows >= 0)))
