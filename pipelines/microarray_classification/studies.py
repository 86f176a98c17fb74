"""What a study of a few samples and many genes needs: repeated folds, the genes' shares, and a permutation test."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.encoders.genes.selection import GeneSelection, rank_genes
from pipelines.model.space import Space
from pipelines.model.voting import vote
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.classification.classifiers import Classifier, FitClassifier
from pipelines.problems.classification.measures import ClassResults, balanced_accuracy, ranks_of
from pipelines.problems.classification.study import Folding, Study
from pipelines.problems.supervision import ClassLabels
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import CannotFit, fitting
from pipelines.training.splits import Split, make_split

# The permutation test's procedure is fixed beforehand, so that no choice has seen the true labels.
PERMUTED_GENES = 50
_PERMUTED_VOTERS = 5
_MOST_FOLDS_PERMUTED = 5


class PermutationTest(TypedDict):
    method: str
    observed: float
    shuffled: list[float]
    p_value: float


@dataclass(frozen=True, kw_only=True)
class RepeatedFolds(Folding):
    repeats: int = flag("How often the cross-validation is repeated.", parsers.whole(1, 1000), default="3")

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return make_split(dataset, settings, stratified=True, repeats=self.repeats)


@dataclass(frozen=True, kw_only=True)
class GeneShares(Study):
    """Observes each gene's part of the squared distance, in each fold."""

    def observe(self, classifier: Classifier, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        genes = classifier.space.step(GeneSelection).genes
        shares = np.zeros((1, test.vectors.shape[1]), np.float32)
        shares[0, genes] = classifier.space.column_weights(np.ones(len(genes)))
        return {"gene shares": shares}


@dataclass(frozen=True, kw_only=True)
class Permutations(Study):
    permutations: int = flag(
        "How often the labels are shuffled for the permutation test; 0 leaves it out.",
        parsers.whole(0, 10**6),
        default="99",
    )

    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        if not self.permutations:
            return
        candidate = next(one for one in experiment.candidates if one.method in evaluation.results)
        codes, groups = experiment.examples.codes, np.array(experiment.split.groups)
        random = np.random.default_rng(experiment.examples.seed)
        labellings = [codes, *(shuffle_labels(codes, groups, random) for _ in range(self.permutations))]
        observed, *shuffled = _balanced_accuracies(candidate, labellings, experiment)
        p_value = (1 + sum(value >= observed - 1e-12 for value in shuffled)) / (1 + len(shuffled))
        evaluation.findings["permutation_test"] = {
            "method": candidate.method,
            "observed": observed,
            "shuffled": shuffled,
            "p_value": p_value,
        }
        if p_value > 0.05:
            evaluation.metrics["cautions"].append(
                f"The permutation test does not show that the genes tell the classes apart (p = {p_value:.2f})."
            )


def shuffle_labels(codes: np.ndarray, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Groups that have one label trade labels. Within the others, such as a patient's pair, samples do."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    shuffled = codes.copy()
    for rows in members:
        shuffled[rows] = random.permutation(codes[rows])
    pure = [rows for rows in members if len(set(codes[rows])) == 1]
    for rows, other in zip(pure, random.permutation(len(pure)), strict=True):
        shuffled[rows] = codes[pure[other][0]]
    return shuffled


def _balanced_accuracies(candidate: Candidate, labellings: list[np.ndarray], experiment: Experiment) -> list[float]:
    """Return one for each labelling, with the genes selected anew. A fold normalises once, as that takes no labels."""
    examples, folds = experiment.examples, experiment.split.folds[:_MOST_FOLDS_PERMUTED]
    right: list[list[np.ndarray]] = [[] for _ in labellings]
    for fold in experiment.track(folds, "Shuffling labels"):
        normalisation, *_ = experiment.encoder.fit_head(examples.subset(fold.train), candidate.setup)
        train, test = (normalisation.apply(examples.vectors[rows]) for rows in (fold.train, fold.test))
        for own, codes in zip(right, labellings, strict=True):
            space = _fit_on_best_genes(candidate, train, codes[fold.train], examples.seed)
            scores = space.compare(space.embed(test), space.embed(train))
            votes = vote(scores, codes[fold.train], len(examples.classes), _PERMUTED_VOTERS)
            own.append((ranks_of(votes.shares, codes[fold.test]) == 1).astype(float))
    tested = np.concatenate([fold.test for fold in folds])
    return [balanced_accuracy(np.concatenate(own), codes[tested]) for own, codes in zip(right, labellings, strict=True)]


def _fit_on_best_genes(candidate: Candidate, normalised: np.ndarray, codes: np.ndarray, seed: int) -> Space:
    selection = GeneSelection.fit(normalised, rank_genes(normalised, codes)[:PERMUTED_GENES])
    try:
        with fitting(candidate):
            return Space([selection], ClassLabels(selection.apply(normalised), codes).fit(candidate.estimator(seed)))
    except CannotFit:
        return Space([selection])
