"""Saved models judged on new labelled items, alone or in a pair."""

import math
from collections.abc import Sequence

import numpy as np

import mlcore
from pipelines._errors import InputError
from pipelines.datasets.examples import Examples
from pipelines.model.predictor import Predictor
from pipelines.model.scores import FORMAT_VERSION, Difference, Scores
from pipelines.training.problem import AnyProblem
from pipelines.training.results import HeldOutResults, Measure

_FEW_GROUPS = 30


def judge_models(problem: AnyProblem, application: str, trials: Sequence[tuple[Predictor, Examples]]) -> Scores:
    """Judge the model and any earlier one, each with its own features of the same items."""
    measure, examples = problem.measure, trials[0][1]
    scored = [problem.score(predictor, own.everything) for predictor, own in trials]
    results = [own.results for own in scored]
    if len({len(own.rows) for own in results}) > 1:  # recordings, cut into other windows
        results = [_by_item(own) for own in results]
    counted = ~np.isnan(np.sum([own.score for own in results], axis=0))
    groups = problem.independent_groups(examples)[results[0].rows[counted]]
    notes = list(scored[0].notes)
    if len(set(groups)) == 1:
        groups = results[0].rows[counted]
        notes.append("The items are all of one group, such as a person, so the figures hold for that one alone.")
    if len(set(groups)) < 2:
        raise InputError(f"Too few of the {len(examples.items):,} new items can be scored to say anything.")

    first, *others = (own.score[counted] for own in results)
    interval = _difference(measure, first, np.zeros(len(first)), groups, 1)["ci95"]
    scores: Scores = {
        "format_version": FORMAT_VERSION,
        "application": application,
        "measure": measure.name,
        "higher_is_better": measure.higher_is_better,
        "results": {measure.name: measure.of(first), **scored[0].figures},
        "ci95": np.clip(interval, *problem.goal.limits).tolist(),
        "counts": {"scored": len(examples.items), "groups": len(set(groups))},
        "skipped": [],
        "notes": notes,
    }
    if len(set(groups)) < _FEW_GROUPS:
        scores["notes"].append(f"With {len(set(groups))} independent items or groups, the intervals are rough.")
    for second in others:
        scores["against"] = {measure.name: measure.of(second), **scored[1].figures}
        scores["gain"] = _difference(measure, first, second, groups, measure.sign)
        low, high = scores["gain"]["ci95"]
        scores["verdict"] = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return scores


def _difference(measure: Measure, first: np.ndarray, second: np.ndarray, groups: np.ndarray, sign: int) -> Difference:
    mean, low, high = mlcore.evaluation.paired_bootstrap(
        first, second, groups=groups, transform=lambda means: sign * measure.of_mean_score(means)
    )
    widening = math.sqrt(2) if measure.is_mutual else 1.0  # as in a run
    return {"mean": mean, "ci95": [mean + widening * (end - mean) for end in (low, high)]}


def _by_item(results: HeldOutResults) -> HeldOutResults:
    rows, index = np.unique(results.rows, return_inverse=True)
    return HeldOutResults(rows=rows, score=np.bincount(index, results.score) / np.bincount(index))
