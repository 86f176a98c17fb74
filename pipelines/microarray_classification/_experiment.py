"""How classifiers of samples are fitted and scored, and the permutation test."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.svm import SVC

from pipelines.media.extraction import Track
from pipelines.media.given import GIVEN
from pipelines.microarray_classification._genes import Levelling, Selection, rank_genes
from pipelines.microarray_classification._model import GeneModel, SampleClassifier
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import CannotFit, Experiment, Outcome
from pipelines.study.fitting import fit_once, fit_quietly
from pipelines.study.space import Space, fit_space
from pipelines.study.splits import Split
from pipelines.study.voting import accuracies, class_outcome

PERMUTED_SETUP = {"n_genes": 50, "n_voters": 5}
_MOST_FOLDS_PERMUTED = 5
Fitted = tuple[SampleClassifier, Any]  # with the SVM, where that answers instead


class GeneExperiment(Experiment):
    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Fitted]:
        levelling = self._levelling(rows)
        return self._trainer(levelling, levelling.apply(self.vectors[rows]), self.codes[rows])

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        classifier, svm = fitted
        levelled = classifier.levelling.apply(self.vectors[rows])
        if svm is not None:
            return class_outcome(np.eye(len(self.classes))[svm.predict(classifier.embed(levelled))], self.codes[rows])
        outcome = class_outcome(classifier.shares(levelled, len(self.classes)), self.codes[rows])
        if not validating:
            genes, outcome["gene_shares"] = classifier.selection.genes, np.zeros((1, levelled.shape[1]), np.float32)
            outcome["gene_shares"][0, genes] = classifier.space.column_weights(np.ones(len(genes)))
        return outcome

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        return accuracies(outcome, self.codes[rows])

    def follow_up(self, evaluation: Evaluation, split: Split, track: Track) -> dict[str, Any]:
        """Shuffle the labels under a procedure that is fixed beforehand, so that no choice has seen the true ones."""
        if not (count := self.settings.options["permutations"]):
            return {}
        searched = (one for one in evaluation.metrics["searched"] if one["method"] in evaluation.outcomes)
        candidate = replace(Candidate(**next(searched)), setup=PERMUTED_SETUP)
        folds = split.folds[:_MOST_FOLDS_PERMUTED]
        tested, random = np.concatenate([fold.test for fold in folds]), np.random.default_rng(self.settings.seed)
        labellings = [self.codes, *(_shuffled(self.codes, np.array(split.groups), random) for _ in range(count))]
        right: list[list[np.ndarray]] = [[] for _ in labellings]
        for fold in track(folds, "Shuffling labels"):
            levelling = self._levelling(np.array(fold.train))
            train, test = (levelling.apply(self.vectors[rows]) for rows in (fold.train, fold.test))
            for own, codes in zip(right, labellings, strict=True):
                fit = self._trainer(levelling, train, codes[fold.train])
                try:
                    classifier = fit_quietly(fit, candidate, set())[0]
                except CannotFit:
                    classifier = fit(Candidate("Euclidean", "baseline", setup=PERMUTED_SETUP))[0]
                own.append(class_outcome(classifier.shares(test, len(self.classes)), codes[fold.test])["score"])
        observed, *null = (
            accuracies({"score": np.concatenate(own)}, codes[tested])["balanced_accuracy"]
            for own, codes in zip(right, labellings, strict=True)
        )
        p_value = (1 + sum(value >= observed - 1e-12 for value in null)) / (1 + count)
        doubt = f"The permutation test does not show that the genes tell the classes apart (p = {p_value:.2f})."
        return {
            "permutation_test": {
                "method": candidate.method,
                "observed": observed,
                "shuffled": null,
                "p_value": p_value,
            },
            "cautions": [doubt] * (p_value > 0.05),
        }

    def final_model(self, evaluation: Evaluation) -> GeneModel:
        return GeneModel.of(self, evaluation.deployed.method, self.refit(evaluation)[0])

    def _levelling(self, rows: np.ndarray) -> Levelling:
        measured = self.recipe != GIVEN
        return Levelling.fit(
            self.vectors[rows], self.settings.options["log"] if measured else "no", per_sample=measured
        )

    def _trainer(self, levelling: Levelling, levelled: np.ndarray, codes: np.ndarray) -> Callable[[Candidate], Fitted]:
        ranked = rank_genes(levelled, codes)

        @fit_once
        def learn(candidate: Candidate, n_genes: int) -> Fitted:
            selection = Selection.of(levelled, ranked[:n_genes])
            X, is_svm = selection.apply(levelled), candidate.role == "reference"
            space = Space() if is_svm else fit_space(candidate, self.settings.seed, X, codes)
            svm = SVC(kernel="linear").fit(X, codes) if is_svm else None
            return SampleClassifier(levelling, selection, space, space.embed(X), codes, 1), svm

        def fit(candidate: Candidate) -> Fitted:
            classifier, svm = learn(candidate, min(candidate.setup["n_genes"], len(ranked)))
            return replace(classifier, n_voters=candidate.setup["n_voters"]), svm

        return fit


def _shuffled(codes: np.ndarray, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Groups that have one label trade labels. Within the others, such as a patient's pair, samples do."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    pure, shuffled = [rows for rows in members if len(set(codes[rows])) == 1], codes.copy()
    for rows in members:
        shuffled[rows] = random.permutation(codes[rows])
    for rows, other in zip(pure, random.permutation(len(pure)), strict=True):
        shuffled[rows] = codes[pure[other][0]]
    return shuffled
