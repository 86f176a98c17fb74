"""What the applications that estimate numbers share: intervals, their measures, and their answers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from pipelines._errors import InputError
from pipelines.datasets.dataset import Item
from pipelines.media.extraction import Features
from pipelines.study.answers import Answer
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import Experiment, Outcome
from pipelines.study.smoother import Smoother
from pipelines.study.stored import StoredModel

_N_BANDS = 8


class EstimatingExperiment(Experiment):
    """Outcomes hold "errors" and the intervals' half-"widths", a column a target."""

    @cached_property
    def targets(self) -> np.ndarray:
        return np.array([item.label for item in self.dataset.items])

    def calibrate(self, fitted: Any, validation: Outcome) -> Any:
        if not isinstance(fitted, Smoother):
            return fitted
        return fitted.calibrated(np.abs(validation["errors"]) / validation["widths"], self.settings.options["coverage"])

    def with_details(
        self, figures: dict[str, Any], outcome: Outcome, measure: str, by_target: np.ndarray
    ) -> dict[str, float]:
        """Add the intervals' figures, and the measure for each of several targets."""
        if not np.isnan(widths := outcome["widths"]).any():
            figures = figures | {
                "coverage": (np.abs(outcome["errors"]) <= widths).mean(),
                "interval_width": 2 * widths.mean(),
            }
        if len(by_target) > 1:
            figures = figures | {
                f"{measure} of {name}": own for name, own in zip(self.dataset.about["labels"], by_target, strict=True)
            }
        return {name: float(value) for name, value in figures.items()}


class EstimatingModel(StoredModel[Smoother]):
    """Answers with each target and its interval."""

    _own_columns = ("target", "lower", "upper")

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        for estimates, widths in zip(*self._predictor.predict(features.vectors), strict=True):
            yield [
                Answer(estimate, None, (name, estimate - width, estimate + width), rank=1)
                for name, estimate, width in zip(self._about["labels"], estimates, widths, strict=True)
            ]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        targets = np.array([item.label for item in items])
        if targets.shape[1] != len(self._about["labels"]):
            raise InputError(f"The new items need a value for each of {', '.join(self._about['labels'])}.")
        self._predictor.keep_and_add(self._admit(items), features.vectors, targets)


def supervision_from_targets(candidate: Candidate, targets: np.ndarray) -> np.ndarray:
    """The targets for a regressor. The other methods need classes: bands of the first target that are equally full."""
    if candidate.role == "learned" and is_regressor(candidate.estimator(0)):
        return targets
    count = int(np.clip(len(targets) // 10, 2, _N_BANDS))
    return np.digitize(targets[:, 0], np.quantile(targets[:, 0], np.arange(1, count) / count), right=True)
