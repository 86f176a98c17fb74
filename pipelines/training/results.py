"""What a predictor achieves on items that it was not fitted on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Measure:
    name: str
    explanation: str
    higher_is_better: bool = True
    of_mean_score: Callable[[Any], Any] = np.asarray  # element by element, from the mean of the results' `score`
    balanced: str = ""  # its name when each class weighs alike, if that has a meaning
    is_mutual: bool = False  # whether a held-out item's score depends on the other held-out items

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def of(self, scores: np.ndarray) -> float:
        return float(self.of_mean_score(mean_score(scores)))


@dataclass(frozen=True)
class Goal:
    """What a user wants of the saved model, in their words. The sentences take its `{value}`, and `{items}`."""

    measure: str
    achieved: str
    trivial: str  # the name of the answer that looks at no features
    guessed: str  # what that achieves
    is_share: bool = True
    limits: tuple[float, float] = (0, 1)


def optional() -> np.ndarray:
    """Declare a field of results that stays empty where it is not measured, as in validation."""
    return field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, kw_only=True)
class HeldOutResults:
    """Arrays that can be joined over folds. Most have a row for each thing scored: an item, a window or a pair."""

    rows: np.ndarray  # the item that each belongs to
    score: np.ndarray  # its part in the problem's measure, or NaN if it cannot count
    job: np.ndarray = optional()  # its part in the job's measure, if that is another
    control: np.ndarray = optional()  # the part of `score` that a mismatched query would get too
    observed: dict[str, np.ndarray] = field(default_factory=dict)  # by an application's studies, for its report

    @property
    def job_score(self) -> np.ndarray:
        return self.job if self.job.size else self.score

    def scores_among(self, chosen: np.ndarray) -> np.ndarray:
        """Return scores whose mean is the measure of the chosen results alone."""
        return self.score[chosen]

    def arrays(self) -> dict[str, Any]:
        """Return the fields by name, as the constructor takes them."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def flat_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.arrays()
        return {f"observed {name}": own for name, own in arrays.pop("observed").items()} | arrays

    @classmethod
    def of_arrays(cls, flat: Mapping[str, Any]) -> Self:
        observed = {name.removeprefix("observed "): own for name, own in flat.items() if name.startswith("observed ")}
        return cls(**{name: own for name, own in flat.items() if not name.startswith("observed ")}, observed=observed)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        flat = [part.flat_arrays() for part in parts]
        return cls.of_arrays({name: np.concatenate([one[name] for one in flat]) for name in flat[0]})


def mean_score(values: np.ndarray) -> float:
    """Return the mean of the values that are not NaN, or 0 if there is none."""
    return float(mean_scores(values))


def mean_scores(values: np.ndarray) -> np.ndarray:
    """`mean_score` of each column."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
