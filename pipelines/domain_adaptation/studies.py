"""How well a transform carries over to classes that have no labels in the target."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from pipelines.domain_adaptation.classifier import fit_across_domains, in_target
from pipelines.domain_adaptation.reading import source_rows
from pipelines.problems.classification.classifiers import FitClassifier
from pipelines.problems.classification.measures import ClassResults, ranks_of
from pipelines.problems.classification.study import Study
from pipelines.problems.unseen import hidden_classes
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import CannotFit, fitting
from pipelines.training.metrics import figure
from pipelines.training.results import mean_scores

_MOST_FOLDS_HIDDEN = 3


@dataclass(frozen=True, kw_only=True)
class UnlabelledClasses(Study):
    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        if "tuned" in experiment.examples.recipe:  # that network has seen the labels that would be hidden
            return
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
        evaluation.findings["unlabelled_class_chance"] = float(np.mean(chances))

        examples = experiment.examples
        lacking = np.setdiff1d(examples.codes[source_rows(examples)], in_target(examples.everything).codes)
        if len(lacking):
            expected = metrics["results"][metrics["deployed"]]["unlabelled_class_accuracy_among_all"]
            metrics["cautions"].append(
                f"{len(lacking)} class(es) have no target label, so these figures leave them out. When other classes' "
                f"labels were hidden, the saved method's accuracy on them was {figure(expected)}."
            )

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
                train = examples.subset(fold.train)
                is_hidden = np.isin(np.arange(len(examples.classes)), hidden)
                for method in evaluation.results:
                    candidate = evaluation.candidate(method, experiment)
                    with fitting(candidate):
                        scores = fit_across_domains(candidate, train, experiment.encoder, hidden.tolist()).class_scores(
                            asked.vectors
                        )
                    contests = (np.where(is_hidden, scores, np.nan), scores)
                    right[method].append(np.column_stack([1.0 * (ranks_of(own, asked.codes) == 1) for own in contests]))
                chances += [1 / len(hidden)] * len(asked)
        return right, chances
