"""Choosing a method by the labels of a review. They are no fair sample, so what is measured here is never reported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from pipelines._progress import quietly
from pipelines.datasets.dataset import CLASSES, GALLERY, JUDGEMENTS, REVIEWED
from pipelines.datasets.examples import Examples
from pipelines.labels.classes import FEWEST_TO_VALIDATE, are_trusted, has_enough_to_validate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.plan import Plan
from pipelines.training.splits import Split, TooFewToSplit
from pipelines.training.steps import compare_methods


class Lesson(NamedTuple):
    """What a comparison of the methods has chosen, which later fits on more labels can follow."""

    evaluation: Evaluation[Any]
    classes: Sequence[str]  # in the numbering of its results
    n_labelled: int

    @classmethod
    def of(cls, evaluation: Evaluation[Any], examples: Examples) -> Self:
        methods = (evaluation.metrics["deployed"], evaluation.metrics["baseline"])  # a refit may fall back
        chosen = {method: evaluation.chosen[method] for method in methods}
        results = {method: evaluation.results[method] for method in methods}
        kept = replace(evaluation, chosen=chosen, results=results, illustrations={})
        return cls(kept, examples.classes, n_to_validate(examples))

    def experiment(self, plan: Plan, examples: Examples) -> Experiment:
        return plan.experiment(replace(examples, earlier_classes=self.classes), Split([], [], []), quietly)


def n_to_validate(examples: Examples) -> int:
    """Count the labels that could judge a method. An item with some accepted tags may well deserve others."""
    dataset = examples.dataset
    if dataset.decides == CLASSES:
        return sum(are_trusted(dataset)) if has_enough_to_validate(dataset) else 0
    if dataset.decides == JUDGEMENTS and dataset.schema.judged:
        return sum(item.split != GALLERY for item in dataset.items)
    return 0


def learn_lesson(plan: Plan, examples: Examples) -> Lesson | None:
    """Compare the methods with the reviewed items among the held-out ones. Return None if the labels are too few."""
    dataset = examples.dataset
    if n_to_validate(examples) < FEWEST_TO_VALIDATE or dataset.unlearnable:
        return None
    if "tuned" in examples.recipe:  # that network has seen most of the items, which could therefore not judge it
        return None
    trusted = are_trusted(dataset) if dataset.decides == CLASSES else [True] * len(dataset.items)
    items = [
        replace(item, split=GALLERY if item.split == GALLERY else "" if is_trusted else REVIEWED)
        for item, is_trusted in zip(dataset.items, trusted, strict=True)
    ]
    in_folds = replace(plan, settings=replace(plan.settings, split="folds"))
    validated = replace(examples, dataset=replace(dataset, items=items, time_memory=0))
    try:
        _, evaluation = compare_methods(in_folds, validated, follow_up=plan.problem.deploys_findings, references=False)
    except TooFewToSplit:
        return None
    return Lesson.of(evaluation, examples)
