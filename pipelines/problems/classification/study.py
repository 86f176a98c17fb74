"""What an application adds to classification: further figures, further experiments, and its own way to split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.options.flags import Options
from pipelines.options.settings import Settings
from pipelines.problems.classification.classifiers import Classifier, FitClassifier
from pipelines.problems.classification.measures import ClassResults
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.results import mean_score
from pipelines.training.splits import Split, make_split


@dataclass(frozen=True, kw_only=True)
class Study(Options):
    """Each method is a point at which a study may take part. Its fields are its flags."""

    def observe(self, classifier: Any, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        """Return arrays about one fold's test, which the results then hold as `observed`."""
        return {}

    def measures(self, results: ClassResults) -> dict[str, float]:
        return {}

    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        """Add the findings of further experiments to `evaluation`."""

    def equip(self, classifier: Any, evaluation: Evaluation[ClassResults], experiment: Experiment) -> Classifier:
        """Return the classifier that will be saved, with whatever the study has found out for it."""
        return classifier


@dataclass(frozen=True, kw_only=True)
class Ranks(Study):
    """Measures how high the true class ranks."""

    n_ranks: int = 0  # for which to give the top-k accuracy

    def measures(self, results: ClassResults) -> dict[str, float]:
        ranks = results.rank[np.isfinite(results.rank)]
        figures = {f"top-{k} accuracy": mean_score((ranks <= k).astype(float)) for k in range(1, self.n_ranks + 1)}
        return figures | {"MRR": mean_score(1 / ranks)}


@dataclass(frozen=True, kw_only=True)
class Folding(Options):
    """Five folds that spread each class, unless the data gives a split."""

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return make_split(dataset, settings, stratified=all(isinstance(item.label, str) for item in dataset.items))
