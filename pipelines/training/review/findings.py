"""What a run offers for review."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from pipelines.datasets.examples import Examples
from pipelines.labels.decisions import class_key
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.labels.tag_names import leaf_of, tag_key
from pipelines.model.answers import Answers
from pipelines.model.predictor import Predictor
from pipelines.model.stored import Contents
from pipelines.model.strangers import led_by_unknown
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.plan import Plan
from pipelines.training.reading import Unlabelled
from pipelines.training.review.strangers import find_strangers
from pipelines.training.review.suggesting import suggest, with_missing_tags
from pipelines.training.review.suspects import Suspect, find_suspects
from pipelines.training.suggestions import has_tags, n_suggested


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

    @property
    def summary(self) -> ReviewSummary:
        ranked = self.suggestions.ranked.values()
        firsts = Counter(leaf_of(str(answers[0].prediction)) for answers in ranked if answers and self.labelled.words)
        everyday = [word for word, _ in firsts.most_common() if word in EVERYDAY_WORDS]
        search = next(iter([*everyday, *firsts]), "")
        return {"suggested_for": sum(map(bool, ranked)), "suspects": len(self.suspects), "search": search}


def review(
    labelled: Examples,
    unlabelled_items: Unlabelled,
    contents: Contents,
    suspects: Sequence[Suspect] = (),
    strangers: Mapping[int, float] | None = None,
) -> Findings:
    """Suggest labels for the items that have none or may lack some.

    `strangers` holds, by row, the chances of the unlabelled items that seem to be of no class.
    """
    (asked, features), predictor = unlabelled_items, contents.predictor
    if not predictor.answers_with_labels:  # its gallery holds the unlabelled items too
        predictor = _among_labelled(predictor)
    key = tag_key if has_tags(labelled) else class_key
    suggestions = suggest(predictor, asked, features, key, n_suggested(labelled))
    suggestions.ranked = {
        row: led_by_unknown(answers, strangers[row], len(predictor.columns))[: len(answers)]
        if strangers and row in strangers
        else answers
        for row, answers in suggestions.ranked.items()
    }
    suggestions.chances = contents.chances
    if has_tags(labelled):
        suggestions = with_missing_tags(suggestions, predictor, labelled.items, n_suggested(labelled))
    return Findings(labelled, unlabelled_items.usable(labelled), suggestions, list(suspects))


def review_chosen(
    plan: Plan,
    experiment: Experiment,
    evaluation: Evaluation[Any],
    unlabelled: Unlabelled,
    contents: Contents,
    *,
    with_suspects: bool = True,
) -> Findings:
    """Review with a model that validation has chosen."""
    setup = evaluation.deployed(experiment).setup
    suspects = find_suspects(experiment, setup) if with_suspects else []
    strangers = {} if contents.predictor.says_unknown else find_strangers(experiment, plan.medium, unlabelled, setup)
    return review(experiment.examples, unlabelled, contents, suspects, strangers)


def _among_labelled(predictor: Predictor) -> Predictor:
    return replace(predictor, gallery=predictor.gallery.take(np.flatnonzero(predictor.gallery.rows >= 0)))
