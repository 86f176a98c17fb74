"""The chance that an item is of a class that the gallery lacks, calibrated by hiding whole classes from the fit."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from mlcore.evaluation import roc_auc
from pipelines.features.extractor import Track
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import Experiment
from pipelines.study.fitting import try_fitting
from pipelines.study.splits import Fold

_N_PARTS = 4
_N_BINS = 5


def hidden_classes(codes: np.ndarray, n_parts: int, seed: int) -> Iterator[np.ndarray]:
    """Deal the classes into parts, so that hiding any one part leaves two classes."""
    classes = np.random.default_rng(seed).permutation(np.unique(codes))
    for part in range(min(n_parts, len(classes))):
        if len(classes) - len(classes[part::n_parts]) >= 2:
            yield classes[part::n_parts]


def chance_of_new(remoteness: np.ndarray, calibration: list[float]) -> np.ndarray:
    return expit(calibration[0] * remoteness + calibration[1])


def study_novelty(
    experiment: Experiment,
    candidate: Candidate,
    fold: Fold,
    remoteness: Callable[[Any, np.ndarray], np.ndarray],
    rate: float,
    track: Track,
) -> dict[str, Any] | None:
    """Calibrate on the fold's validation rows and judge on its test rows, where the share `rate` of items is new.

    None if there are too few classes. `remoteness(fitted, rows)` must not depend on the metric's scale.
    """
    codes, (fitting, validating) = experiment.codes, map(np.array, fold.inner[0])
    sides: list[list[np.ndarray]] = [[], []]
    for hidden in track(list(hidden_classes(codes[fitting], _N_PARTS, experiment.settings.seed)), "Hiding classes"):
        known = fitting[~np.isin(codes[fitting], hidden)]
        if (fitted := try_fitting(experiment, known, candidate)) is not None:
            for side, rows in zip(sides, (validating, np.array(fold.test)), strict=True):
                side.append(np.column_stack([remoteness(fitted, rows), ~np.isin(codes[rows], codes[known])]))
    if not sides[0] or any(len(set(np.vstack(side)[:, 1])) < 2 for side in sides):
        return None
    (seen, seen_new), (tested, new) = (np.vstack(side).T for side in sides)
    model = LogisticRegression(C=100, class_weight="balanced").fit(seen[:, None], seen_new)
    calibration = [float(model.coef_[0, 0]), float(model.intercept_[0] + logit(rate))]
    chances, weights = chance_of_new(tested, calibration), np.where(new, rate / new.sum(), (1 - rate) / (1 - new).sum())
    bins = np.minimum(chances * _N_BINS, _N_BINS - 1).astype(int)
    return {
        "rate": rate,
        "calibration": calibration,
        "auc": roc_auc(new, chances),
        "brier": float(weights @ (chances - new) ** 2),
        "found": float((chances[new > 0] >= 0.5).mean()),
        "false_alarms": float((chances[new == 0] >= 0.5).mean()),
        "reliability": [
            [float(np.average(values[bins == b], weights=weights[bins == b])) for values in (chances, new)]
            for b in np.unique(bins)
        ],
    }
