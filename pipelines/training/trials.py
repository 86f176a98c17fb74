"""The search for parameters: every candidate is fitted on the inner folds, and validated."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Generic

from pipelines.datasets.examples import Subset
from pipelines.io.records import Record
from pipelines.training.experiment import Experiment, R, flatten, unflatten
from pipelines.training.fitting import CannotFit, fitting, map_side_by_side
from pipelines.training.problem import P, Problem
from pipelines.training.splits import InnerFit, Place

FEW_ITEMS = 2000  # whose matrices are too small for BLAS to share among threads


@dataclass
class Trials(Generic[R]):
    """Some candidates, by index, on one inner fold."""

    results: dict[int, R] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    remarks: set[str] = field(default_factory=set)


def trials_record(searched: Mapping[Place, Trials[R]]) -> Record:
    data = []
    arrays: dict[str, object] = {}
    for place, trials in searched.items():
        data.append([place, list(trials.results), list(trials.failures.items()), sorted(trials.remarks)])
        arrays |= flatten(str(place), {str(index): own for index, own in trials.results.items()})
    return Record(data, arrays)


def trials_in(records: Iterable[Record], results_type: type[R]) -> dict[Place, Trials[R]]:
    """Join the records, each of which may hold only some of an inner fold's candidates."""
    searched: dict[Place, Trials[R]] = {}
    for record in records:
        for (outer, inner), tried, failures, remarks in record.data:
            trials = searched.setdefault((outer, inner), Trials())
            trials.results |= {
                index: unflatten(str((outer, inner)), str(index), record, results_type) for index in tried
            }
            trials.failures |= dict(failures)
            trials.remarks.update(remarks)
    return searched


def try_candidates(
    problem: Problem[P, R],
    experiment: Experiment,
    indices: Sequence[int],
    fits: Sequence[InnerFit],
    step: Callable[[], None] = lambda: None,
) -> dict[Place, Trials[R]]:
    """Fit each candidate once on each set of training rows, and validate it for every fold that they serve."""
    subset = experiment.examples.subset
    searched = {place: Trials[R]() for fit in fits for place in fit.validations}
    all_sides = ((subset(fit.train), {place: subset(own) for place, own in fit.validations.items()}) for fit in fits)

    def attempt(index: int, sides: tuple[Subset, dict[Place, Subset]]) -> None:
        step()
        _try(problem, experiment, index, sides, searched)

    if is_side_by_side(problem, experiment):
        map_side_by_side(lambda job: attempt(*job), list(product(indices, all_sides)))
        return searched
    for train, validations in all_sides:
        for index in indices:
            attempt(index, (train, validations))
        for side in (train, *validations.values()):  # before the next fit's preprocessed rows are made
            side.forget()
    return searched


def _try(
    problem: Problem[P, R],
    experiment: Experiment,
    index: int,
    sides: tuple[Subset, dict[Place, Subset]],
    searched: Mapping[Place, Trials[R]],
) -> None:
    candidate, (train, validations) = experiment.candidates[index], sides
    remarks: set[str] = set()
    try:
        with fitting(candidate, remarks):
            predictor = problem.fit(candidate, train, experiment.encoder)
    except CannotFit as error:
        for place in validations:
            searched[place].failures[index] = str(error)
        return
    for place, held_out in validations.items():
        searched[place].results[index] = problem.validate(predictor, held_out)
        searched[place].remarks.update(remarks)


def is_side_by_side(problem: Problem[P, R], experiment: Experiment) -> bool:
    """A method that the user names may have state that threads would share, as torch's seed is."""
    return problem.fits_side_by_side and len(experiment.examples.items) <= FEW_ITEMS and not experiment.settings.method


def share_out(experiment: Experiment, most_shares: int) -> list[list[int]]:
    """Divide the candidates' indices. Those that may share a fit stay together."""
    by_fit: dict[str, list[int]] = {}
    for index in experiment.worth_trying:
        by_fit.setdefault(experiment.candidates[index].fit_key, []).append(index)
    together = list(by_fit.values())
    return [sorted(chain(*together[start::most_shares])) for start in range(min(most_shares, len(together)))]
