"""Domain adaptation: labelling a target domain that has few labels, with the help of a source that has many."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.evaluation.candidates import Candidate, Unlearned, has_embedding
from pipelines.evaluation.experiment import Evaluation, Experiment
from pipelines.evaluation.fitting import CannotFit, fitting
from pipelines.evaluation.metrics import figure
from pipelines.evaluation.results import mean_scores
from pipelines.evaluation.splits import Split
from pipelines.media.domains.reading import TARGET, source_rows
from pipelines.media.domains.scaling import fit_source_scaling
from pipelines.media.medium import Medium
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictors.two_domain_classifier import TwoDomainClassifier
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.adaptation.trials import split_target
from pipelines.problems.classification.classifying import Classifying
from pipelines.problems.classification.measures import ClassResults, rank_classes
from pipelines.problems.fitting import fit_space
from pipelines.problems.supervision import ClassLabels
from pipelines.problems.unseen import hidden_classes

POOLED = Unlearned("Pooled")
TARGET_ONLY = Unlearned("Target only")
SOURCE_ONLY = Unlearned("Source only")
_MOST_FOLDS_HIDDEN = 3


@dataclass
class TwoDomainLabels:
    source: Gallery
    target: Gallery
    same_features: bool

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        # Rows of a class without target labels would be told to be unlike every target row.
        source = self.source.take(np.flatnonzero(np.isin(self.source.labels, self.target.labels)))
        if has_embedding(estimator):
            both = source.followed_by(self.target)
            return ClassLabels(both.points, both.labels).fit(estimator)
        if estimator.prior == "auto" and not self.same_features:
            estimator.set_params(prior="zero")
        return estimator.fit(source.points, source.labels, X_target=self.target.points, y_target=self.target.labels)


@dataclass(frozen=True, kw_only=True)
class Adaptation(Classifying[TwoDomainClassifier, ClassResults]):
    target_labels: int | None = flag(
        "Train on this many target labels a class, and test on the rest. Default: folds of them all.",
        parsers.whole(1),
        default=None,
    )
    trials: int = flag("How often --target-labels draws anew.", parsers.whole(1, 1000), default="10")
    hidden: tuple[int, ...] = ()  # classes whose target items count as unlabelled

    @property
    def results_type(self) -> type[ClassResults]:
        return ClassResults

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return split_target(dataset, settings, self.target_labels, self.trials)

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> TwoDomainClassifier:
        train = train.shared(_in_target)
        space, X = fit_space(candidate, train, medium, self._supervision)
        domains = self._supervision(train, X)
        source, target, nothing = domains.source, domains.target, np.arange(0)
        return TwoDomainClassifier(
            space=space,
            source=source.take(nothing) if candidate.unlearned == TARGET_ONLY else source,
            gallery=target.take(nothing) if candidate.unlearned == SOURCE_ONLY else target,
        )

    def evaluate(self, predictor: TwoDomainClassifier, test: Subset) -> ClassResults:
        return rank_classes(predictor.class_scores(test.vectors), test.rows, test.codes)

    def follow_up(self, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        try:
            right, chances = self._classify_without_labels(evaluation, experiment)
        except CannotFit:
            return
        if not right:
            return
        metrics = evaluation.metrics
        for method, parts in right.items():
            among_hidden, among_all = mean_scores(np.concatenate(parts)).tolist()
            metrics["results"][method]["unlabelled_class_accuracy"] = among_hidden
            metrics["results"][method]["unlabelled_class_accuracy_among_all"] = among_all
        metrics["unlabelled_class_chance"] = float(np.mean(chances))

        examples = experiment.examples
        lacking = np.setdiff1d(examples.codes[source_rows(examples)], _in_target(examples.everything).codes)
        if len(lacking):
            expected = metrics["results"][metrics["deployed"]]["unlabelled_class_accuracy_among_all"]
            metrics["cautions"].append(
                f"{len(lacking)} class(es) have no target label, so these figures leave them out. When other classes' "
                f"labels were hidden, the saved method's accuracy on them was {figure(expected)}."
            )

    def _supervision(self, train: Subset, X: np.ndarray) -> TwoDomainLabels:
        target = Gallery.of(train, X).take(np.flatnonzero((train.codes >= 0) & ~np.isin(train.codes, self.hidden)))
        target = replace(target, ids=text_array([name.removeprefix(TARGET) for name in target.ids]))
        return TwoDomainLabels(train.shared(_source), target, train.examples.dataset.source_features is None)

    def _classify_without_labels(
        self, evaluation: Evaluation[ClassResults], experiment: Experiment
    ) -> tuple[dict[str, list[np.ndarray]], list[float]]:
        """Hide half the classes' target labels, and classify their target items: among those classes, and among all.

        Return whether each answer is right, in those two columns, by method; and each one's chance by guessing.
        """
        examples, right, chances = experiment.examples, defaultdict(list), []
        folds = experiment.split.folds[:_MOST_FOLDS_HIDDEN]
        for number, fold in enumerate(experiment.track(folds, "Hiding target labels")):
            in_both = np.intersect1d(examples.codes[fold.train], examples.codes[source_rows(examples)])
            for hidden in hidden_classes(in_both, 2, examples.seed + number):
                asked = examples.subset(np.array(fold.test)[np.isin(examples.codes[fold.test], hidden)])
                if len(hidden) < 2 or not len(asked):
                    continue
                problem, train = replace(self, hidden=tuple(hidden)), examples.subset(fold.train)
                is_hidden = np.isin(np.arange(len(examples.classes)), hidden)
                for method in evaluation.results:
                    candidate = evaluation.candidate(method, experiment)
                    with fitting(candidate):
                        scores = problem.fit(candidate, train, experiment.medium).class_scores(asked.vectors)
                    contests = (np.where(is_hidden, scores, np.nan), scores)
                    right[method].append(
                        np.column_stack([rank_classes(own, asked.rows, asked.codes).score for own in contests])
                    )
                chances += [1 / len(hidden)] * len(asked)
        return right, chances


def _in_target(train: Subset) -> Subset:
    return train.examples.subset(train.rows[~np.isin(train.rows, source_rows(train.examples))])


def _source(train: Subset) -> Gallery:
    source = train.examples.subset(source_rows(train.examples))
    return Gallery.of(source, train.shared(fit_source_scaling).apply(source.vectors))
