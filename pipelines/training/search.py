"""One outer fold: choose each method's parameters on the inner folds, refit, and answer the test items."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Generic, Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.io.records import Record
from pipelines.model.space import Space
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Experiment, R, flatten, unflatten
from pipelines.training.fitting import CannotFit, fitting, map_side_by_side
from pipelines.training.problem import P, Problem
from pipelines.training.splits import Fold, InnerFold
from pipelines.training.suggestions import Suggested, suggest_for_tests

FEW_ITEMS = 2000  # whose matrices are too small for BLAS to share among threads


@dataclass
class Trials(Generic[R]):
    """Some candidates, by index, on one inner fold."""

    results: dict[int, R] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    remarks: set[str] = field(default_factory=set)

    def to_record(self) -> Record:
        data = {"tried": list(self.results), "failures": list(self.failures.items()), "remarks": sorted(self.remarks)}
        return Record(data, flatten("validation", {str(index): own for index, own in self.results.items()}))

    @classmethod
    def from_record(cls, record: Record, results_type: type[R]) -> Self:
        results = {index: unflatten("validation", str(index), record, results_type) for index in record.data["tried"]}
        return cls(results, dict(record.data["failures"]), set(record.data["remarks"]))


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


def try_candidates(
    problem: Problem[P, R], experiment: Experiment, indices: Iterable[int], fold: InnerFold
) -> Trials[R]:
    train, held_out = map(experiment.examples.subset, fold)
    trials = Trials[R]()
    for index in indices:
        _try(problem, experiment, index, (train, held_out), trials)
    return trials


def _try(
    problem: Problem[P, R], experiment: Experiment, index: int, sides: Sequence[Subset], trials: Trials[R]
) -> None:
    candidate, (train, held_out) = experiment.candidates[index], sides
    try:
        with fitting(candidate, trials.remarks):
            predictor = problem.fit(candidate, train, experiment.encoder)
    except CannotFit as error:
        trials.failures[index] = str(error)
    else:
        trials.results[index] = problem.validate(predictor, held_out)


def fit_fold(
    problem: Problem[P, R], experiment: Experiment, number: int, searched: Sequence[Trials[R]] = ()
) -> FoldResults[R]:
    """`searched` holds the trials, in the order of the inner folds, if they were run elsewhere."""
    fold, candidates = experiment.split.folds[number], experiment.candidates
    methods = list(dict.fromkeys(candidate.method for candidate in candidates))
    n_trials = 0 if searched else len(fold.inner) * len(candidates)
    label = f"Fitting fold {number + 1} of {len(experiment.split.folds)}"
    progress, one_at_a_time = iter(experiment.track(range(n_trials + len(methods)), label)), threading.Lock()

    def step() -> None:
        with one_at_a_time:
            next(progress, None)

    searched = searched or _search(problem, experiment, fold, step)
    remarks = {remark for trials in searched for remark in trials.remarks}
    failures = {index: reason for trials in searched for index, reason in trials.failures.items()}
    validation = {
        index: problem.results_type.join([trials.results[index] for trials in searched if index in trials.results])
        for index in range(len(candidates))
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
    refits = map_side_by_side(refit, best) if _is_side_by_side(problem, experiment) else list(map(refit, best))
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


def _is_side_by_side(problem: Problem[P, R], experiment: Experiment) -> bool:
    """A method that the user names may have state that threads would share, as torch's seed is."""
    return problem.fits_side_by_side and len(experiment.examples.items) <= FEW_ITEMS and not experiment.settings.method


def _search(problem: Problem[P, R], experiment: Experiment, fold: Fold, step: Callable[[], None]) -> list[Trials[R]]:
    indices = range(len(experiment.candidates))
    searched = [Trials[R]() for _ in fold.inner]
    inner_folds = (
        (list(map(experiment.examples.subset, inner)), trials)
        for inner, trials in zip(fold.inner, searched, strict=True)
    )

    def attempt(index: int, inner_fold: tuple[list[Subset], Trials[R]]) -> None:
        step()
        _try(problem, experiment, index, *inner_fold)

    if _is_side_by_side(problem, experiment):
        map_side_by_side(lambda job: attempt(*job), list(product(indices, inner_folds)))
    else:
        for inner_fold in inner_folds:
            for index in indices:
                attempt(index, inner_fold)
            for side in inner_fold[0]:  # before the next inner fold's preprocessed rows are made
                side.forget()
    return searched


def best_candidate(candidates: Sequence[Candidate], scores: Sequence[float], method: str) -> int:
    """Return the index of the method's best candidate. The first wins a tie."""
    indices = [index for index, candidate in enumerate(candidates) if candidate.method == method]
    return max(indices, key=lambda index: round(scores[index], 12))


def share_out(candidates: Sequence[Candidate], most_shares: int) -> list[list[int]]:
    """Divide the candidates' indices. Those that may share a fit stay together."""
    keys = list(dict.fromkeys(candidate.fit_key for candidate in candidates))
    shares: list[list[int]] = [[] for _ in range(min(most_shares, len(keys)))]
    for index, candidate in enumerate(candidates):
        shares[keys.index(candidate.fit_key) % most_shares].append(index)
    return shares
