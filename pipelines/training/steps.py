"""Split, fit, evaluate and refit. Luigi's tasks cache what these return, and the benchmarks call them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pipelines._progress import Track, quietly
from pipelines.datasets.dataset import Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Matrix
from pipelines.datasets.repeats import mark_repeats
from pipelines.encoders.encoder import KnowsWords
from pipelines.encoders.images.tuned import frozen_examples, without_tuned
from pipelines.model.findable import made_findable
from pipelines.model.gallery import Gallery, columns_of
from pipelines.model.predictor import Predictor
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Contents, Description
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import CannotFit, fitting
from pipelines.training.gain import sum_up_folds
from pipelines.training.metrics import Metrics
from pipelines.training.plan import TUNED_NETWORK, Plan
from pipelines.training.problem import AnyProblem
from pipelines.training.reading import Unlabelled
from pipelines.training.review.findings import ReviewSummary
from pipelines.training.search import FoldResults, fit_fold
from pipelines.training.splits import Place
from pipelines.training.trials import Trials
from pipelines.training.verdict import judge

FoldsOf: TypeAlias = Callable[[AnyProblem], Sequence[FoldResults[Any]]]


class Comparison(NamedTuple):
    experiment: Experiment
    evaluation: Evaluation[Any]


class Refitted(NamedTuple):
    description: Description
    contents: Contents
    learned_nothing: bool = False


def compare_methods(
    plan: Plan, examples: Examples, track: Track = quietly, *, follow_up: bool = True, references: bool = True
) -> Comparison:
    """Split the examples, fit every candidate in every fold, and evaluate.

    `references` are the methods that are run for comparison only. The gain does not depend on them.
    """
    if examples.recipe == GIVEN and not plan.settings.embeddings:
        plan = plan.with_flags(embeddings="arrays")
    examples.seed = plan.settings.seed
    mark_repeats(examples, are_natural=plan.medium.repeats_are_natural)
    experiment = plan.experiment(examples, plan.problem.split(examples.dataset, plan.settings), track)
    if not references:
        experiment = replace(experiment, candidates=[one for one in experiment.candidates if one.role != "reference"])

    def folds_of(problem: AnyProblem) -> list[FoldResults[Any]]:
        known: dict[Place, Trials[Any]] = {}
        return [fit_fold(problem, experiment, number, known) for number in range(len(experiment.split.folds))]

    return Comparison(experiment, evaluate(plan.problem, experiment, folds_of, follow_up=follow_up))


def evaluate(
    problem: AnyProblem, experiment: Experiment, folds_of: FoldsOf, *, follow_up: bool = True
) -> Evaluation[Any]:
    """Return the figures and the verdict. `folds_of` gives a problem's results in each fold."""
    evaluation = sum_up_folds(problem, experiment, folds_of(problem))
    option, swept = problem.sweep()
    if swept and follow_up:
        points = [sum_up_folds(one, experiment, folds_of(one)).metrics["results"] for one in swept.values()]
        methods = [method for method in evaluation.results if all(method in point for point in points)]
        evaluation.metrics["curve"] = {
            "option": option,
            "values": list(swept),
            "results": {method: [point[method][problem.measure.name] for point in points] for method in methods},
        }
    if follow_up:
        problem.follow_up(evaluation, experiment)
    evaluation.metrics["verdict"] = judge(evaluation.metrics).kind
    return evaluation


def as_deployed(
    plan: Plan, experiment: Experiment, evaluation: Evaluation[Any], unlabelled: Unlabelled
) -> tuple[Experiment, Unlabelled]:
    """Drop a tuned network's features, unless validation chose it."""
    if "tuned" not in experiment.examples.recipe or evaluation.deployed(experiment) == TUNED_NETWORK:
        return experiment, unlabelled
    frozen = plan.experiment(frozen_examples(experiment.examples), experiment.split, experiment.track)
    return frozen, unlabelled._replace(features=without_tuned(unlabelled.features))


def refit(plan: Plan, experiment: Experiment, evaluation: Evaluation[Any], unlabelled: Unlabelled) -> Refitted:
    """Fit what validation chose on all the items."""
    deployed, examples = evaluation.deployed(experiment), experiment.examples
    try:
        with fitting(deployed) as fit:
            predictor = plan.problem.fit_deployed(evaluation, experiment)
    except CannotFit:  # on all the items, although it could in each fold
        evaluation = replace(evaluation, metrics=evaluation.metrics | {"deployed": evaluation.metrics["baseline"]})
        deployed, fit.learned_nothing = evaluation.deployed(experiment), True
        predictor = plan.problem.fit_deployed(evaluation, experiment)
    contents = with_every_item(plan, predictor, examples, unlabelled)
    contents = replace(contents, chances=evaluation.chances, seen=fingerprints(examples.dataset, examples.features))
    description = Description(plan.name, deployed.method, examples.recipe, examples.vectors.shape[1])
    return Refitted(description, contents, fit.learned_nothing)


def add_later_findings(
    metrics: Metrics, unlabelled: Unlabelled, review: ReviewSummary | None, *, learned_nothing: bool = False
) -> None:
    """Add to the figures what the refit and the review have found."""
    if learned_nothing:
        metrics["cautions"].append(
            f"Fitted on all the items, {metrics['deployed']} learned nothing, so the saved model is "
            "in effect the unlearned distance."
        )
    for row, reason in sorted(unlabelled.features.failures.items()):
        metrics["skipped"].append({"item": unlabelled.dataset.items[row].id, "reason": reason})
    metrics["counts"]["skipped"] = len(metrics["skipped"])
    if review:
        metrics["counts"] |= {"suggested_for": review["suggested_for"], "suspects": review["suspects"]}
        if review["search"]:
            metrics["search"] = review["search"]


def with_every_item(plan: Plan, predictor: Predictor, examples: Examples, unlabelled: Unlabelled) -> Contents:
    """Give the entries their own columns, and place the items that the fit left out, so that a search finds all."""
    dataset, gallery, features = examples.dataset, predictor.gallery, unlabelled.features
    width = examples.features.blocks[0] if isinstance(plan.medium.encoder(examples.recipe), KnowsWords) else 0

    def with_columns(entries: Gallery, items: Sequence[Item], vectors: Matrix) -> Gallery:
        columns = columns_of(items, dataset, vectors if dataset.schema.features.names else None)
        return made_findable(entries, items, vectors, columns, plan.medium, width)

    def placed(items: Sequence[Item], vectors: Matrix) -> Gallery:
        return with_columns(predictor.placed(predictor.entries(items), vectors), items, vectors)

    known = examples.subset(gallery.rows)
    values = known.vectors if dataset.schema.features.names or width else None
    predictor = replace(predictor, gallery=with_columns(gallery, known.items, values))
    left_out = predictor.left_out(examples)
    parts = [placed(left_out.items, left_out.vectors)] if len(left_out) else []
    if features.rows:
        items = [unlabelled.dataset.items[features.rows[owner]] for owner in features.owners]
        entries, teaches = placed(items, features.vectors), np.array(list(map(predictor.learns_from, items)))
        if teaches.any():
            predictor = replace(predictor, gallery=predictor.gallery.followed_by(entries.take(np.flatnonzero(teaches))))
            entries = entries.take(np.flatnonzero(~teaches))
        parts.append(entries)
    others = reduce(Gallery.followed_by, parts) if parts else None
    if others and not predictor.answers_with_labels and not predictor.leaves_items_out:  # it answers with items
        predictor, others = replace(predictor, gallery=predictor.gallery.followed_by(others)), None
    return Contents(predictor, dataset.schema, features.names or examples.features.names, others=others or None)
