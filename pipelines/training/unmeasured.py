"""A model from too few labels to hold any out, or from none. Nothing is measured, and the figures say so."""

from dataclasses import replace
from typing import cast

import numpy as np

from pipelines.datasets.dataset import REVIEWED
from pipelines.datasets.examples import Examples
from pipelines.io.text import counted
from pipelines.model.calibration import UNMEASURED
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Description
from pipelines.training.metrics import FORMAT_VERSION, Metrics
from pipelines.training.plan import Plan
from pipelines.training.reading import Unlabelled
from pipelines.training.splits import FEWEST_ITEMS, Split, TooFewToSplit
from pipelines.training.steps import Refitted, with_every_item


def split_if_possible(plan: Plan, examples: Examples) -> Split:
    """Return a split without folds where nothing can be measured, but a model is of use all the same."""
    if examples.dataset.unlearnable:
        return Split([], [], [])
    try:
        return plan.problem.split(examples.dataset, plan.settings)
    except TooFewToSplit:
        if plan.reader_of_names(examples.recipe):
            return Split([], [], [])
        raise


def fit_unmeasured(plan: Plan, examples: Examples, unlabelled: Unlabelled) -> tuple[Refitted, Metrics]:
    """Make a model of the first unlearned distance."""
    dataset = examples.dataset
    candidate = next(one for one in plan.candidates(dataset) if one.role == "baseline")
    predictor = plan.problem.fit(candidate, examples.everything, plan.medium.encoder(examples.recipe))
    has_labels = bool(examples.words and examples.items)
    contents = replace(
        with_every_item(plan, predictor, examples, unlabelled),
        chances=UNMEASURED if examples.words else None,
        seen=fingerprints(dataset, examples.features) if has_labels else np.empty(0, np.int64),
    )
    description = Description(plan.name, candidate.method, examples.recipe, examples.vectors.shape[1])
    figures = {
        "format_version": FORMAT_VERSION,
        "application": plan.name,
        "higher_is_better": True,
        "verdict": "unlearned",
        "deployed": candidate.method,
        "results": {},
        "features": examples.recipe,
        "counts": {"items": len(dataset.items), "tested": 0, "skipped": len(dataset.skipped), **dataset.counts},
        "skipped": [{"item": name, "reason": reason} for name, reason in dataset.skipped],
        "cautions": [dataset.unlearnable or _what_to_do(examples, plan.medium.items), *dataset.cautions],
        "notes": dataset.notes,
    }
    if examples.words:
        figures["basis"] = _basis(examples, plan.medium.items)
    return Refitted(description, contents), cast(Metrics, figures)


def _basis(examples: Examples, items: str) -> str:
    words = "your vocabulary" if examples.dataset.vocabulary else "a list of everyday words"
    if not examples.items:
        return f"Tags are suggested by their names alone, from {words}."
    tagged = counted(len(examples.items), f"tagged {items.removesuffix('s')}")
    return f"Tags are suggested by their names, from your own tags and {words}, and corrected by your {tagged}."


def _what_to_do(examples: Examples, items: str) -> str:
    advice = (
        "So the probabilities are cautious guesses. Accept or reject some suggestions and run again, and they will "
        f"improve. For figures, tag at least {FEWEST_ITEMS} different {items} yourself, chosen at random."
    )
    if any(item.split == REVIEWED for item in examples.items):
        advice += " Accepted suggestions cannot serve for that, as they would flatter the model."
    return advice
