"""Verification: whether two items are of one identity. What is scored are pairs, each counted with its first item."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import WHITEN
from pipelines.model.gallery import Gallery
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup
from pipelines.problems.classification.measures import ACCURACY
from pipelines.problems.fitting import fit_space
from pipelines.problems.supervision import ClassLabels, LabelledPairs
from pipelines.problems.verification.folds import split_people
from pipelines.problems.verification.naming import Naming
from pipelines.problems.verification.naming_trials import measure_naming
from pipelines.problems.verification.recognition import recognise_strangers
from pipelines.problems.verification.verifier import Verifier
from pipelines.training.candidates import BY_COSINE, Candidate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import fitting
from pipelines.training.problem import Problem, Scored, codes_in
from pipelines.training.results import Goal, HeldOutResults, Measure, mean_score, optional
from pipelines.training.splits import Split

_MOST_PAIRS = 6000
_MOST_NAMED = 1000


@dataclass(frozen=True, kw_only=True)
class PairResults(HeldOutResults):
    others: np.ndarray  # the row of each pair's second face
    same: np.ndarray
    odds: np.ndarray  # in validation, still bare similarities
    unknown_to_trained: np.ndarray = optional()  # for each held-out face, against the people who were trained on
    # The fields of `Recognition`.
    one_shot_accuracy: np.ndarray = optional()
    known_named: np.ndarray = optional()
    strangers_rejected: np.ndarray = optional()
    known_odds: np.ndarray = optional()
    stranger_odds: np.ndarray = optional()
    clustering_ari: np.ndarray = optional()
    n_people: np.ndarray = optional()


@dataclass(frozen=True, kw_only=True)
class Verification(Problem[Verifier, PairResults]):
    measure: Measure = replace(ACCURACY, balanced="", is_mutual=True)
    goal: Goal = Goal(
        measure="accuracy",
        achieved="The saved model tells same from different rightly for {value} of pairs of people it never saw",
        trivial="Majority",
        guessed="always giving one answer, for {value}",
    )

    unknown_rate: float = flag(
        "The share of the faces in new photos that you expect to be strangers'.",
        parsers.number(0.001, 0.999),
        default="0.5",
    )

    @property
    def results_type(self) -> type[PairResults]:
        return PairResults

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return split_people(dataset, settings)

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Verifier:
        if candidate.learner or candidate.cosine:
            candidate = replace(candidate, setup=Setup(candidate.setup | {WHITEN: 1, BY_COSINE: 1}))
        fitted = fit_space(candidate, train, encoder, _supervision)
        return Verifier(
            space=fitted.space,
            gallery=Gallery.of(train, fitted.points()),
            trained=np.unique(train.codes),
            naming=Naming.by_pairs(self.unknown_rate),
        )

    def validate(self, predictor: Verifier, held_out: Subset) -> PairResults:
        results = _verify(predictor, held_out, predictor.space.embed(held_out.vectors))
        calibrated = predictor.with_odds_from(results.odds, results.same)
        odds = calibrated.slope * results.odds + calibrated.intercept
        return replace(results, score=((odds > 0) == results.same).astype(float))

    def calibrate(self, predictor: Verifier, validation: PairResults) -> Verifier:
        return predictor.with_odds_from(validation.odds, validation.same)

    def evaluate(self, predictor: Verifier, test: Subset) -> PairResults:
        points = predictor.space.embed(test.vectors)
        results = _verify(predictor, test, points)
        n_people = len(test.examples.classes)
        return replace(
            results,
            unknown_to_trained=(predictor.beliefs(points[:_MOST_NAMED], n_people).argmax(axis=1) == n_people) * 1.0,
            **recognise_strangers(predictor, test, points)._asdict(),
        )

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        mostly_same = np.asarray(pairs_among(train).similar).mean() > 0.5
        pairs = pairs_among(test)
        right = np.asarray(pairs.similar) == mostly_same
        return HeldOutResults(rows=test.rows[pairs.indices[:, 0]], score=right.astype(float))

    def score(self, predictor: Verifier, new: Subset) -> Scored:
        if len(set(new.codes)) < 2 or np.bincount(new.codes).max() < 2:
            raise InputError("Scoring faces needs new photos of at least two people, and two of some person.")
        points, n_known = predictor.space.embed(new.vectors), len(predictor.gallery.classes)
        truth = np.minimum(codes_in(predictor.gallery.classes, new), n_known)  # the last stands for a stranger
        named_rightly = predictor.beliefs(points, n_known).argmax(axis=1) == truth
        return Scored(_verify(predictor, new, points), {"naming_accuracy": float(named_rightly.mean())})

    def independent_groups(self, examples: Examples) -> np.ndarray:
        return examples.codes

    def measures(self, results: PairResults, examples: Examples) -> dict[str, float]:
        same, odds = results.same, results.odds
        if len(set(same)) < 2:
            raise InputError("The test folds need both matching and different pairs. List more of each.")
        at_a_hundredth, at_a_thousandth = true_accept_rates(results, [0.01, 0.001])
        figures = {
            "accuracy": mean_score(results.score),
            "AUC": mlcore.evaluation.roc_auc(same, odds),
            "EER": mlcore.evaluation.equal_error_rate(same, odds),
            "TAR@1%FAR": at_a_hundredth,
            "TAR@0.1%FAR": at_a_thousandth,
            "brier": float(np.mean((scipy.special.expit(odds) - same) ** 2)),
        }
        if len(results.known_odds) and len(results.stranger_odds):
            least = np.quantile(results.stranger_odds, 0.99, method="higher")
            figures["named@1%strangers"] = float(np.mean(results.known_odds > least))
        of_people = {
            "one_shot_accuracy": results.one_shot_accuracy,
            "strangers_rejected": results.strangers_rejected,
            "known_named": results.known_named,
            "clustering_ARI": results.clustering_ari,
            "unknown_to_trained": results.unknown_to_trained,
        }
        return figures | {name: mean_score(values) for name, values in of_people.items() if len(values)}

    def follow_up(self, evaluation: Evaluation[PairResults], experiment: Experiment) -> None:
        same = evaluation.results[evaluation.metrics["method"]].same
        evaluation.metrics["counts"] |= {"tested_matches": int(same.sum()), "tested_mismatches": int((~same).sum())}
        deployed = evaluation.deployed(experiment)

        def fit(train: Subset) -> Verifier:
            with fitting(deployed):
                return self.calibrate(self.fit(deployed, train, experiment.encoder), evaluation.validation)

        evaluation.findings["naming"] = measure_naming(fit, experiment, self.unknown_rate)

    def fit_deployed(self, evaluation: Evaluation[PairResults], experiment: Experiment) -> Verifier:
        verifier, figures = super().fit_deployed(evaluation, experiment), evaluation.findings["naming"]
        return replace(verifier, naming=Naming(figures["weights"], self.unknown_rate)) if figures else verifier


def true_accept_rates(results: PairResults, false_accept_rates: list[float]) -> list[float]:
    from sklearn.metrics import roc_curve

    false_accepts, true_accepts, _ = roc_curve(results.same, results.odds, drop_intermediate=False)
    return [float(true_accepts[false_accepts <= rate].max()) for rate in false_accept_rates]


def pairs_among(faces: Subset) -> mlcore.Pairs:
    """Return the listed pairs among these faces, or else random ones, of which half match."""
    examples = faces.examples
    if examples.pairs is not None:
        return examples.pairs[faces.rows]
    codes = np.unique(faces.codes, return_inverse=True)[1]
    originals = np.array([item.original or item.id for item in faces.items])
    random = np.random.RandomState(examples.seed)
    lower, higher = np.sort(toolkit.random_pairs(codes, 4 * max(_MOST_PAIRS, len(faces)), random).indices).T
    drawn = np.column_stack(np.divmod(np.unique(lower * len(faces) + higher), len(faces)))
    drawn = random.permutation(drawn[originals[drawn[:, 0]] != originals[drawn[:, 1]]])  # a copy is no test
    same = codes[drawn[:, 0]] == codes[drawn[:, 1]]
    count = min(same.sum(), (~same).sum(), max(_MOST_PAIRS // 2, len(faces)))
    indices = np.vstack([drawn[same][:count], drawn[~same][:count]])
    return mlcore.Pairs(indices, np.arange(2 * count) < count, n_samples=len(faces))


def _supervision(train: Subset, X: np.ndarray) -> LabelledPairs:
    return LabelledPairs(X, train.shared(pairs_among), ClassLabels.of(train, X))


def _verify(verifier: Verifier, faces: Subset, points: np.ndarray) -> PairResults:
    pairs = faces.shared(pairs_among)
    left, right = pairs.indices.T
    same, odds = np.asarray(pairs.similar), verifier.paired_odds(points[left], points[right])
    return PairResults(
        rows=faces.rows[left],
        others=faces.rows[right],
        score=((odds > 0) == same).astype(float),
        same=same,
        odds=odds,
    )
