"""One outer fold: choose each method's parameters on the inner folds, refit, and answer the test items."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, product
from typing import Any, Generic, Self

import numpy as np

from mlcore import toolkit
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.experiment import Experiment, R, flatten, unflatten
from pipelines.evaluation.fitting import CannotFit, fitting, refusing, remarking
from pipelines.evaluation.problem import P, Problem
from pipelines.evaluation.splits import Fold, InnerFold
from pipelines.evaluation.suggestions import Suggested, suggest_for_tests
from pipelines.io.records import Record
from pipelines.model.space import Space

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
    def from_record(cls, record: Record, results_type: Callable[..., R]) -> Self:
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
    def from_record(cls, record: Record, results_type: Callable[..., R]) -> Self:
        data = record.data | {"spaces": toolkit.decode(record.data["spaces"], record.arrays, {})}
        for stage in ("validation", "test"):
            data[stage] = {method: unflatten(stage, method, record, results_type) for method in data["chosen"]}
        data["suggested"] = {method: unflatten("suggested", method, record, Suggested) for method in data["suggested"]}
        return cls(**data)


def try_candidates(
    problem: Problem[P, R], experiment: Experiment, indices: Iterable[int], fold: InnerFold
) -> Trials[R]:
    train, held_out = map(experiment.examples.subset, fold)
    trials = Trials[R]()
    for index in indices:
        candidate = experiment.candidates[index]
        try:
            with fitting(candidate, trials.remarks):
                predictor = problem.fit(candidate, train, experiment.medium)
        except CannotFit as error:
            trials.failures[index] = str(error)
        else:
            trials.results[index] = problem.validate(predictor, held_out)
    return trials


def fit_fold(
    problem: Problem[P, R], experiment: Experiment, number: int, searched: Sequence[Trials[R]] = ()
) -> FoldResults[R]:
    """`searched` holds the trials, in the order of the inner folds, if they were run elsewhere."""
    fold, candidates = experiment.split.folds[number], experiment.candidates
    methods = list(dict.fromkeys(candidate.method for candidate in candidates))
    n_trials = 0 if searched else len(fold.inner) * len(candidates)
    label = f"Fitting fold {number + 1} of {len(experiment.split.folds)}"
    progress = iter(experiment.track(range(n_trials + len(methods)), label))
    searched = searched or _search(problem, experiment, fold, progress)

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

    found = FoldResults[R](scores, [])
    train, test = experiment.examples.subset(fold.train), experiment.examples.subset(fold.test)
    for method, _ in zip(methods, progress, strict=True):
        best = best_candidate(candidates, scores, method)
        if best in failures:
            found.dropped[method] = failures[best]
            continue
        started = time.perf_counter() - train.shared_seconds
        try:
            with fitting(candidates[best], remarks) as fit:
                predictor = problem.fit(candidates[best], train, experiment.medium)
        except CannotFit as error:
            found.dropped[method] = str(error)
            continue
        found.seconds[method] = max(time.perf_counter() - train.shared_seconds - started, 0)
        found.chosen[method] = best
        if fit.learned_nothing:
            found.learned_nothing.append(method)
        found.validation[method] = validation[best]
        predictor = problem.calibrate(predictor, validation[best])
        found.test[method] = problem.evaluate(predictor, test)
        if experiment.examples.dataset.unlabelled and candidates[best].role != "reference":
            found.suggested[method] = suggest_for_tests(predictor, test)
        if number == 0 and candidates[best].role != "reference":
            found.spaces[method] = predictor.space
    found.remarks = sorted(remarks)
    return found


def _search(problem: Problem[P, R], experiment: Experiment, fold: Fold, progress: Iterator[int]) -> list[Trials[R]]:
    # A method that the user names may have state that threads would share, as torch's seed is.
    if problem.fits_side_by_side and len(experiment.examples.items) <= FEW_ITEMS and not experiment.settings.method:
        return _search_side_by_side(problem, experiment, fold, progress)

    def indices() -> Iterator[int]:
        for index in range(len(experiment.candidates)):
            next(progress)
            yield index

    return [try_candidates(problem, experiment, indices(), inner) for inner in fold.inner]


def _search_side_by_side(
    problem: Problem[P, R], experiment: Experiment, fold: Fold, progress: Iterator[int]
) -> list[Trials[R]]:
    """Small fits cannot each use several cores, so each core takes a fit."""
    subsets = [tuple(map(experiment.examples.subset, inner)) for inner in fold.inner]
    searched = [Trials[R]() for _ in subsets]
    one_at_a_time = threading.Lock()

    def attempt(jobs: list[tuple[int, int]], block: slice) -> None:
        ((index, inner),) = jobs[block]
        train, held_out = subsets[inner]
        with one_at_a_time:
            next(progress)
        try:
            with refusing():
                predictor = problem.fit(experiment.candidates[index], train, experiment.medium)
        except CannotFit as error:
            searched[inner].failures[index] = str(error)
        else:
            searched[inner].results[index] = problem.validate(predictor, held_out)

    # Warnings are caught for the whole process, so one method's fits end before another's begin.
    for _, own in groupby(enumerate(experiment.candidates), lambda numbered: numbered[1].method):
        candidates = dict(own)
        jobs = list(product(candidates, range(len(subsets))))
        with remarking(next(iter(candidates.values())), searched[0].remarks if searched else None):
            toolkit.map_blocks(partial(attempt, jobs), len(jobs), 1)
    return searched


def best_candidate(candidates: Sequence[Candidate], scores: Sequence[float], method: str) -> int:
    """The index of the method's best candidate. The first wins a tie."""
    indices = [index for index, candidate in enumerate(candidates) if candidate.method == method]
    return max(indices, key=lambda index: round(scores[index], 12))


def share_out(candidates: Sequence[Candidate], most_shares: int) -> list[list[int]]:
    """Divide the candidates' indices. Those that may share a fit stay together."""
    keys = list(dict.fromkeys(candidate.fit_key for candidate in candidates))
    shares: list[list[int]] = [[] for _ in range(min(most_shares, len(keys)))]
    for index, candidate in enumerate(candidates):
        shares[keys.index(candidate.fit_key) % most_shares].append(index)
    return shares
