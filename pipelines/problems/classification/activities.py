"""Classification of recordings: by the clip for video, and by the window for sensors."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.experiment import Evaluation, Experiment
from pipelines.evaluation.problem import Scored, codes_in
from pipelines.evaluation.results import HeldOutResults, Job, mean_score, optional
from pipelines.evaluation.splits import Split, make_split
from pipelines.media.medium import Medium
from pipelines.media.recordings.wear import Wear
from pipelines.model.predictors.recogniser import Recogniser
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.classification import fit_classifier
from pipelines.problems.classification.classifying import Classifying, guess_majority, score_classes
from pipelines.problems.classification.grouped import GroupedLabels
from pipelines.problems.classification.measures import ClassResults, rank_classes
from pipelines.problems.classification.novelty import measure_novelty

_MOST_TO_LEAVE_OUT_ONE = 10


@dataclass(frozen=True, kw_only=True)
class WindowResults(ClassResults):
    segment_score: np.ndarray = optional()  # where windows are scored: that of each whole item


@dataclass(frozen=True, kw_only=True)
class WindowClassification(Classifying[Recogniser, WindowResults]):
    job = Job(
        measure="accuracy",
        achieved="The saved model names the right activity {value} of the time",
        trivial="Majority",
        guessed="always naming the commonest activity, {value}",
    )

    unknown_rate: float = flag(
        "The share of new recordings that you expect to show an unknown activity.",
        parsers.number(0.001, 0.999),
        default="0.1",
    )

    @property
    def results_type(self) -> type[WindowResults]:
        return WindowResults

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        if dataset.grouped_by and len({item.group for item in dataset.items}) <= _MOST_TO_LEAVE_OUT_ONE:
            return make_split(dataset, settings, stratified=True, n_folds=_MOST_TO_LEAVE_OUT_ONE)
        return make_split(dataset, settings, stratified=True)

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Recogniser:
        classifier = fit_classifier(candidate, train, medium, _supervision)
        return Recogniser(space=classifier.space, gallery=classifier.gallery, n_voters=classifier.n_voters)

    def evaluate(self, predictor: Recogniser, test: Subset) -> WindowResults:
        shares = predictor.class_scores(test.vectors)
        whole = rank_classes(test.mean_by_item(shares), test.rows, test.examples.codes[test.rows])
        if not scores_windows(test.examples):
            return WindowResults(**whole.arrays())
        return WindowResults(**rank_classes(shares, test.owners, test.codes).arrays(), segment_score=whole.score)

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        if scores_windows(test.examples):
            return guess_majority(test.examples, train.owners, test.owners)
        return super().guess(train, test)

    def score(self, predictor: Recogniser, new: Subset) -> Scored:
        if scores_windows(new.examples):
            return _score_windows(predictor, new.examples)
        shares = np.nan_to_num(new.mean_by_item(predictor.class_scores(new.vectors)))
        truth = codes_in(predictor.gallery.classes, new)[np.unique(new.owners, return_index=True)[1]]
        return score_classes(shares.argmax(axis=1), truth, new.rows, predictor)

    def measures(self, results: WindowResults, examples: Examples) -> dict[str, float]:
        figures = super().measures(results, examples)
        if scores_windows(examples):
            figures["segment_accuracy"] = mean_score(results.segment_score)
        return figures

    def follow_up(self, evaluation: Evaluation[WindowResults], experiment: Experiment) -> None:
        deployed = evaluation.deployed(experiment)
        evaluation.metrics["unknown_activity"] = measure_novelty(self.fit, deployed, experiment, self.unknown_rate)

    def fit_deployed(self, evaluation: Evaluation[WindowResults], experiment: Experiment) -> Recogniser:
        recogniser, novelty = super().fit_deployed(evaluation, experiment), evaluation.metrics["unknown_activity"]
        if scores_windows(experiment.examples):
            wear = Wear.of_training(experiment.examples.vectors, experiment.examples.recipe)
            recogniser = replace(recogniser, wear=wear)
        return replace(recogniser, calibration=novelty["calibration"]) if novelty else recogniser


def scores_windows(examples: Examples) -> bool:
    return examples.recipe.get("medium") == "sensors"


def _score_windows(predictor: Recogniser, new: Examples) -> Scored:
    """A recording that gets no answer counts against the model, as another model may have one."""
    features = predictor.conformed(new.dataset, replace(new.features, failures={}, notes={}))
    refusals = [f"{new.items[row].id}: {reason}" for row, reason in sorted(features.failures.items())]
    if not features.rows:
        raise InputError(f"None of the new recordings can be scored, such as {refusals[0]}.")
    owners = new.features.owners
    answers = np.full(len(owners), -1)
    answers[np.isin(owners, features.rows)] = np.nanargmax(predictor.class_scores(features.vectors), axis=1)
    scored = score_classes(answers, codes_in(predictor.gallery.classes, new.everything), owners, predictor)
    notes = [f"{len(refusals):,} items get no answer and count as wrong, such as {refusals[0]}."] if refusals else []
    changed = [f"{new.items[row].id}: {features.notes[row]}" for row in features.rows if row in features.notes]
    if changed:
        notes.append(f"{len(changed):,} items were adjusted first, such as {changed[0]}.")
    return scored._replace(notes=[*scored.notes, *notes])


def _supervision(train: Subset, X: np.ndarray) -> GroupedLabels:
    return GroupedLabels(X, train.codes, train.examples.groups[train.owners])
