"""How clusterings are fitted and scored."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mlcore import Pairs
from mlcore.constraints.sampling import random_pairs
from pipelines.clustering._agreement import pair_counts, row_scores
from pipelines.clustering._model import Clusterer, ClusterModel, find_centres
from pipelines.datasets.dataset import GALLERY
from pipelines.media.extraction import Track
from pipelines.media.tables.columns import Columns
from pipelines.study.candidates import Candidate
from pipelines.study.encoding import Encoding
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import CannotFit, Experiment, Outcome, mean_of
from pipelines.study.fitting import fit_once, fit_quietly
from pipelines.study.space import Space, fit_metric, fit_space
from pipelines.study.splits import Split

FEWEST_TO_SCORE_ALONE = 20
_MOST_DRAWN_PAIRS = 3000
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_CURVE_FOLDS = 3
Fitted = tuple[Clusterer, np.ndarray]  # with the rows that it was fitted on


class ClusterExperiment(Experiment):
    @cached_property
    def links(self) -> Pairs | None:
        row_of = {name: row for row, name in enumerate(self.ids)}
        if not (given := self.dataset.about["links"]):
            return None
        usable = [
            (row_of[left], row_of[right], must) for left, right, must in given if left in row_of and right in row_of
        ]
        return Pairs([link[:2] for link in usable], [link[2] for link in usable], n_samples=len(self.ids))

    def with_unknown(self, rows: np.ndarray) -> np.ndarray:
        return np.union1d(rows, np.flatnonzero([item.side == GALLERY for item in self.dataset.items]))

    def constraints(self, rows: np.ndarray) -> Pairs:
        """The given pairs that lie within these rows; or, failing any, pairs drawn from their labels."""
        if self.links is not None:
            return self.links[rows]
        known = np.flatnonzero(self.codes[rows] >= 0)
        count = min(10 * len(known), _MOST_DRAWN_PAIRS)
        drawn = random_pairs(
            np.unique(self.codes[rows][known], return_inverse=True)[1], count, np.random.RandomState(self.settings.seed)
        )
        indices, first = np.unique(np.sort(known[drawn.indices], axis=1), axis=0, return_index=True)
        return Pairs(indices, np.asarray(drawn.similar)[first], n_samples=len(rows))

    def trainer(self, rows: np.ndarray, most_pairs: int | None = None) -> Callable[[Candidate], Fitted]:
        rows, seed = self.with_unknown(rows), self.settings.seed
        encoding = Encoding.fit(self.vectors[rows], Columns(**self.dataset.about["columns"]))
        X, pairs = encoding.apply(self.vectors[rows]), self.constraints(rows)
        kept = np.random.default_rng(seed).permutation(pairs.n_constraints)[:most_pairs]
        pairs = Pairs(pairs.indices[kept], np.asarray(pairs.similar)[kept], n_samples=len(rows))

        @fit_once
        def learn(candidate: Candidate, own_settings: dict[str, Any]) -> Space:
            if candidate.role != "learned":
                return fit_space(Candidate(candidate.method.removesuffix(" k-means"), "baseline"), seed, X, None)
            estimator = candidate.estimator(seed).set_params(**own_settings)
            if Pairs in estimator._constraint_kinds or self.links is not None:
                return Space(estimator.fit(X, constraints=pairs))
            known = np.unique(pairs.indices)
            return Space(fit_metric(estimator, X[known], self.codes[rows][known]))

        def fit(candidate: Candidate) -> Fitted:
            count, clusters_itself = candidate.setup["n_clusters"], candidate.method == "MPCKMeans"
            space = learn(candidate, {"n_clusters": count} if clusters_itself else {})
            centres = space.metric.cluster_centers_ if clusters_itself else find_centres(space, X, count, seed)
            found = Clusterer(encoding, space, centres, np.empty(0), self.codes[rows])
            return replace(found, points=found.assign(self.vectors[rows])[:, None]), rows

        return fit

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        clusterer, seen = fitted
        total, own = (
            self._count_by_labels(clusterer, seen, rows)
            if self.classes
            else self._count_by_links(clusterer, rows, seen)
        )
        return {"score": row_scores(total, own), "counts": total[None]}

    def _count_by_labels(
        self, clusterer: Clusterer, seen: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A handful of held-out rows have too few pairs among themselves, so they are paired with the training rows
        too.
        """
        partners = seen[self.codes[seen] >= 0] if len(rows) < FEWEST_TO_SCORE_ALONE else seen[:0]
        both = np.concatenate([rows, partners])
        truth, clusters = self.codes[both], clusterer.assign(self.vectors[both])
        own = pair_counts(truth, clusters)[: len(rows)]
        return own.sum(axis=0) - pair_counts(truth[: len(rows)], clusters[: len(rows)]).sum(axis=0) / 2, own

    def _count_by_links(
        self, clusterer: Clusterer, rows: np.ndarray, seen: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.links is not None
        # A validation row's pair with a test row is the test's business.
        usable = np.isin(self.links.indices[:, 0], rows) & (np.isin(self.links.indices[:, 1], [*rows, *seen]))
        left, right = self.links.indices[usable].T
        own = np.zeros((len(self.ids), 4))
        if usable.any():
            apart = clusterer.assign(self.vectors[left]) != clusterer.assign(self.vectors[right])
            np.add.at(own, (left, 2 * ~np.asarray(self.links.similar)[usable] + apart), 1)
        return own.sum(axis=0), own[rows]

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        both, missed, wrong, _ = outcome["counts"].sum(axis=0)
        return {
            "ARI": mean_of(outcome["score"]),
            "pair_precision": both / max(both + wrong, 1),
            "pair_recall": both / max(both + missed, 1),
        }

    def follow_up(self, evaluation: Evaluation, split: Split, track: Track) -> dict[str, Any]:
        """The measure against the number of constraints, with each method's chosen parameters."""
        folds, methods = split.folds[:_CURVE_FOLDS], list(evaluation.outcomes)
        most = min(self.constraints(self.with_unknown(np.array(fold.train))).n_constraints for fold in folds)
        counts, curves = sorted({max(round(share * most), min(most, 4)) for share in _CURVE_SHARES}), {}
        for count in track(counts, "Varying the number of constraints"):
            scores = np.full((len(folds), len(methods)), np.nan)
            for fold, own in zip(folds, scores, strict=True):
                fit = self.trainer(np.array(fold.train), count)
                for place, method in enumerate(methods):
                    with suppress(CannotFit):  # so few pairs may all be of one kind
                        own[place] = self.answer(
                            fit_quietly(fit, evaluation.chosen(method), set()), np.array(fold.test), validating=False
                        )["score"].mean()
            curves[count] = [None if np.isnan(column).any() else float(column.mean()) for column in scores.T]
        results = {method: [curves[count][place] for count in counts] for place, method in enumerate(methods)}
        return {"curve": {"option": "constraints", "values": counts, "results": results}}

    def final_model(self, evaluation: Evaluation) -> ClusterModel:
        model = ClusterModel.of(self, evaluation.deployed.method, self.refit(evaluation)[0])
        del model._about["links"]
        return model
