"""Classification: naming an item's one class."""

from dataclasses import dataclass, field, replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.encoders.encoder import Encoder
from pipelines.options.settings import Settings
from pipelines.problems.classification.classifiers import Classifier, FitClassifier, fit_vote
from pipelines.problems.classification.measures import (
    ACCURACY,
    BALANCED_ACCURACY,
    BalancedResults,
    ClassResults,
    balanced_accuracy,
    balanced_scores,
    class_aucs,
    log_loss,
    ranks_of,
)
from pipelines.problems.classification.study import Folding, Study
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.problem import Problem, Scored, codes_in
from pipelines.training.results import Goal, HeldOutResults, Measure, mean_score
from pipelines.training.splits import Split

NAMING_THE_CLASS = Goal(
    measure="accuracy",
    achieved="The saved model names the right class for {value} of {items}",
    trivial="Majority",
    guessed="always naming the commonest class, for {value}",
)


@dataclass(frozen=True, kw_only=True)
class Classification(Problem[Classifier, ClassResults]):
    """A case is an item, or where the features say so each of its windows."""

    measure: Measure = ACCURACY  # or BALANCED_ACCURACY, under which a rare class counts as much as a common one
    goal: Goal = NAMING_THE_CLASS
    fit_classifier: FitClassifier = fit_vote
    folding: Folding = field(default_factory=Folding)
    studies: tuple[Study, ...] = ()
    ignores_unseen_classes: bool = False  # whether a case is left out, or else wrong, if training lacks its class

    @property
    def results_type(self) -> type[ClassResults]:
        return BalancedResults if self.measure == BALANCED_ACCURACY else ClassResults

    @property
    def deploys_findings(self) -> bool:
        return any(type(study).equip is not Study.equip for study in self.studies)

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return self.folding.split(dataset, settings)

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Classifier:
        return self.fit_classifier(candidate, train, encoder)

    def validate(self, predictor: Classifier, held_out: Subset) -> ClassResults:
        return self._judge(predictor, predictor.uncalibrated_scores(held_out.vectors), held_out)

    def calibrate(self, predictor: Classifier, validation: ClassResults) -> Classifier:
        return predictor.calibrated(validation.probabilities, validation.truth)

    def evaluate(self, predictor: Classifier, test: Subset) -> ClassResults:
        scores = predictor.class_scores(test.vectors)
        results = self._judge(predictor, scores, test)
        if test.examples.features.windows_are_cases:
            results.observed["whole items"] = (
                predictor.decide(test.mean_by_item(scores)) == test.examples.codes[test.rows]
            )
        for study in self.studies:
            results.observed.update(study.observe(predictor, test, results))
        return results

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        codes, rows = train.examples.codes, _case_rows(test)
        sizes = np.bincount(codes[_case_rows(train)], minlength=len(train.examples.classes))
        return self._results(rows, codes[rows], codes[rows] == sizes.argmax(), is_known=sizes[codes[rows]] > 0)

    def measures(self, results: ClassResults, examples: Examples) -> dict[str, float]:
        figures = {self.measure.name: mean_score(results.score)}
        if results.probabilities.size:
            counted = ~np.isnan(results.right)
            probabilities, truth = np.nan_to_num(results.probabilities[counted]), results.truth[counted]
            figures.setdefault("accuracy", mean_score((probabilities.argmax(axis=1) == truth).astype(float)))
            figures["AUC"] = mean_score(np.array(list(class_aucs(probabilities, truth).values())))
            figures["log_loss"] = log_loss(probabilities, truth)
        if "whole items" in results.observed:
            figures["segment_accuracy"] = float(results.observed["whole items"].mean())
        return figures | {name: value for study in self.studies for name, value in study.measures(results).items()}

    def score(self, predictor: Classifier, new: Subset) -> Scored:
        """A class that the model lacks counts as wrong, as does a refusal, since another model may do better."""
        rows, classes = _case_rows(new), predictor.gallery.classes
        answers, notes = _answer_new_items(predictor, new)
        truth = codes_in(classes, new)[np.searchsorted(new.owners, rows)]
        if n_unknown := len(set(rows[truth >= len(classes)])):
            notes.insert(0, f"{n_unknown:,} items are of classes that the model lacks, and count as wrong.")
        results = self._results(rows, truth, answers == truth, is_known=np.ones(len(rows), bool))
        if self.measure == BALANCED_ACCURACY:
            return Scored(results, {"accuracy": float(results.right.mean())}, notes)
        return Scored(results, {"balanced_accuracy": balanced_accuracy(results.right, truth)}, notes)

    def follow_up(self, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        for study in self.studies:
            study.follow_up(self.fit_classifier, evaluation, experiment)

    def fit_deployed(self, evaluation: Evaluation[ClassResults], experiment: Experiment) -> Classifier:
        classifier = super().fit_deployed(evaluation, experiment)
        for study in self.studies:
            classifier = study.equip(classifier, evaluation, experiment)
        return classifier

    def _judge(self, predictor: Classifier, scores: np.ndarray, held_out: Subset) -> ClassResults:
        rows, scores = _case_rows(held_out), _by_case(scores, held_out)
        truth, predicted = held_out.examples.codes[rows], predictor.decide(scores)
        ranks = ranks_of(scores, truth)
        results = self._results(rows, truth, predicted == truth, is_known=np.isfinite(ranks))
        results = replace(results, predicted=predicted, rank=ranks)
        return replace(results, probabilities=scores) if predictor.scores_are_probabilities else results

    def _results(self, rows: np.ndarray, truth: np.ndarray, is_right: np.ndarray, is_known: np.ndarray) -> ClassResults:
        right = np.where(is_known | (not self.ignores_unseen_classes), is_right, np.nan)
        score = balanced_scores(right, truth) if self.measure == BALANCED_ACCURACY else right
        return self.results_type(rows=rows, score=score, truth=truth, right=right)


def _case_rows(subset: Subset) -> np.ndarray:
    return subset.owners if subset.examples.features.windows_are_cases else subset.rows


def _by_case(scores: np.ndarray, subset: Subset) -> np.ndarray:
    features = subset.examples.features
    return scores if features.windows is None or features.windows_are_cases else subset.mean_by_item(scores)


def _answer_new_items(predictor: Classifier, new: Subset) -> tuple[np.ndarray, list[str]]:
    """Return a class for each case, or -1 where the model refuses the item; and notes on what it refused or changed."""
    examples, items = new.examples, new.examples.items
    features = predictor.conformed(examples.dataset, replace(examples.features, failures={}, notes={}))
    refusals = [f"{items[row].id}: {reason}" for row, reason in sorted(features.failures.items())]
    if not features.rows:
        raise InputError(f"None of the new items can be scored, such as {refusals[0]}.")
    scores = np.zeros((len(new.owners), len(predictor.gallery.classes)))
    scores[np.isin(new.owners, features.rows)] = predictor.class_scores(features.vectors)
    answers = np.where(np.isin(_case_rows(new), features.rows), predictor.decide(_by_case(scores, new)), -1)
    notes = [f"{len(refusals):,} items get no answer and count as wrong, such as {refusals[0]}."] if refusals else []
    if changed := [f"{items[row].id}: {features.notes[row]}" for row in features.rows if row in features.notes]:
        notes.append(f"{len(changed):,} items were adjusted first, such as {changed[0]}.")
    return answers, notes
