"""Classification of a table's rows, with probabilities, where a rare class counts as much as a common one."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

import mlcore
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.evaluation.candidates import Candidate, Estimator
from pipelines.evaluation.problem import Problem, Scored, codes_in
from pipelines.evaluation.results import Job, mean_score, optional
from pipelines.media.medium import Medium
from pipelines.media.tables.encoding import Encoding
from pipelines.model.calibration import ClassCalibration
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.case_classifier import CaseClassifier, best_width
from pipelines.model.predictors.column_probe import ColumnProbe
from pipelines.problems.classification.balanced import BALANCED_ACCURACY, BalancedResults, balanced_scores
from pipelines.problems.classification.classifying import score_classes
from pipelines.problems.fitting import Fitted, fit_space, without_copies
from pipelines.problems.supervision import ClassLabels

MOST_COLUMNS_PROBED = 40
_ROWS_SHUFFLED = 400


@dataclass(frozen=True, kw_only=True)
class CaseResults(BalancedResults):
    decided: np.ndarray
    probabilities: np.ndarray  # (items, classes); in validation, the vote's shares
    column_losses: np.ndarray = optional()  # (folds, columns): the rise in log loss when each is shuffled


@dataclass(frozen=True, kw_only=True)
class CaseClassification(Problem[CaseClassifier, CaseResults]):
    measure = BALANCED_ACCURACY
    job = Job(
        measure="balanced_accuracy",
        achieved="Averaged over the classes, the saved model finds {value} of a class's {items}",
        trivial="Majority",
        guessed="always naming the commonest class finds {value}",
    )

    @property
    def results_type(self) -> type[CaseResults]:
        return CaseResults

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> CaseClassifier:
        train = train.shared(without_copies)
        fitted = fit_space(candidate, train, medium, ClassLabels.of)
        space, gallery = fitted.space, Gallery.of(train, fitted.points())
        if candidate.unlearned and candidate.unlearned.estimator:
            estimator = candidate.unlearned.estimator(len(train), train.examples.seed).fit(fitted.X, train.codes)
            return _Reference(space=space, gallery=gallery, estimator=estimator)
        # ModernNCA has set its scale on held-out rows. Its training rows would ask for too sharp a vote.
        width = 1.0 if isinstance(space.metric, mlcore.ModernNCA) and not space.cosine else best_width(gallery)
        return CaseClassifier(space=space, gallery=gallery, width=width, probe=_probe(fitted, train))

    def validate(self, predictor: CaseClassifier, held_out: Subset) -> CaseResults:
        return _results(predictor, predictor.shares(held_out.vectors), held_out)

    def calibrate(self, predictor: CaseClassifier, validation: CaseResults) -> CaseClassifier:
        return replace(predictor, calibration=ClassCalibration.fit(validation.probabilities, validation.truth))

    def evaluate(self, predictor: CaseClassifier, test: Subset) -> CaseResults:
        results = _results(predictor, predictor.class_scores(test.vectors), test)
        if predictor.probe and predictor.space.metric:
            return replace(results, column_losses=_column_losses(predictor, predictor.probe.columns, test)[None])
        return results

    def guess(self, train: Subset, test: Subset) -> BalancedResults:
        sizes = np.bincount(train.shared(without_copies).codes, minlength=len(train.examples.classes))
        right = np.where(sizes[test.codes] > 0, test.codes == sizes.argmax(), np.nan)
        return BalancedResults(rows=test.rows, score=balanced_scores(right, test.codes), truth=test.codes, right=right)

    def score(self, predictor: CaseClassifier, new: Subset) -> Scored:
        truth, decided = codes_in(predictor.gallery.classes, new), predictor.decide(predictor.class_scores(new.vectors))
        results, _, notes = score_classes(decided, truth, new.rows, predictor)
        balanced = replace(results, score=balanced_scores(results.score, truth))
        return Scored(balanced, {"accuracy": float(results.score.mean())}, notes)

    def measures(self, results: CaseResults, examples: Examples) -> dict[str, float]:
        counted = ~np.isnan(results.right)
        probabilities, truth = np.nan_to_num(results.probabilities[counted]), results.truth[counted]
        return {
            self.measure.name: mean_score(results.score),
            "accuracy": mean_score((probabilities.argmax(axis=1) == truth).astype(float)),
            "AUC": mean_score(np.array(list(class_aucs(probabilities, truth).values()))),
            "log_loss": _log_loss(probabilities, truth),
        }


def class_aucs(probabilities: np.ndarray, truth: np.ndarray) -> dict[int, float]:
    """For each class, against all the others."""
    codes = np.unique(truth).tolist()
    if len(codes) < 2:
        return {}
    return {code: mlcore.evaluation.roc_auc(truth == code, np.nan_to_num(probabilities[:, code])) for code in codes}


def _results(predictor: CaseClassifier, probabilities: np.ndarray, held_out: Subset) -> CaseResults:
    truth, decided = held_out.codes, predictor.decide(probabilities)
    right = np.where(np.isnan(probabilities[np.arange(len(truth)), truth]), np.nan, decided == truth)
    return CaseResults(
        rows=held_out.rows,
        score=balanced_scores(right, truth),
        truth=truth,
        right=right,
        decided=decided,
        probabilities=probabilities,
    )


def _log_loss(probabilities: np.ndarray, truth: np.ndarray) -> float:
    return mean_score(-np.log(np.maximum(probabilities[np.arange(len(truth)), truth], 1e-12)))


def _probe(fitted: Fitted, train: Subset) -> ColumnProbe | None:
    """Of a wide table, it tries the columns whose values differ most between the classes."""
    from sklearn.feature_selection import f_classif

    features = train.examples.dataset.schema.features
    if not features.names:
        return None
    with warnings.catch_warnings(action="ignore"):  # of constant columns
        differences = np.nan_to_num(f_classif(fitted.X, train.codes)[0])
    by_column = np.zeros(len(features.names))
    np.maximum.at(by_column, fitted.space.step(Encoding).sources, differences)
    columns = np.sort(np.argsort(-by_column, kind="stable")[:MOST_COLUMNS_PROBED])
    return ColumnProbe.fit(features, columns, train.vectors)


def _column_losses(predictor: CaseClassifier, columns: np.ndarray, test: Subset) -> np.ndarray:
    random = np.random.default_rng(test.examples.seed)
    some = test.examples.subset(random.permutation(test.rows)[:_ROWS_SHUFFLED])
    unshuffled = _log_loss(predictor.class_scores(some.vectors), some.codes)
    rises = np.zeros(some.vectors.shape[1])
    for column in columns:
        shuffled = some.vectors.copy()
        shuffled[:, column] = random.permutation(shuffled[:, column])
        rises[column] = _log_loss(predictor.class_scores(shuffled), some.codes) - unshuffled
    return rises


@dataclass(frozen=True, eq=False, kw_only=True)
class _Reference(CaseClassifier):
    """An estimator answers in place of the neighbours. It is never saved."""

    estimator: Estimator
    width: float = np.nan

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if np.ptp(np.nan_to_num(probabilities), axis=0).any():
            return super().decide(probabilities)
        return np.nanargmax(probabilities, axis=1)  # the majority's, under which all classes would tie

    def shares(self, vectors: Matrix) -> np.ndarray:
        shares = np.full((len(vectors), len(self.gallery.classes)), np.nan)
        shares[:, np.unique(self.gallery.labels)] = self.estimator.predict_proba(self.space.preprocess(vectors))
        return shares
