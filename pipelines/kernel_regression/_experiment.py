"""How regressors are fitted and scored."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pipelines.kernel_regression._model import RegressionModel
from pipelines.media.tables.columns import Columns
from pipelines.study.candidates import Candidate
from pipelines.study.encoding import Encoding
from pipelines.study.estimates import EstimatingExperiment, supervision_from_targets
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Outcome
from pipelines.study.smoother import Smoother
from pipelines.study.space import fit_space


class RegressionExperiment(EstimatingExperiment):
    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Any]:
        encoding = Encoding.fit(self.vectors[rows], Columns(**self.dataset.about["columns"]))
        X, targets, seed = encoding.apply(self.vectors[rows]), self.targets[rows], self.settings.seed

        def fit(candidate: Candidate) -> Any:
            if candidate.role == "reference":
                return encoding, _reference(candidate.method, len(rows), seed).fit(X, targets)
            space = fit_space(candidate, seed, X, supervision_from_targets(candidate, targets))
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

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        errors, truth = outcome["errors"], self.targets[rows]
        figures = {
            "RMSE": np.sqrt(outcome["score"].mean()),
            "MAE": np.abs(errors).mean(),
            "R2": r2_score(truth, truth + errors),
        }
        return self.with_details(figures, outcome, "RMSE", np.sqrt(np.mean(errors**2, axis=0)))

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
