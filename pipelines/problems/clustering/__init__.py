"""Clustering the way that a few pairs or labels suggest. It is scored on rows outside the constraints."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.encoders.encoder import Encoder
from pipelines.model.gallery import Gallery
from pipelines.options.settings import Settings
from pipelines.options.setup import Choice
from pipelines.problems.clustering.agreement import count_by_labels, count_by_links, pair_counts, row_scores
from pipelines.problems.clustering.centres import find_centres
from pipelines.problems.clustering.clusterer import Clusterer
from pipelines.problems.fitting import fit_space
from pipelines.problems.supervision import ClassLabels, LabelledPairs
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.fitting import CannotFit, fitting
from pipelines.training.problem import Problem, Scored
from pipelines.training.results import Goal, HeldOutResults, Measure, mean_score, optional
from pipelines.training.splits import Fold, Split, make_split

CLUSTERS = Choice("n_clusters", 2, shapes_features=False)
_MOST_DRAWN_PAIRS = 3000
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_CURVE_FOLDS = 3


@dataclass(frozen=True, kw_only=True)
class ClusterResults(HeldOutResults):
    pair_counts: np.ndarray  # (folds, 4), as `adjusted_rand` takes them
    clusters: np.ndarray = optional()  # (folds, items): of every item, held out or not


@dataclass(frozen=True, kw_only=True)
class GuidedClustering(Problem[Clusterer, ClusterResults]):
    measure: Measure = Measure(
        "ARI",
        "ARI is 1 when the clusters agree with the truth, and 0 when they do no better than chance",
        is_mutual=True,
    )
    goal: Goal = Goal(
        measure="ARI",
        achieved="On a scale where 1 is perfect, the saved model's clusters agree with yours by {value}",
        trivial="Random clusters",
        guessed="random clusters, by {value}",
        is_share=False,
        limits=(-1, 1),
    )

    most_pairs: int | None = None  # to learn from

    @property
    def results_type(self) -> type[ClusterResults]:
        return ClusterResults

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return make_split(dataset, settings, stratified="classes" in dataset.counts)

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Clusterer:
        train = train.shared(with_unknown_rows)
        n_clusters = candidate.setup.get(CLUSTERS) or len(train.examples.classes)
        if candidate.learner == "MPCKMeans":  # it finds the clusters along with the metric
            candidate = replace(candidate, params={**candidate.params, "n_clusters": n_clusters})
            space, _ = fit_space(candidate, train, encoder, self._supervision)
            centres = space.learned.cluster_centers_
        else:
            space, X = fit_space(candidate, train, encoder, self._supervision)
            centres = find_centres(space, X, n_clusters, train.examples.seed)
        entries = Gallery.of(train)
        return Clusterer(space=space, gallery=entries, centres=centres).over(entries, train.vectors)

    def validate(self, predictor: Clusterer, held_out: Subset) -> ClusterResults:
        count = count_by_labels if held_out.examples.classes else count_by_links
        total, by_row = count(predictor, held_out)
        return ClusterResults(rows=held_out.rows, score=row_scores(total, by_row), pair_counts=total[None])

    def evaluate(self, predictor: Clusterer, test: Subset) -> ClusterResults:
        return replace(self.validate(predictor, test), clusters=predictor.assign(test.examples.vectors)[None])

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        """Score zero, since the index is adjusted for chance."""
        return HeldOutResults(rows=test.rows, score=np.zeros(len(test)))

    def score(self, predictor: Clusterer, new: Subset) -> Scored:
        by_row = pair_counts(new.codes, predictor.assign(new.vectors))
        return Scored(HeldOutResults(rows=new.rows, score=row_scores(by_row.sum(axis=0) / 2, by_row)), {})

    def measures(self, results: ClusterResults, examples: Examples) -> dict[str, float]:
        both, missed, wrong, _ = results.pair_counts.sum(axis=0)
        return {
            "ARI": mean_score(results.score),
            "pair_precision": both / max(both + wrong, 1),
            "pair_recall": both / max(both + missed, 1),
        }

    def follow_up(self, evaluation: Evaluation[ClusterResults], experiment: Experiment) -> None:
        """Measure how the result depends on the number of constraints, with each method's chosen parameters."""
        folds = experiment.split.folds[:_CURVE_FOLDS]
        trains = [with_unknown_rows(experiment.examples.subset(fold.train)) for fold in folds]
        most = min(constraints(train).n_constraints for train in trains)
        counts = sorted({max(round(share * most), min(most, 4)) for share in _CURVE_SHARES})
        candidates = [evaluation.candidate(method, experiment) for method in evaluation.results]
        curves: dict[str, list[float | None]] = {method: [] for method in evaluation.results}
        for count in experiment.track(counts, "Varying the number of constraints"):
            limited = replace(self, most_pairs=count)
            means = np.mean([limited._fold_scores(candidates, fold, experiment) for fold in folds], axis=0)
            for curve, mean in zip(curves.values(), means, strict=True):
                curve.append(None if np.isnan(mean) else float(mean))
        evaluation.metrics["curve"] = {"option": "constraints", "values": list(counts), "results": curves}

    def _fold_scores(self, candidates: list[Candidate], fold: Fold, experiment: Experiment) -> np.ndarray:
        train, test = experiment.examples.subset(fold.train), experiment.examples.subset(fold.test)
        scores = np.full(len(candidates), np.nan)
        for index, candidate in enumerate(candidates):
            with suppress(CannotFit):  # so few pairs may all be of one kind
                with fitting(candidate):
                    clusterer = self.fit(candidate, train, experiment.encoder)
                scores[index] = self.validate(clusterer, test).score.mean()
        return scores

    def _supervision(self, train: Subset, X: np.ndarray) -> LabelledPairs:
        pairs = constraints(train)
        kept = np.random.default_rng(train.examples.seed).permutation(pairs.n_constraints)[: self.most_pairs]
        pairs = mlcore.Pairs(pairs.indices[kept], np.asarray(pairs.similar)[kept], n_samples=len(train))
        if train.examples.pairs is not None:  # any labels only choose and judge
            return LabelledPairs(X, pairs, None)
        paired = np.unique(pairs.indices)
        return LabelledPairs(X, pairs, ClassLabels(X[paired], train.codes[paired]))


def with_unknown_rows(train: Subset) -> Subset:
    """Rows of which nothing is known help to form the clusters."""
    return train.examples.subset(np.union1d(train.rows, train.examples.gallery_rows))


def constraints(train: Subset) -> mlcore.Pairs:
    """Return the given pairs that lie within these rows. If there are none, draw pairs from their labels."""
    examples = train.examples
    if examples.pairs is not None:
        return examples.pairs[train.rows]
    labelled = np.flatnonzero(train.codes >= 0)
    codes = np.unique(train.codes[labelled], return_inverse=True)[1]
    drawn = toolkit.random_pairs(
        codes, min(10 * len(labelled), _MOST_DRAWN_PAIRS), np.random.RandomState(examples.seed)
    )
    indices, first = np.unique(np.sort(labelled[drawn.indices], axis=1), axis=0, return_index=True)
    return mlcore.Pairs(indices, np.asarray(drawn.similar)[first], n_samples=len(train))
