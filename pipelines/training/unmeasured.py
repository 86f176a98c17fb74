"""A model from too few labels to hold any out, or from none. Nothing is measured, and the figures say so."""

from dataclasses import replace
from typing import cast

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import REVIEWED
from pipelines.datasets.examples import Examples
from pipelines.model.calibration import UNMEASURED
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Description
from pipelines.training.metrics import FORMAT_VERSION, Metrics
from pipelines.training.one_split import one_split
from pipelines.training.plan import Plan
from pipelines.training.problem import Unmeasured
from pipelines.training.reading import Unlabelled, require_some
from pipelines.training.review.lessons import Lesson
from pipelines.training.splits import FEWEST_ITEMS, Split, TooFewToSplit
from pipelines.training.steps import Refitted, refit, with_every_item


def split_if_possible(plan: Plan, examples: Examples) -> Split:
    """Return a split without folds where nothing can be measured, but a model is of use all the same."""
    if plan.tunes and examples.dataset.unlearnable:
        raise InputError("--tune needs labels to learn from and to test on, and these are too few.")
    if plan.tunes:
        return one_split(plan.problem.split(examples.dataset, plan.settings), examples)
    if examples.dataset.unlearnable:
        return Split([], [], [])
    try:
        return plan.problem.split(examples.dataset, plan.settings)
    except TooFewToSplit:
        if plan.starts_with_few_labels or plan.reader_of_names(examples.recipe) or examples.dataset.decisions:
            return Split([], [], [])
        raise


def fit_by_lesson(plan: Plan, examples: Examples, unlabelled: Unlabelled, lesson: Lesson | None) -> Refitted:
    """Fit what the lesson chose. Without one, make a model of the first unlearned distance."""
    if lesson:
        return refit(plan, lesson.experiment(plan, examples), lesson.evaluation, unlabelled)
    require_some(plan, examples, unlabelled)
    if not examples.items:
        nothing = replace(unlabelled.features, rows=[], vectors=unlabelled.features.vectors[:0], failures={})
        examples = replace(examples, features=nothing)
    dataset, encoder = examples.dataset, plan.medium.encoder(examples.recipe)
    candidate = next(one for one in plan.candidates(dataset, examples.recipe) if one.role == "baseline")
    predictor = plan.problem.fit_unmeasured(candidate, examples, unlabelled.usable(examples), encoder)
    is_reviewed = dataset.unlabelled is not None and predictor.answers_with_labels
    contents = replace(
        with_every_item(plan, predictor, examples, unlabelled),
        chances=UNMEASURED if is_reviewed else None,
        seen=fingerprints(dataset, examples.features) if is_reviewed and examples.items else np.empty(0, np.int64),
    )
    return Refitted(Description(plan.name, candidate.method, examples.recipe, examples.vectors.shape[1]), contents)


def without_figures(examples: Examples, refitted: Refitted, told: Unmeasured) -> Metrics:
    """Return what metrics.json says of such a model."""
    dataset, description = examples.dataset, refitted.description
    figures = {
        "format_version": FORMAT_VERSION,
        "application": description.application,
        "higher_is_better": True,
        "verdict": "unlearned",
        "deployed": description.method,
        "results": {},
        "features": description.features,
        "counts": {"items": len(dataset.items), "tested": 0, "skipped": len(dataset.skipped), **dataset.counts},
        "skipped": [{"item": name, "reason": reason} for name, reason in dataset.skipped],
        "cautions": [told.advice, *dataset.cautions],
        "notes": dataset.notes,
    }
    figures |= {name: getattr(told, name) for name in ("basis", "search", "topics") if getattr(told, name)}
    return cast(Metrics, figures)


def advice_on_labels(examples: Examples, items: str, verb: str) -> str:
    advice = (
        "The probabilities are cautious guesses. Accept or reject some suggestions in the review, and they will "
        f"improve. For figures, {verb} at least {FEWEST_ITEMS} different {items} yourself, chosen at random."
    )
    if any(item.split == REVIEWED for item in examples.items):
        advice += " Accepted suggestions cannot serve for that, as they would flatter the model."
    return advice
