"""The chance that an item is of a class that the gallery lacks, calibrated by hiding whole classes from the fit."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from mlcore.evaluation import roc_auc
from pipelines.media.extraction import Track
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import Experiment
from pipelines.study.fitting import try_fitting
from pipelines.study.splits import Split

_N_PARTS = 4
_ENOUGH_ROWS = 100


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
    split: Split,
    remoteness: Callable[[Any, np.ndarray], np.ndarray],
    rate: float,
    track: Track,
) -> dict[str, Any] | None:
    """Calibrate on the first fold's validation rows and judge on its test rows, where the share `rate` of items is new.

    None if there are too few classes. `remoteness(fitted, rows)` must not depend on the metric's scale.
    """
    codes, fold = experiment.codes, split.folds[0]
    sides: list[list[np.ndarray]] = [[], []]
    inner = fold.inner if len(fold.inner[0][1]) < _ENOUGH_ROWS else fold.inner[:1]
    parts = list(hidden_classes(codes[fold.train], _N_PARTS, experiment.settings.seed))
    for (fitting, validating), hidden in track(list(product(inner, parts)), "Hiding classes") if parts else ():
        known = np.array(fitting)[~np.isin(codes[fitting], hidden)]
        if (fitted := try_fitting(experiment, known, candidate)) is not None:
            for side, rows in zip(sides, (np.array(validating), np.array(fold.test)), strict=True):
                side.append(np.column_stack([remoteness(fitted, rows), ~np.isin(codes[rows], codes[known])]))
    if not sides[0] or any(len(set(np.vstack(side)[:, 1])) < 2 for side in sides):
        return None
    (seen, seen_new), (tested, new) = (np.vstack(side).T for side in sides)
    model = LogisticRegression(C=100, class_weight="balanced").fit(seen[:, None], seen_new)
    calibration = [float(model.coef_[0, 0]), float(model.intercept_[0] + logit(rate))]
    chances, weights = chance_of_new(tested, calibration), np.where(new, rate / new.sum(), (1 - rate) / (1 - new).sum())
    return {
        "rate": rate,
        "calibration": calibration,
        "auc": roc_auc(new, chances),
        "brier": float(weights @ (chances - new) ** 2),
        "found": float((chances[new > 0] >= 0.5).mean()),
        "false_alarms": float((chances[new == 0] >= 0.5).mean()),
        "reliability": reliability(chances, new, weights, 5),
    }


def reliability(chances: np.ndarray, truth: np.ndarray, weights: np.ndarray, n_bins: int) -> list[list[float]]:
    """The mean stated chance and the true share, for each band of chances that has any."""
    bins = np.minimum(chances * n_bins, n_bins - 1).astype(int)
    return [
        [float(np.average(values[bins == b], weights=weights[bins == b])) for values in (chances, truth)]
        for b in np.unique(bins)
    ]
