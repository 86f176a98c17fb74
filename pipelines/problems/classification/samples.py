"""Classification of a few samples by many genes, with a permutation test."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.experiment import Evaluation, Experiment
from pipelines.evaluation.fitting import CannotFit, fitting
from pipelines.evaluation.results import optional
from pipelines.evaluation.splits import Split, make_split
from pipelines.media.expression.genes import GeneSelection, rank_genes
from pipelines.media.medium import Medium
from pipelines.model.predictors.classifier import Classifier
from pipelines.model.predictors.voting import vote
from pipelines.model.space import Space
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.classification import Classification, fit_classifier
from pipelines.problems.classification.classifying import Classifying
from pipelines.problems.classification.measures import ClassResults, balanced_accuracy, rank_classes
from pipelines.problems.supervision import ClassLabels

# The permutation test's procedure is fixed beforehand, so that no choice has seen the true labels.
PERMUTED_GENES = 50
_PERMUTED_VOTERS = 5
_MOST_FOLDS_PERMUTED = 5


@dataclass(frozen=True, kw_only=True)
class SampleResults(ClassResults):
    gene_shares: np.ndarray = optional()  # (folds, genes): each gene's part of the squared distance


@dataclass(frozen=True, kw_only=True)
class SampleClassification(Classifying[Classifier, SampleResults]):
    repeats: int = flag("How often the cross-validation is repeated.", parsers.whole(1, 1000), default="3")
    permutations: int = flag(
        "How often the labels are shuffled for the permutation test; 0 leaves it out.",
        parsers.whole(0, 10**6),
        default="99",
    )

    @property
    def results_type(self) -> type[SampleResults]:
        return SampleResults

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return make_split(dataset, settings, stratified=True, repeats=self.repeats)

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Classifier:
        return fit_classifier(candidate, train, medium)

    def validate(self, predictor: Classifier, held_out: Subset) -> SampleResults:
        return SampleResults(**Classification().evaluate(predictor, held_out).arrays())

    def evaluate(self, predictor: Classifier, test: Subset) -> SampleResults:
        genes = predictor.space.step(GeneSelection).genes
        shares = np.zeros((1, test.vectors.shape[1]), np.float32)
        shares[0, genes] = predictor.space.column_weights(np.ones(len(genes)))
        return SampleResults(**Classification().evaluate(predictor, test).arrays(), gene_shares=shares)

    def follow_up(self, evaluation: Evaluation[SampleResults], experiment: Experiment) -> None:
        if not self.permutations:
            return
        candidate = next(one for one in experiment.candidates if one.method in evaluation.results)
        codes, groups = experiment.examples.codes, np.array(experiment.split.groups)
        random = np.random.default_rng(experiment.examples.seed)
        labellings = [codes, *(shuffle_labels(codes, groups, random) for _ in range(self.permutations))]
        observed, *shuffled = _balanced_accuracies(candidate, labellings, experiment)
        p_value = (1 + sum(value >= observed - 1e-12 for value in shuffled)) / (1 + len(shuffled))
        evaluation.metrics["permutation_test"] = {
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
    """Under each labelling, with the genes selected anew. Normalising takes no labels, so a fold does it once."""
    examples, folds = experiment.examples, experiment.split.folds[:_MOST_FOLDS_PERMUTED]
    right: list[list[np.ndarray]] = [[] for _ in labellings]
    for fold in experiment.track(folds, "Shuffling labels"):
        normalisation, *_ = experiment.medium.fit_preprocessor(examples.subset(fold.train), candidate.setup)
        train, test = (normalisation.apply(examples.vectors[rows]) for rows in (fold.train, fold.test))
        for own, codes in zip(right, labellings, strict=True):
            space = _fit_on_best_genes(candidate, train, codes[fold.train], examples.seed)
            scores = space.compare(space.embed(test), space.embed(train))
            votes = vote(scores, codes[fold.train], len(examples.classes), _PERMUTED_VOTERS)
            own.append(rank_classes(votes.shares, np.array(fold.test), codes[fold.test]).score)
    tested = np.concatenate([fold.test for fold in folds])
    return [balanced_accuracy(np.concatenate(own), codes[tested]) for own, codes in zip(right, labellings, strict=True)]


def _fit_on_best_genes(candidate: Candidate, normalised: np.ndarray, codes: np.ndarray, seed: int) -> Space:
    selection = GeneSelection.fit(normalised, rank_genes(normalised, codes)[:PERMUTED_GENES])
    try:
        with fitting(candidate):
            return Space([selection], ClassLabels(selection.apply(normalised), codes).fit(candidate.estimator(seed)))
    except CannotFit:
        return Space([selection])
