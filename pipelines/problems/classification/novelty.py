"""The chance that an item is of a class that the gallery lacks, calibrated by hiding whole classes from the fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, TypedDict

import numpy as np
import scipy

import mlcore
from pipelines.datasets.examples import Subset
from pipelines.model.calibration import reliability
from pipelines.problems.classification.classifiers import Classifier, FitClassifier, OpenSetClassifier
from pipelines.problems.classification.measures import ClassResults
from pipelines.problems.classification.study import Study
from pipelines.problems.unseen import hidden_classes
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import CannotFit, fitting

_N_PARTS = 4
_ENOUGH_ROWS = 100


class Novelty(TypedDict):
    rate: float
    calibration: list[float]
    auc: float
    brier: float
    found: float
    false_alarms: float
    reliability: list[list[float]]


@dataclass(frozen=True, kw_only=True)
class NewClasses(Study, ABC):
    """Calibrates an `OpenSetClassifier`. Its figures go into metrics.json under `key`."""

    key: ClassVar[str]

    @property
    @abstractmethod
    def rate(self) -> float:
        """The share of new items that are expected to be of new classes."""

    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        evaluation.findings[self.key] = measure_novelty(fit, evaluation.deployed(experiment), experiment, self.rate)

    def equip(
        self, classifier: OpenSetClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment
    ) -> Classifier:
        novelty = evaluation.findings[self.key]
        return replace(classifier, calibration=novelty["calibration"]) if novelty else classifier


def measure_novelty(
    fit: FitClassifier,
    candidate: Candidate,
    experiment: Experiment,
    rate: float,
) -> Novelty | None:
    """Calibrate on the first fold's validation items and judge on its test items, where the share `rate` is new.

    None if there are too few classes.
    """
    from sklearn.linear_model import LogisticRegression

    examples, fold = experiment.examples, experiment.split.folds[0]
    inner = fold.inner if len(fold.inner[0].validation) < _ENOUGH_ROWS else fold.inner[:1]
    trials = list(product(inner, hidden_classes(examples.codes[fold.train], _N_PARTS, examples.seed)))
    if not trials:
        return None
    validated, tested = [], []
    for (train_rows, validation_rows), hidden in experiment.track(trials, "Hiding classes"):
        train = examples.subset(np.array(train_rows)[~np.isin(examples.codes[train_rows], hidden)])
        try:
            with fitting(candidate):
                classifier = fit(candidate, train, experiment.encoder)
        except CannotFit:
            continue
        assert isinstance(classifier, OpenSetClassifier)
        validated.append(_remoteness_and_truth(classifier, examples.subset(validation_rows)))
        tested.append(_remoteness_and_truth(classifier, examples.subset(fold.test)))
    if not validated:
        return None
    seen_remoteness, seen_new = np.hstack(validated)
    remoteness, new = np.hstack(tested)
    if len(set(seen_new)) < 2 or len(set(new)) < 2:
        return None

    model = LogisticRegression(C=100, class_weight="balanced").fit(seen_remoteness[:, None], seen_new)
    slope, intercept = float(model.coef_[0, 0]), float(model.intercept_[0] + scipy.special.logit(rate))
    chances = scipy.special.expit(slope * remoteness + intercept)
    weights = np.where(new, rate / new.sum(), (1 - rate) / (1 - new).sum())
    return {
        "rate": rate,
        "calibration": [slope, intercept],
        "auc": mlcore.evaluation.roc_auc(new, chances),
        "brier": float(weights @ (chances - new) ** 2),
        "found": float((chances[new > 0] >= 0.5).mean()),
        "false_alarms": float((chances[new == 0] >= 0.5).mean()),
        "reliability": reliability(chances, new, weights, 5),
    }


def _remoteness_and_truth(classifier: OpenSetClassifier, items: Subset) -> np.ndarray:
    """Return two rows: how remote each item is, and whether its class is new."""
    remoteness = items.mean_by_item(classifier.remoteness(classifier.votes(items.vectors)))
    return np.vstack([remoteness, ~np.isin(items.examples.codes[items.rows], classifier.gallery.labels)])
