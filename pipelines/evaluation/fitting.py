"""What becomes of an estimator's refusals and warnings during one fit."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import mlcore
from pipelines._errors import InputError
from pipelines.evaluation.candidates import Candidate


class CannotFit(Exception):
    """A method cannot be fitted on these rows. The others may go on."""


@dataclass
class FitOutcome:
    learned_nothing: bool = False


@contextmanager
def fitting(candidate: Candidate, remarks: set[str] | None = None) -> Iterator[FitOutcome]:
    """Turn a refusal of the data into CannotFit, and the estimator's warnings into remarks for the report."""
    with remarking(candidate, remarks) as outcome, refusing():
        yield outcome


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValueError as error:  # mlcore's way of refusing data
        raise CannotFit(str(error)) from error


@contextmanager
def remarking(candidate: Candidate, remarks: set[str] | None) -> Iterator[FitOutcome]:
    from sklearn.exceptions import ConvergenceWarning

    remark_for = {
        ConvergenceWarning: "stopped at max_iter in some fits",
        mlcore.UnsatisfiableConstraintWarning: "met identical items with different labels",
        mlcore.WildRowWarning: "clipped a few items that lie very far from the rest, as one of -9999 would",
        mlcore.NothingLearnedWarning: "learned nothing in some fits, and fell back to the unlearned distance",
    }
    outcome = FitOutcome()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield outcome
    outcome.learned_nothing = any(one.category is mlcore.NothingLearnedWarning for one in caught)
    if remarks is not None:
        remarks.update(
            f"{candidate.method} {remark_for[one.category]}." for one in caught if one.category in remark_for
        )
