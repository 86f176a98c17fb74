"""How good the saved model is at its goal, beside the answer that looks at no features."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pipelines.training.experiment import Experiment, R
from pipelines.training.intervals import Bootstrap
from pipelines.training.metrics import Achievement, Metrics, figure
from pipelines.training.problem import P, Problem
from pipelines.training.results import Goal, HeldOutResults


def guess_for_tests(problem: Problem[P, R], experiment: Experiment, like: HeldOutResults) -> HeldOutResults:
    """Score the trivial answer on all test items. An item that does not count in `like` does not count here."""
    guessed = _guess(problem, experiment, ((fold.train, fold.test) for fold in experiment.split.folds))
    return replace(
        guessed,
        score=np.where(np.isnan(like.score), np.nan, guessed.score),
        job=np.where(np.isnan(like.job_score), np.nan, guessed.job_score),
    )


def add_trivial_answer(
    metrics: Metrics, problem: Problem[P, R], experiment: Experiment, guessed: HeldOutResults
) -> None:
    """List it as a reference, unless the application runs it among its methods."""
    name, measure = problem.goal.trivial, problem.measure
    if name in metrics["results"]:
        return
    validated = _guess(problem, experiment, (inner for fold in experiment.split.folds for inner in fold.inner))
    metrics["results"][name] = {measure.name: measure.of(guessed.score)}
    metrics["validation"][name] = measure.of(validated.score)
    metrics["roles"][name] = "reference"
    metrics["parameters"][name], metrics["setups"][name] = {}, {}
    metrics["fit_seconds"][name] = 0.0


def describe_job(
    problem: Problem[P, R], experiment: Experiment, deployed: HeldOutResults, guessed: HeldOutResults
) -> Achievement:
    goal, measure, rows = problem.goal_for(experiment.examples.dataset), problem.measure, deployed.rows
    bootstrap = Bootstrap.of(experiment, measure)
    achieved = bootstrap.value(deployed.job_score, rows)
    value, trivial_value = achieved["mean"], measure.of(guessed.job_score)
    low, high = np.clip(achieved["ci95"], *goal.limits).tolist()
    if goal.is_share:
        low, high = _no_surer_than_counting(value, low, high, len(set(bootstrap.groups[rows])))
    items = experiment.noun
    sentence = (
        f"{goal.achieved.format(value=_written(value, goal), items=items)} "
        f"(95% interval {_written(low, goal)} to {_written(high, goal)}); "
        f"{goal.guessed.format(value=_written(trivial_value, goal))}."
    )
    return {
        "measure": goal.measure,
        "value": value,
        "ci95": [low, high],
        "trivial": goal.trivial,
        "trivial_value": trivial_value,
        "advantage": bootstrap.gain(deployed.job_score, guessed.job_score, rows),
        "sentence": sentence,
    }


def _guess(
    problem: Problem[P, R], experiment: Experiment, folds: Iterable[tuple[Sequence[int], Sequence[int]]]
) -> HeldOutResults:
    subset = experiment.examples.subset
    parts = [problem.guess(subset(train), subset(test)) for train, test in folds]
    return type(parts[0]).join(parts)


def _no_surer_than_counting(share: float, low: float, high: float, n_groups: int) -> tuple[float, float]:
    """A bootstrap of answers that are all right, or all wrong, has no spread. Then take the exact binomial interval."""
    least_of_all_right = 0.025 ** (1 / n_groups)
    if share == 1:
        return least_of_all_right, 1.0
    if share == 0:
        return 0.0, 1 - least_of_all_right
    return low, high


def _written(value: float, goal: Goal) -> str:
    if not goal.is_share:
        return figure(value)
    nearly_all_or_none = 0.995 <= value < 1 or 0 < value < 0.005
    return f"{value:.1%}" if nearly_all_or_none else f"{value:.0%}"
