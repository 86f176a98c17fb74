"""A gallery of labelled vectors whose nearest vote, for media whose items come in groups of near copies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mlcore import NCA, Chunklets, Triplets
from mlcore._parallel import map_blocks
from mlcore._storable import storable
from pipelines.study.candidates import Candidate
from pipelines.study.fitting import fit_once
from pipelines.study.reduction import Reduction, standardising
from pipelines.study.space import Space, fit_metric, triplets_across_groups
from pipelines.study.voting import Votes, vote

_MOST_STANDARDISED = 512
_MOST_DIRECTIONS = 100
_MOST_ANCHORS = 6000


@storable("Voters")
@dataclass
class Voters:
    reduction: Reduction
    space: Space
    points: np.ndarray
    codes: np.ndarray
    n_voters: int = 1

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        return self.space.embed(self.reduction.apply(vectors))

    def votes(self, vectors: np.ndarray, n_classes: int) -> Votes:
        def count(rows: slice) -> Votes:
            return vote(self.space.scores(self.embed(vectors[rows]), self.points), self.codes, n_classes, self.n_voters)

        return Votes(*map(np.concatenate, zip(*map_blocks(count, len(vectors), 2**20 // len(self.codes)), strict=True)))


def voter_trainer(
    vectors: np.ndarray, blocks: list[int], codes: np.ndarray, groups: np.ndarray, seed: int
) -> Callable[[Candidate], Voters]:
    """Besides learned methods it fits Whitened and LDA; any other name is the Euclidean distance.

    All start from standardised columns, or if those are many from their principal directions.
    """
    wide = vectors.shape[1] > _MOST_STANDARDISED
    base = Reduction.fit_few(vectors, blocks, _MOST_DIRECTIONS)[0] if wide else standardising(vectors)
    X = base.apply(vectors).astype(np.float64)
    triplets = cache(lambda: triplets_across_groups(X, codes, groups, _MOST_ANCHORS))

    def learn(estimator: Any) -> Any:
        """A row's nearest neighbours are of its own group, so what learns from neighbours must not see those."""
        if Triplets in estimator._constraint_kinds and triplets().n_constraints:
            return estimator.fit(X, constraints=triplets())
        if isinstance(estimator, NCA) or Chunklets not in estimator._constraint_kinds:
            _, first, members = np.unique(
                np.column_stack([groups, codes]), axis=0, return_index=True, return_inverse=True
            )
            shares = Chunklets(members).memberships.T
            return fit_metric(estimator, shares @ X / shares.sum(axis=1)[:, None], codes[first])
        return fit_metric(estimator, X, codes)

    @fit_once
    def fit(candidate: Candidate) -> Voters:
        metric = learn(candidate.estimator(seed)) if candidate.role == "learned" else None
        projection = base.projection
        if metric is None and candidate.method in _PROJECTIONS:
            projection = (projection @ _PROJECTIONS[candidate.method](X, codes)).astype(np.float32)
        return Voters(Reduction(base.mean, projection), Space(metric), np.empty(0), codes)

    def set_up(candidate: Candidate) -> Voters:
        voters = fit(candidate)
        voters = replace(voters, space=replace(voters.space, cosine=bool(candidate.setup["cosine"])))
        return replace(voters, points=voters.embed(vectors), n_voters=candidate.setup["n_voters"])

    return set_up


def _whitening(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A tenth of the mean variance is added in every direction, or the faintest would be all noise."""
    variances, directions = np.linalg.eigh(X.T @ X / len(X))
    return directions / np.sqrt(np.maximum(variances, 0) + 0.1 * variances.mean())


def _discriminants(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return LinearDiscriminantAnalysis("eigen", shrinkage=0.1).fit(X, codes).scalings_[:, : len(set(codes)) - 1]


_PROJECTIONS = {"Whitened": _whitening, "LDA": _discriminants}
