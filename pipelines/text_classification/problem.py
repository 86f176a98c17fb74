"""Classifying texts, with figures on how often the model calls one unknown."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.encoders.encoder import Encoder
from pipelines.io.text import counted
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import Classifier, FitClassifier
from pipelines.problems.classification.measures import ClassResults
from pipelines.problems.classification.study import Study
from pipelines.text_classification.classifier import TextClassifier, fit_text_classifier
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.problem import Unmeasured
from pipelines.training.unmeasured import advice_on_labels


@dataclass(frozen=True, kw_only=True)
class _CalledUnknown(Study):
    def observe(self, classifier: TextClassifier, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        return {"unknown": classifier.chances_of_unknown(test.vectors) > 0.5}

    def measures(self, results: ClassResults) -> dict[str, float]:
        is_unknown = results.observed["unknown"]
        right = np.nan_to_num(results.right) * ~is_unknown
        return {"called_unknown": float(is_unknown.mean()), "accuracy_with_unknown": float(right.mean())}

    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        figures = evaluation.metrics["results"][evaluation.metrics["deployed"]]
        if figures["called_unknown"]:
            evaluation.metrics["cautions"].append(
                f"It answers unknown for {figures['called_unknown']:.1%} of the held-out texts, as they are unlike "
                f"every labelled one. If those count as wrong, {figures['accuracy_with_unknown']:.0%} are right."
            )


@dataclass(frozen=True, kw_only=True)
class TextClasses(Classification):
    fit_classifier: FitClassifier = fit_text_classifier
    studies: tuple[Study, ...] = (_CalledUnknown(),)

    def fit_unmeasured(
        self, candidate: Candidate, examples: Examples, unlabelled: Examples, encoder: Encoder
    ) -> Classifier:
        corpus = max(examples.everything, unlabelled.everything, key=len)
        return fit_text_classifier(candidate, examples.everything, encoder, corpus)

    def explain_unmeasured(self, predictor: Classifier, examples: Examples, items: str) -> Unmeasured:
        basis = f"Classes are suggested by a vote of your {counted(len(examples.items), 'labelled text')}."
        return Unmeasured(basis, advice_on_labels(examples, items, "label") + " Each class needs several.")
