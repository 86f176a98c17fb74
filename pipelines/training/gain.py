"""From the folds' results to the figures, the gain and the choice of what to deploy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pipelines._errors import InputError
from pipelines.model.calibration import UNMEASURED
from pipelines.training.breakdowns import add_balanced_measure, add_repeats, caution_of_corrections, count_copies
from pipelines.training.candidates import Role
from pipelines.training.experiment import Evaluation, Experiment, R
from pipelines.training.intervals import Bootstrap
from pipelines.training.metrics import FORMAT_VERSION, Gain, Metrics, Searched
from pipelines.training.problem import P, Problem
from pipelines.training.results import HeldOutResults
from pipelines.training.search import FoldResults, best_candidate
from pipelines.training.suggestions import Suggested, holds_out_classes, judge_suggestions
from pipelines.training.trivial import add_trivial_answer, describe_job, guess_for_tests


def sum_up_folds(problem: Problem[P, R], experiment: Experiment, folds: Sequence[FoldResults[R]]) -> Evaluation[R]:
    candidates, measure, join = experiment.candidates, problem.measure, problem.results_type.join
    scores = np.mean([fold.scores for fold in folds], axis=0).tolist()
    dropped = _dropped(experiment, folds, scores)
    roles = {candidate.method: candidate.role for candidate in candidates if candidate.method not in dropped}
    has_learned = "learned" in roles.values()
    is_users_choice = bool(experiment.settings.method or experiment.settings.params)
    if "baseline" not in roles.values() or (is_users_choice and not has_learned):
        name, reason = next(iter(dropped.items()))
        raise InputError(f"{experiment.settings.data}: {name} cannot be fitted on the training items. {reason}")

    chosen = {name: best_candidate(candidates, scores, name) for name in roles}
    validation = {name: scores[index] for name, index in chosen.items()}
    method, baseline = _winners(validation, roles)
    deployed = method if validation[method] > validation[baseline] + 1e-12 else baseline
    results = {name: join([fold.test[name] for fold in folds]) for name in roles}
    guessed = guess_for_tests(problem, experiment, results[method])

    # One fold's validation items are another's test items, so for the nested gain each fold names its own pair.
    nested_learned, nested_unlearned = [], []
    for fold in folds:
        own_method, own_baseline = _winners({name: fold.scores[fold.chosen[name]] for name in roles}, roles)
        nested_learned.append(fold.test[own_method])
        nested_unlearned.append(fold.test[own_baseline])

    bootstrap = Bootstrap.of(experiment, measure)

    def gain(first: HeldOutResults, second: HeldOutResults) -> Gain:
        return bootstrap.gain(first.score, second.score, first.rows)

    dataset, split = experiment.examples.dataset, experiment.split
    metrics: Metrics = {
        "format_version": FORMAT_VERSION,
        "application": experiment.application,
        "measure": measure.name,
        "higher_is_better": measure.higher_is_better,
        "method": method,
        "baseline": baseline,
        "deployed": deployed,
        "results": {name: problem.measures(own, experiment.examples) for name, own in results.items()},
        "gain": gain(results[method], results[baseline]),
        "nested_gain": gain(join(nested_learned), join(nested_unlearned)),
        "gain_over_trivial": gain(results[method], guessed),
        "job": describe_job(problem, experiment, results[deployed], guessed),
        "roles": roles,
        "validation": {name: measure.sign * score for name, score in validation.items()},
        "parameters": {name: dict(candidates[index].params) for name, index in chosen.items()},
        "setups": {name: candidates[index].setup.by_name() for name, index in chosen.items()},
        "searched": [
            Searched(method=one.method, role=one.role, params=dict(one.params), setup=one.setup.by_name())
            for one in (candidates[index] for index in experiment.worth_trying)
            if one.params or one.setup.by_name()
        ],
        "fit_seconds": {name: float(np.mean([fold.seconds[name] for fold in folds])) for name in roles},
        "features": experiment.examples.recipe,
        "seed": experiment.settings.seed,
        "counts": {
            "items": len(dataset.items),
            "tested": len({row for fold in split.folds for row in fold.test}),
            "tested_groups": len(set(bootstrap.groups[results[method].rows])),
            "folds": len(folds),
            "folds_that_learned_nothing": sum(method in fold.learned_nothing for fold in folds),
            "skipped": len(dataset.skipped),
            **dataset.counts,
        },
        "skipped": [{"item": name, "reason": reason} for name, reason in dataset.skipped],
        "split": split.notes,
        "cautions": list(dataset.cautions),
        "notes": [
            *dataset.notes,
            *sorted({remark for fold in folds for remark in fold.remarks}),
            *(f"{name} was left out. {reason}" for name, reason in dropped.items()),
        ],
    }
    if not has_learned:
        metrics["cautions"] += [f"{name} could not be fitted. {reason}" for name, reason in dropped.items()]
    if results[method].control.any():
        learned, unlearned = (
            replace(own, score=own.score - own.control) for own in (results[method], results[baseline])
        )
        metrics["controlled_gain"] = gain(learned, unlearned)
    add_trivial_answer(metrics, problem, experiment, guessed)
    with_trivial: dict[str, HeldOutResults] = {problem.goal.trivial: guessed, **results}
    add_balanced_measure(metrics, measure, with_trivial, experiment)
    add_repeats(metrics, measure, with_trivial, [len(fold.test[method].rows) for fold in folds], experiment)
    count_copies(metrics, experiment)
    caution_of_corrections(metrics)
    evaluation = Evaluation(metrics, chosen, results, join([fold.validation[deployed] for fold in folds]))
    if dataset.unlabelled and holds_out_classes(experiment.split, experiment.examples):
        evaluation.chances = UNMEASURED  # no suggestion of a known class could be right there
    elif dataset.unlabelled:
        suggested = Suggested.join([fold.suggested[deployed] for fold in folds])
        evaluation.chances, metrics["suggestions"] = judge_suggestions(suggested, experiment.examples)
    return evaluation


def _dropped(experiment: Experiment, folds: Sequence[FoldResults[R]], scores: Sequence[float]) -> dict[str, str]:
    """Return the methods that cannot be compared, and why."""
    dropped = {method: reason for fold in folds for method, reason in fold.dropped.items()}
    for candidate in experiment.candidates:
        if np.isinf(scores[best_candidate(experiment.candidates, scores, candidate.method)]):
            dropped.setdefault(candidate.method, "Each choice of its parameters fails in some fold.")
    return dropped


def _winners(scores: Mapping[str, float], roles: Mapping[str, Role]) -> tuple[str, str]:
    """The best learned method and the best unlearned distance. The first wins a tie.

    Where no method could be fitted, the unlearned distance stands for both.
    """

    def best(role: Role) -> str:
        return max((name for name in scores if roles[name] == role), key=lambda name: round(scores[name], 12))

    return best("learned" if "learned" in roles.values() else "baseline"), best("baseline")
