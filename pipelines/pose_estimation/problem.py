"""Regression of a pose, and what searching by hashing costs it."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.problems.hashing import CHOSEN, EXACT, Hashing
from pipelines.problems.regression import Estimates, Estimation, ReferenceRegressor
from pipelines.problems.regression.regressor import Regressor
from pipelines.problems.regression.targets import NearbyTargets
from pipelines.problems.supervision import Supervision
from pipelines.training.results import Goal, Measure

N_HASHED = 10
_NEIGHBORS_KEPT = 3
_ANOTHER_UNIT = 10  # times the spread of another of a pose's numbers


@dataclass(frozen=True, kw_only=True)
class PoseRegression(Hashing, Estimation):
    """Targets that together are a point, to whose distances the metric is drawn. It also measures hashing."""

    measure: Measure = Measure(
        "MAE",
        "MAE is the mean size of an error, so lower is better",
        higher_is_better=False,
    )
    goal: Goal = Goal(
        measure="MAE",
        achieved="The saved model's estimates of a pose's numbers are off by {value} on average",
        trivial="Mean",
        guessed="always answering with the mean pose, by {value}",
        is_share=False,
        limits=(0, np.inf),
    )

    def supervision(self, train: Subset, X: Matrix) -> Supervision:
        return NearbyTargets(X, self.as_points(train), train.examples.seed)

    def mixes_units(self, dataset: Dataset) -> bool:
        """Return True for such as metres beside degrees."""
        spreads = np.ptp([item.label for item in dataset.items], axis=0)
        return bool(spreads.max() > _ANOTHER_UNIT * spreads[spreads > 0].min(initial=np.inf))

    def losses(self, errors: np.ndarray) -> np.ndarray:
        return np.abs(errors)

    def evaluate(self, predictor: Regressor, test: Subset) -> Estimates:
        results = self.validate(predictor, test)
        if isinstance(predictor, ReferenceRegressor):
            return results
        searches = self.search_by_hashing(predictor, test, N_HASHED)
        differences = (predictor.angles.difference(predictor.average(one), test.targets) for one in searches.neighbors)
        errors = [np.abs(own / results.units).mean(axis=1) for own in differences]
        exact = searches.neighbors[EXACT].entries
        nearest = predictor.gallery.rows[exact[:, np.resize(np.arange(exact.shape[1]), _NEIGHBORS_KEPT)]]
        return replace(
            results,
            observed={"hashed errors": np.column_stack(errors), "searched": searches.searched, "nearest": nearest},
        )

    def measures(self, results: Estimates, examples: Examples) -> dict[str, float]:
        figures = super().measures(results, examples)
        if results.observed:
            figures["hashed_MAE"] = float(results.observed["hashed errors"][:, CHOSEN].mean())
            figures["share_searched"] = float(results.observed["searched"][:, CHOSEN].mean())
        return figures
