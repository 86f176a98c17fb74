"""One outer fold: choose each method's parameters on the inner folds, refit, and answer the test items."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlcore import UnsatisfiableConstraintWarning
from pipelines._errors import InputError
from pipelines.io.records import Record
from pipelines.media.extraction import Track
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import CannotFit, Experiment, Outcome, join_outcomes, mean_of
from pipelines.study.splits import Fold

VALIDATION = "validation:"  # before a method's name, it marks the outcome on validation rows
_REMARKS = {
    ConvergenceWarning: "stopped at max_iter in some fits",
    UnsatisfiableConstraintWarning: "met identical items with different labels",
}


def fit_fold(
    experiment: Experiment,
    candidates: Sequence[Candidate],
    fold: Fold,
    *,
    searched: Sequence[Record] = (),
    sign: int,
    track: Track,
    label: str,
) -> Record:
    """Return validation scores (times `sign`, so that higher is better), choices, and test outcomes.

    `searched` is what `validate` gave, in the order of the inner folds, if that was done elsewhere.
    """
    methods, places = list(dict.fromkeys(candidate.method for candidate in candidates)), range(len(candidates))
    steps = iter(track(range((0 if searched else len(fold.inner) * len(places)) + len(methods)), label))

    def counted() -> Iterator[int]:
        return (place for place, _ in zip(places, steps, strict=False))

    searched = searched or [validate(experiment, candidates, counted(), rows) for rows in fold.inner]
    remarks = {remark for piece in searched for remark in piece.data["remarks"]}
    failures = {place: why for piece in searched for place, why in piece.data["failures"]}
    validated: list[list[Outcome]] = [[] for _ in candidates]
    for piece in searched:
        for place, names in piece.data["outcomes"]:
            validated[place].append({name: piece.arrays[f"{place}/{name}"] for name in names})
    outcomes = {place: join_outcomes(parts) for place, parts in enumerate(validated) if place not in failures}
    validation = [
        sign * float(experiment.measure_of(mean_of(outcomes[place]["score"]))) if place in outcomes else -np.inf
        for place in range(len(candidates))
    ]

    fit = experiment.trainer(np.array(fold.train))
    chosen, seconds, dropped, arrays = {}, {}, {}, {}
    for method, _ in zip(methods, steps, strict=True):
        best = best_candidate(candidates, validation, method)
        try:
            if best in failures:
                raise CannotFit(failures[best])
            started = time.perf_counter()
            fitted = fit_quietly(fit, candidates[best], remarks)
        except CannotFit as error:
            dropped[method] = str(error)
            continue
        chosen[method], seconds[method] = best, time.perf_counter() - started
        outcome = experiment.answer(experiment.calibrate(fitted, outcomes[best]), np.array(fold.test), validating=False)
        arrays.update({f"{method}/{name}": array for name, array in outcome.items()})
        arrays.update({f"{VALIDATION}{method}/{name}": array for name, array in outcomes[best].items()})
    data = {"validation": validation, "chosen": chosen, "seconds": seconds, "dropped": dropped}
    return Record({**data, "remarks": sorted(remarks)}, arrays)


def validate(
    experiment: Experiment, candidates: Sequence[Candidate], places: Iterable[int], rows: Sequence[Sequence[int]]
) -> Record:
    """Try the candidates at `places` on one inner fold, whose `rows` are those to fit and those to answer."""
    fitted_rows, validated_rows = map(np.array, rows)
    remarks: set[str] = set()
    fit, failures, outcomes, arrays = experiment.trainer(fitted_rows), [], [], {}
    for place in places:
        try:
            fitted = fit_quietly(fit, candidates[place], remarks)
        except CannotFit as error:
            failures.append((place, str(error)))
            continue
        outcome = experiment.answer(fitted, validated_rows, validating=True)
        outcomes.append((place, list(outcome)))
        arrays.update({f"{place}/{name}": array for name, array in outcome.items()})
    return Record({"outcomes": outcomes, "failures": failures, "remarks": sorted(remarks)}, arrays)


def share_out(candidates: Sequence[Candidate], most_shares: int) -> list[list[int]]:
    """Divide the candidates' places. Those that differ only in their setup share a fit, and stay together."""
    fits = [repr((candidate.method, candidate.params)) for candidate in candidates]
    shares = {fit: number % most_shares for number, fit in enumerate(dict.fromkeys(fits))}
    return [[place for place, fit in enumerate(fits) if shares[fit] == own] for own in sorted(set(shares.values()))]


def best_candidate(candidates: Sequence[Candidate], validation: Sequence[float], method: str) -> int:
    """The place of the method's best candidate. The first wins a tie."""
    places = [place for place, candidate in enumerate(candidates) if candidate.method == method]
    return max(places, key=lambda place: round(validation[place], 12))


def fit_quietly(fit: Callable[[Candidate], Any], candidate: Candidate, remarks: set[str]) -> Any:
    """Fit, turning the estimator's warnings into remarks for the report."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fitted = fit(candidate)
        except InputError:
            raise
        except ValueError as error:  # mlcore's way of refusing data
            raise CannotFit(str(error)) from error
    remarks.update(f"{candidate.method} {_REMARKS[w.category]}." for w in caught if w.category in _REMARKS)
    return fitted


def try_fitting(experiment: Experiment, rows: np.ndarray, candidate: Candidate) -> Any:
    """Fit for a study beside the main one, which goes on without it if these rows will not do."""
    try:
        return fit_quietly(lambda one: experiment.trainer(rows)(one), candidate, set())
    except CannotFit:
        return None


def fit_once(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Remember `fit(candidate, *more)` whatever the candidate's setup, so that setups share one estimator."""
    done: dict[str, Any] = {}

    def remembered(candidate: Candidate, *more: Any) -> Any:
        if (key := repr((candidate.method, candidate.params, more))) not in done:
            done[key] = fit(candidate, *more)
        return done[key]

    return remembered
