"""One outer fold: choose each method's parameters on the inner folds, refit, and answer the test items."""

import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mlcore import UnsatisfiableConstraintWarning
from pipelines._errors import InputError
from pipelines.features.extractor import Track
from pipelines.storage.records import Record
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import CannotFit, Experiment
from pipelines.study.splits import Fold

_REMARKS = {
    ConvergenceWarning: "stopped at max_iter in some fits",
    UnsatisfiableConstraintWarning: "met identical items with different labels",
}


def fit_fold(
    experiment: Experiment,
    candidates: Sequence[Candidate],
    fold: Fold,
    *,
    sign: int,
    track: Track,
    label: str,
) -> Record:
    """Return validation scores (times `sign`, so that higher is better), choices, and test outcomes."""
    remarks: set[str] = set()
    failures: dict[int, str] = {}
    totals = np.zeros(len(candidates))
    methods = list(dict.fromkeys(candidate.method for candidate in candidates))
    steps = iter(track(range(len(fold.inner) * len(candidates) + len(methods)), label))

    for fitted_rows, validated_rows in fold.inner:
        fit = experiment.trainer(np.array(fitted_rows))
        for place, candidate in enumerate(candidates):
            next(steps)
            try:
                fitted = fit_quietly(fit, candidate, remarks)
            except CannotFit as error:
                failures[place] = str(error)
                continue
            totals[place] += experiment.answer(fitted, np.array(validated_rows), validating=True)["score"].sum()
    n_validated = sum(len(rows) for _, rows in fold.inner)
    validation = [-np.inf if place in failures else sign * total / n_validated for place, total in enumerate(totals)]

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
        outcome = experiment.answer(fitted, np.array(fold.test), validating=False)
        arrays.update({f"{method}/{name}": array for name, array in outcome.items()})
    data = {"validation": validation, "chosen": chosen, "seconds": seconds, "dropped": dropped}
    return Record({**data, "remarks": sorted(remarks)}, arrays)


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
