"""How regressors are fitted and scored."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pipelines.kernel_regression._model import RegressionModel
from pipelines.kernel_regression._smoother import Smoother
from pipelines.readers.tables.columns import Columns
from pipelines.study.candidates import Candidate
from pipelines.study.encoding import Encoding
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome
from pipelines.study.space import fit_space

_N_BANDS = 8


class RegressionExperiment(Experiment):
    @cached_property
    def targets(self) -> np.ndarray:
        return np.array([item.label for item in self.dataset.items])

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Any]:
        encoding = Encoding.fit(self.vectors[rows], Columns(**self.dataset.about["columns"]))
        X, targets, seed = encoding.apply(self.vectors[rows]), self.targets[rows], self.settings.seed

        def fit(candidate: Candidate) -> Any:
            if candidate.role == "reference":
                return encoding, _reference(candidate.method, len(rows), seed).fit(X, targets)
            regresses = candidate.role == "learned" and is_regressor(candidate.estimator(seed))
            space = fit_space(candidate, seed, X, targets if regresses else _bands(targets[:, 0]))
            return Smoother.fit(encoding, space, space.embed(X), targets)

        return fit

    def answer(self, fitted: Any, rows: np.ndarray, *, validating: bool) -> Outcome:
        if isinstance(fitted, Smoother):
            predicted, widths = fitted.predict(self.vectors[rows])
        else:
            predicted = fitted[1].predict(fitted[0].apply(self.vectors[rows])).reshape(len(rows), -1)
            widths = np.full(predicted.shape, np.nan)
        errors = predicted - self.targets[rows]
        return {"score": (errors**2).mean(axis=1), "errors": errors, "widths": widths}

    def measure_of(self, mean_score: Any) -> Any:
        return np.sqrt(mean_score)

    def calibrate(self, fitted: Any, validation: Outcome) -> Any:
        if not isinstance(fitted, Smoother):
            return fitted
        return fitted.calibrated(np.abs(validation["errors"]) / validation["widths"], self.settings.options["coverage"])

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        errors, widths, truth = outcome["errors"], outcome["widths"], self.targets[rows]
        figures = {
            "RMSE": np.sqrt(outcome["score"].mean()),
            "MAE": np.abs(errors).mean(),
            "R2": r2_score(truth, truth + errors),
        }
        if not np.isnan(widths).any():
            figures |= {"coverage": (np.abs(errors) <= widths).mean(), "interval_width": 2 * widths.mean()}
        if errors.shape[1] > 1:
            names = self.dataset.about["labels"]
            figures |= {f"RMSE of {n}": np.sqrt(np.mean(own**2)) for n, own in zip(names, errors.T, strict=True)}
        return {name: float(value) for name, value in figures.items()}

    def final_model(self, evaluation: Evaluation) -> RegressionModel:
        return RegressionModel.of(self, evaluation.deployed.method, self.refit(evaluation))


def _reference(method: str, n_rows: int, seed: int) -> Any:
    if method == "Mean":
        return DummyRegressor()
    if method == "Ridge":
        return make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e5, 17)))
    # Enough rows allow more trees, stopped by a part of the training rows.
    many, leaf = n_rows >= 2000, int(np.clip(n_rows // 20, 2, 20))
    trees = HistGradientBoostingRegressor(
        max_iter=1000 if many else 200 if n_rows >= 500 else 100,
        early_stopping=many,
        min_samples_leaf=leaf,
        random_state=seed,
    )
    return MultiOutputRegressor(trees)


def _bands(target: np.ndarray) -> np.ndarray:
    """Classes for the methods that need them: bands of the target that hold equally many rows."""
    count = int(np.clip(len(target) // 10, 2, _N_BANDS))
    return np.digitize(target, np.quantile(target, np.arange(1, count) / count), right=True)
