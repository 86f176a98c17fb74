"""Regression: a prediction is the weighted mean of the nearest items' targets."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.evaluation.candidates import Candidate, Estimator
from pipelines.evaluation.problem import Problem, Scored
from pipelines.evaluation.results import HeldOutResults, Job, Measure, optional
from pipelines.media.medium import Medium
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.regressor import Regressor
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.problems.fitting import fit_space, without_copies
from pipelines.problems.hashing import CHOSEN, EXACT, Hashing
from pipelines.problems.regression.targets import NearbyTargets, Targets
from pipelines.problems.supervision import Supervision

N_HASHED = 10
_NEIGHBORS_KEPT = 3


@dataclass(frozen=True, kw_only=True)
class Estimates(HeldOutResults):
    errors: np.ndarray  # (items, targets)
    widths: np.ndarray  # half of each interval's, or NaN for a reference
    # Where hashing is measured.
    hashed_errors: np.ndarray = optional()  # (items, searches)
    searched: np.ndarray = optional()
    nearest: np.ndarray = optional()  # the rows of the nearest training items


@dataclass(frozen=True, kw_only=True)
class Estimation(Problem[Regressor, Estimates]):
    """What the kinds of regression share: the predictor and its intervals."""

    coverage: float = flag(
        "The share of true values that the prediction intervals should hold.",
        parsers.number(0.01, 0.999),
        default="0.9",
    )

    @property
    def results_type(self) -> type[Estimates]:
        return Estimates

    @abstractmethod
    def supervision(self, train: Subset, X: Matrix) -> Supervision: ...

    @abstractmethod
    def losses(self, errors: np.ndarray) -> np.ndarray:
        """What the measure takes the mean of."""

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Regressor:
        train = train.shared(without_copies)
        fitted = fit_space(candidate, train, medium, self.supervision)
        names = train.examples.dataset.schema.label_columns
        gallery = replace(Gallery.of(train, fitted.points()), classes=names, labels=train.targets)
        if candidate.unlearned and candidate.unlearned.estimator:
            estimator = candidate.unlearned.estimator(len(train), train.examples.seed).fit(fitted.X, train.targets)
            return _Reference(space=fitted.space, gallery=gallery, estimator=estimator)
        return Regressor.fit(fitted.space, gallery)

    def validate(self, predictor: Regressor, held_out: Subset) -> Estimates:
        estimates, widths = predictor.estimate(held_out.vectors)
        errors = estimates - held_out.targets
        return Estimates(rows=held_out.rows, score=self.losses(errors).mean(axis=1), errors=errors, widths=widths)

    def calibrate(self, predictor: Regressor, validation: Estimates) -> Regressor:
        return predictor.calibrated(np.abs(validation.errors) / validation.widths, self.coverage)

    def evaluate(self, predictor: Regressor, test: Subset) -> Estimates:
        return self.validate(predictor, test)

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        errors = without_copies(train).targets.mean(axis=0) - test.targets
        return HeldOutResults(rows=test.rows, score=self.losses(errors).mean(axis=1))

    def score(self, predictor: Regressor, new: Subset) -> Scored:
        if new.targets.shape[1] != len(predictor.gallery.classes):
            raise InputError(f"The new items need a value for each of {', '.join(predictor.gallery.classes)}.")
        results = self.validate(predictor, new)
        errors = np.abs(results.errors)
        return Scored(results, {"MAE": float(errors.mean()), "coverage": float((errors <= results.widths).mean())})

    def measures(self, results: Estimates, examples: Examples) -> dict[str, float]:
        measure = self.measure
        figures = {measure.name: measure.of_mean_score(results.score.mean())}
        if not np.isnan(results.widths).any():
            figures["coverage"] = (np.abs(results.errors) <= results.widths).mean()
            figures["interval_width"] = 2 * results.widths.mean()
        names = examples.dataset.schema.label_columns
        if len(names) > 1:
            by_target = measure.of_mean_score(self.losses(results.errors).mean(axis=0))
            figures |= {f"{measure.name} of {name}": own for name, own in zip(names, by_target, strict=True)}
        return {name: float(value) for name, value in figures.items()}


@dataclass(frozen=True, kw_only=True)
class Regression(Estimation):
    measure = Measure(
        "RMSE",
        "RMSE is the typical size of an error, in the target's own unit, so lower is better",
        higher_is_better=False,
        of_mean_score=np.sqrt,
    )
    job = Job(
        measure="RMSE",
        achieved="The saved model's predictions are typically off by {value}",
        trivial="Mean",
        guessed="always answering with the mean, by {value}",
        is_share=False,
        limits=(0, np.inf),
    )

    def supervision(self, train: Subset, X: Matrix) -> Supervision:
        return Targets(X, train.targets)

    def losses(self, errors: np.ndarray) -> np.ndarray:
        return errors**2

    def measures(self, results: Estimates, examples: Examples) -> dict[str, float]:
        from sklearn.metrics import r2_score

        truth = examples.targets[results.rows]
        return super().measures(results, examples) | {
            "MAE": float(np.abs(results.errors).mean()),
            "R2": float(r2_score(truth, truth + results.errors)),
        }


@dataclass(frozen=True, kw_only=True)
class PoseRegression(Hashing, Estimation):
    """Targets that together are a point, to whose distances the metric is drawn. It also measures hashing."""

    measure = Measure(
        "MAE",
        "MAE is the mean size of an error, in the target's own unit, so lower is better",
        higher_is_better=False,
    )
    job = Job(
        measure="MAE",
        achieved="The saved model's estimates of a pose's numbers are off by {value} on average",
        trivial="Mean",
        guessed="always answering with the mean pose, by {value}",
        is_share=False,
        limits=(0, np.inf),
    )

    def supervision(self, train: Subset, X: Matrix) -> Supervision:
        return NearbyTargets(X, train.targets, train.examples.seed)

    def losses(self, errors: np.ndarray) -> np.ndarray:
        return np.abs(errors)

    def evaluate(self, predictor: Regressor, test: Subset) -> Estimates:
        results = self.validate(predictor, test)
        if isinstance(predictor, _Reference):
            return results
        searches = self.search_by_hashing(predictor, test, N_HASHED)
        errors = [np.abs(predictor.average(found) - test.targets).mean(axis=1) for found in searches.neighbors]
        exact = searches.neighbors[EXACT].entries
        nearest = predictor.gallery.rows[exact[:, np.resize(np.arange(exact.shape[1]), _NEIGHBORS_KEPT)]]
        return replace(results, hashed_errors=np.column_stack(errors), searched=searches.searched, nearest=nearest)

    def measures(self, results: Estimates, examples: Examples) -> dict[str, float]:
        figures = super().measures(results, examples)
        if results.hashed_errors.size:
            figures["hashed_MAE"] = float(results.hashed_errors[:, CHOSEN].mean())
            figures["share_searched"] = float(results.searched[:, CHOSEN].mean())
        return figures


@dataclass(frozen=True, eq=False, kw_only=True)
class _Reference(Regressor):
    """An estimator answers in place of the neighbours, with no interval. It is never saved."""

    estimator: Estimator
    bandwidth: float = np.nan
    stretch: np.ndarray = optional()

    def estimate(self, vectors: Matrix) -> tuple[np.ndarray, np.ndarray]:
        estimates = self.estimator.predict(self.space.preprocess(vectors)).reshape(len(vectors), -1)
        return estimates, np.full(estimates.shape, np.nan)
