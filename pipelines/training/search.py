"""One outer fold: choose each method's parameters on the inner folds, refit, and answer the test items."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self

import numpy as np

from mlcore import toolkit
from pipelines.io.records import Record
from pipelines.model.space import Space
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Experiment, R, flatten, unflatten
from pipelines.training.fitting import CannotFit, fitting, map_side_by_side
from pipelines.training.problem import P, Problem
from pipelines.training.splits import Place
from pipelines.training.suggestions import Suggested, suggest_for_tests
from pipelines.training.trials import Trials, is_side_by_side, try_candidates


@dataclass
class FoldResults(Generic[R]):
    """The dicts are by method."""

    scores: list[float]  # each candidate's on validation, signed so that higher is better
    remarks: list[str]
    learned_nothing: list[str] = field(default_factory=list)  # the methods that fell back to the unlearned distance
    dropped: dict[str, str] = field(default_factory=dict)  # why it could not be fitted
    chosen: dict[str, int] = field(default_factory=dict)  # its best candidate
    seconds: dict[str, float] = field(default_factory=dict)
    validation: dict[str, R] = field(default_factory=dict)
    test: dict[str, R] = field(default_factory=dict)
    suggested: dict[str, Suggested] = field(default_factory=dict)  # for the test items, where labels are reviewed
    spaces: dict[str, Space] = field(default_factory=dict)  # of the first fold only, for the report to look inside

    def to_record(self) -> Record:
        arrays: dict[str, Any] = {}
        data = {
            name: getattr(self, name)
            for name in ("scores", "remarks", "learned_nothing", "dropped", "chosen", "seconds")
        }
        data["spaces"] = toolkit.encode(self.spaces, arrays)
        data["suggested"] = list(self.suggested)
        arrays |= flatten("suggested", self.suggested)
        return Record(data, {**arrays, **flatten("validation", self.validation), **flatten("test", self.test)})

    @classmethod
    def from_record(cls, record: Record, results_type: type[R]) -> Self:
        data = record.data | {"spaces": toolkit.decode(record.data["spaces"], record.arrays, {})}
        for stage in ("validation", "test"):
            data[stage] = {method: unflatten(stage, method, record, results_type) for method in data["chosen"]}
        data["suggested"] = {method: unflatten("suggested", method, record, Suggested) for method in data["suggested"]}
        return cls(**data)


@dataclass
class _Refit(Generic[R]):
    """A method's best candidate, fitted on all the fold's training items."""

    seconds: float
    learned_nothing: bool
    test: R
    suggested: Suggested | None
    space: Space | None


def fit_fold(
    problem: Problem[P, R], experiment: Experiment, number: int, known: dict[Place, Trials[R]]
) -> FoldResults[R]:
    """`known` holds the trials that other folds or a cluster have run. It gains those that are run here."""
    fold, candidates, indices = experiment.split.folds[number], experiment.candidates, experiment.worth_trying
    methods = list(dict.fromkeys(candidate.method for candidate in candidates))
    places = [(number, inner) for inner in range(len(fold.inner))]
    missing = [fit for fit in experiment.split.inner_fits() if (fit.validations.keys() & places) - known.keys()]
    label = f"Fitting fold {number + 1} of {len(experiment.split.folds)}"
    progress = iter(experiment.track(range(len(missing) * len(indices) + len(methods)), label))
    one_at_a_time = threading.Lock()

    def step() -> None:
        with one_at_a_time:
            next(progress, None)

    known |= try_candidates(problem, experiment, indices, missing, step)
    searched = [known[place] for place in places]
    remarks = {remark for trials in searched for remark in trials.remarks}
    failures = {index: reason for trials in searched for index, reason in trials.failures.items()}
    validation = {
        index: problem.results_type.join([trials.results[index] for trials in searched])
        for index in indices
        if index not in failures
    }
    scores = [-np.inf] * len(candidates)
    for index, results in validation.items():
        scores[index] = problem.measure.sign * problem.measure.of(results.score)

    train, test = experiment.examples.subset(fold.train), experiment.examples.subset(fold.test)

    def refit(index: int) -> _Refit[R] | str:
        """Fit the candidate on the whole fold, or return why that cannot be done."""
        step()
        if index in failures:
            return failures[index]
        started = time.perf_counter() - train.shared_seconds
        try:
            with fitting(candidates[index], remarks) as fit:
                predictor = problem.fit(candidates[index], train, experiment.encoder)
        except CannotFit as error:
            return str(error)
        seconds = max(time.perf_counter() - train.shared_seconds - started, 0)
        predictor = problem.calibrate(predictor, validation[index])
        is_rival = candidates[index].role != "reference"
        return _Refit(
            seconds,
            fit.learned_nothing,
            problem.evaluate(predictor, test),
            suggest_for_tests(predictor, test) if is_rival and experiment.examples.dataset.unlabelled else None,
            predictor.space if is_rival and number == 0 else None,
        )

    best = [best_candidate(candidates, scores, method) for method in methods]
    refits = map_side_by_side(refit, best) if is_side_by_side(problem, experiment) else list(map(refit, best))
    step()  # ends the progress bar
    found = FoldResults[R](scores, sorted(remarks))
    for method, index, own in zip(methods, best, refits, strict=True):
        if isinstance(own, str):
            found.dropped[method] = own
            continue
        found.chosen[method], found.validation[method] = index, validation[index]
        found.seconds[method], found.test[method] = own.seconds, own.test
        if own.learned_nothing:
            found.learned_nothing.append(method)
        if own.suggested is not None:
            found.suggested[method] = own.suggested
        if own.space is not None:
            found.spaces[method] = own.space
    return found


def best_candidate(candidates: Sequence[Candidate], scores: Sequence[float], method: str) -> int:
    """Return the index of the method's best candidate. The first wins a tie."""
    indices = [index for index, candidate in enumerate(candidates) if candidate.method == method]
    return max(indices, key=lambda index: round(scores[index], 12))
