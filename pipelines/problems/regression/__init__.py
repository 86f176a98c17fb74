"""Regression: a prediction is the weighted mean of the nearest items' targets."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.labels.angles import Angles
from pipelines.model.gallery import Gallery
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.problems.fitting import fit_space, without_copies
from pipelines.problems.regression.regressor import Regressor
from pipelines.problems.regression.targets import Targets
from pipelines.problems.supervision import Supervision
from pipelines.training.candidates import Candidate, Estimator
from pipelines.training.problem import Problem, Scored
from pipelines.training.results import Goal, HeldOutResults, Measure, optional


@dataclass(frozen=True, kw_only=True)
class Estimates(HeldOutResults):
    errors: np.ndarray  # (items, targets)
    units: np.ndarray  # in which each error counts towards the measure
    widths: np.ndarray  # half of each interval's, or NaN for a reference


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
        """Return the losses whose mean is the measure."""

    @abstractmethod
    def mixes_units(self, dataset: Dataset) -> bool:
        """Return True if each target must be measured in its own deviations, so that none outweighs the others."""

    def goal_for(self, dataset: Dataset) -> Goal:
        if not self.mixes_units(dataset):
            return self.goal
        return replace(self.goal, achieved=self.goal.achieved.replace("{value}", "{value} standard deviations"))

    def units(self, known: np.ndarray, dataset: Dataset) -> np.ndarray:
        """Return what to divide each target by, given the `known` targets."""
        if not self.mixes_units(dataset):
            return np.ones(known.shape[1])
        deviations = Angles.of(dataset).deviations(known)
        return np.where(deviations > 0, deviations, 1)

    def as_points(self, train: Subset) -> np.ndarray:
        """Return the targets as points, between which the Euclidean distance is the one that matters."""
        dataset = train.examples.dataset
        angles, units = Angles.of(dataset), self.units(train.targets, dataset)
        return angles.as_points(train.targets) / np.append(units, units[angles.columns])

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Regressor:
        train = train.shared(without_copies)
        fitted = fit_space(candidate, train, encoder, self.supervision)
        names = train.examples.dataset.schema.label_columns
        gallery = replace(Gallery.of(train, fitted.points()), classes=names, labels=train.targets)
        angles = Angles.of(train.examples.dataset)
        if candidate.unlearned and candidate.unlearned.estimator:
            estimator = candidate.unlearned.estimator(len(train), train.examples.seed)
            estimator.fit(fitted.X, angles.as_points(train.targets))
            return ReferenceRegressor(space=fitted.space, gallery=gallery, angles=angles, estimator=estimator)
        return Regressor.fit(fitted.space, gallery, angles)

    def validate(self, predictor: Regressor, held_out: Subset) -> Estimates:
        return self._estimates(predictor, held_out, self.units(predictor.gallery.labels, held_out.examples.dataset))

    def _estimates(self, predictor: Regressor, held_out: Subset, units: np.ndarray) -> Estimates:
        estimates, widths = predictor.estimate(held_out.vectors)
        errors = predictor.angles.difference(estimates, held_out.targets)
        score = self.losses(errors / units).mean(axis=1)
        all_units = np.tile(units, (len(errors), 1))
        return Estimates(rows=held_out.rows, score=score, errors=errors, units=all_units, widths=widths)

    def calibrate(self, predictor: Regressor, validation: Estimates) -> Regressor:
        return predictor.calibrated(np.abs(validation.errors) / validation.widths, self.coverage)

    def evaluate(self, predictor: Regressor, test: Subset) -> Estimates:
        return self.validate(predictor, test)

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        known, dataset = without_copies(train).targets, train.examples.dataset
        angles = Angles.of(dataset)
        errors = angles.difference(angles.mean(known), test.targets) / self.units(known, dataset)
        return HeldOutResults(rows=test.rows, score=self.losses(errors).mean(axis=1))

    def score(self, predictor: Regressor, new: Subset) -> Scored:
        if new.targets.shape[1] != len(predictor.gallery.classes):
            raise InputError(f"The new items need a value for each of {', '.join(predictor.gallery.classes)}.")
        # The new items' own deviations, so that two models are measured alike.
        results = self._estimates(predictor, new, self.units(new.targets, new.examples.dataset))
        errors = np.abs(results.errors)
        coverage = (errors <= results.widths).mean()
        return Scored(results, {"MAE": float((errors / results.units).mean()), "coverage": float(coverage)})

    def measures(self, results: Estimates, examples: Examples) -> dict[str, float]:
        measure = self.measure
        figures = {measure.name: measure.of_mean_score(results.score.mean())}
        if not np.isnan(results.widths).any():
            figures["coverage"] = (np.abs(results.errors) <= results.widths).mean()
            figures["interval_width"] = 2 * (results.widths / results.units).mean()
        names = examples.dataset.schema.label_columns
        if len(names) > 1:
            by_target = measure.of_mean_score(self.losses(results.errors).mean(axis=0))
            figures |= {f"{measure.name} of {name}": own for name, own in zip(names, by_target, strict=True)}
        return {name: float(value) for name, value in figures.items()}


@dataclass(frozen=True, kw_only=True)
class Regression(Estimation):
    measure: Measure = Measure(
        "RMSE",
        "RMSE is the typical size of an error, so lower is better",
        higher_is_better=False,
        of_mean_score=np.sqrt,
    )
    goal: Goal = Goal(
        measure="RMSE",
        achieved="The saved model's predictions are typically off by {value}",
        trivial="Mean",
        guessed="always answering with the mean, by {value}",
        is_share=False,
        limits=(0, np.inf),
    )

    def supervision(self, train: Subset, X: Matrix) -> Supervision:
        return Targets(X, self.as_points(train))

    def mixes_units(self, dataset: Dataset) -> bool:
        return len(dataset.items[0].label) > 1

    def losses(self, errors: np.ndarray) -> np.ndarray:
        return errors**2

    def measures(self, results: Estimates, examples: Examples) -> dict[str, float]:
        from sklearn.metrics import r2_score

        angles, truth = Angles.of(examples.dataset), examples.targets[results.rows]
        centred = angles.difference(truth, angles.mean(truth))
        return super().measures(results, examples) | {
            "MAE": float(np.abs(results.errors / results.units).mean()),
            "R2": float(r2_score(centred, centred + results.errors)),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferenceRegressor(Regressor):
    """An estimator answers in place of the neighbours, with no interval. It is never saved."""

    estimator: Estimator
    bandwidth: float = np.nan
    stretch: np.ndarray = optional()

    def estimate(self, vectors: Matrix) -> tuple[np.ndarray, np.ndarray]:
        points = self.estimator.predict(self.space.preprocess(vectors)).reshape(vectors.shape[0], -1)
        estimates = self.angles.from_points(points)
        return estimates, np.full(estimates.shape, np.nan)
