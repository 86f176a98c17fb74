"""What becomes of an estimator's refusals and warnings during a fit, on any thread."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

import mlcore
from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.training.candidates import Candidate

Work = TypeVar("Work")
Result = TypeVar("Result")
_this_thread = threading.local()


class CannotFit(Exception):
    """A method cannot be fitted on these rows. The others may go on."""


@dataclass
class FitOutcome:
    learned_nothing: bool = False


@contextmanager
def fitting(candidate: Candidate, remarks: set[str] | None = None) -> Iterator[FitOutcome]:
    """Turn a refusal of the data into CannotFit, and the estimator's warnings into remarks for the report."""
    from sklearn.exceptions import ConvergenceWarning

    remark_for = {
        ConvergenceWarning: "stopped at max_iter in some fits",
        mlcore.UnsatisfiableConstraintWarning: "met identical items with different labels",
        mlcore.WildRowWarning: "clipped a few items that lie very far from the rest, as one of -9999 would",
        mlcore.NothingLearnedWarning: "learned nothing in some fits, and fell back to the unlearned distance",
    }
    outcome = FitOutcome()
    with nullcontext() if hasattr(_this_thread, "is_side_by_side") else _warnings_by_thread():
        outer = getattr(_this_thread, "caught", [])
        caught: list[type[Warning]] = []
        _this_thread.caught = caught
        try:
            yield outcome
        except InputError:
            raise
        except ValueError as error:  # mlcore's way of refusing data
            raise CannotFit(str(error)) from error
        finally:
            _this_thread.caught = outer
    outcome.learned_nothing = mlcore.NothingLearnedWarning in caught
    if remarks is not None:
        remarks.update(f"{candidate.method} {remark_for[kind]}." for kind in caught if kind in remark_for)


def map_side_by_side(work: Callable[[Work], Result], jobs: Sequence[Work]) -> list[Result]:
    """Small fits cannot each use several cores, so each core takes a fit."""

    def run(block: slice) -> Result:
        _this_thread.is_side_by_side = True
        try:
            return work(jobs[block.start])
        finally:
            del _this_thread.is_side_by_side

    with _warnings_by_thread():
        return toolkit.map_blocks(run, len(jobs), 1)


@contextmanager
def _warnings_by_thread() -> Iterator[None]:
    """Python catches warnings for the whole process, so threads share one catcher that tells them apart."""

    def note(_message: object, category: type[Warning], *_: object, **__: object) -> None:
        getattr(_this_thread, "caught", []).append(category)

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = note  # type: ignore[assignment]
        yield
