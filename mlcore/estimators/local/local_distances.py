"""A weight vector for each training row."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Triplets
from mlcore.distances.euclidean import without_rounding
from mlcore.distances.frame import build_frame
from mlcore.estimators.framed import labelled_part
from mlcore.estimators.local.base import LocalLearner
from mlcore.estimators.pairs.bounds import bound_triplets, triplets_from
from mlcore.estimators.pooling import pooled
from mlcore.estimators.selection import choose_scale
from mlcore.solvers.local_weights import solve_local_weights


@with_parameters
class LocalDistances(LocalLearner):
    """Each training row weighs the columns in its own way, so the distance is not symmetric and has no embedding.

    The squared distance from x to row j is Σ wⱼₘ(xₘ − xⱼₘ)². Minimises ½‖W‖² + λ Σ [margin + d(anchor, closer) −
    d(anchor, farther)]₊ over W ≥ 0 (Frome, Singer, Sha and Malik, ICCV 2007). `LocalDistances(prior="zero", margin=1,
    scale=None)` is the paper's. A row that was not trained on takes the weights of the nearest that was. Takes
    `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    owner : {"gallery", "query"}
        Whose weights measure a pair: those of B's row, which makes distances to different rows comparable; or those
        of A's row, the focal form of Frome, Singer and Malik (NIPS 2006).
    prior : {"identity", "zero"}
        What the weights are drawn towards.
    loss_weight, margin, n_neighbors
        As for `SchultzJoachims`.
    tol : float
        Stop when the optimum is known to lie within this share of the objective.
    max_samples, scale, max_iter, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    weights_ : array of shape (n_rows_trained_on, n_features)
    scale_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Triplets, Chunklets)

    _: KW_ONLY
    owner: str = "gallery"
    prior: str = "identity"
    loss_weight: float = 0.005
    margin: float | None = None
    n_neighbors: int | None = 7
    max_samples: int | None = 20_000
    scale: str | None = "auto"
    max_iter: int = 1000
    tol: float = 1e-2
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("owner", self.owner, ("gallery", "query"))
        check_choice("prior", self.prior, ("identity", "zero"))
        check_number("margin", self.margin, above=True, also=(None,))

    def _fit(self, X: Matrix, supervision: Any) -> None:
        random = check_random_state(self.random_state)
        X, supervision = pooled(*labelled_part(X, supervision), self.max_samples, random)
        self.scale_ = choose_scale(X, supervision, self.scale, random)
        self._chart = build_frame(X, self.scale_, rotate=False).chart
        triplets = triplets_from(points := self._keep_owners(X), supervision, self.n_neighbors, random)
        found, stretch = bound_triplets(points, triplets, self.margin, may_stretch=self.scale_ is not None)
        near, far = found.pairs.reshape(2, -1, 2)
        indices, unit = np.column_stack([near, far[:, 1]]), 1.0 if self.scale_ is None else -float(found.bounds.mean())
        owners = np.ascontiguousarray(indices[:, [1, 2] if self.owner == "gallery" else [0, 0]])
        prior = np.full(points.shape[1], float(self.prior == "identity"))
        with self._iterations() as progress:
            weights = solve_local_weights(
                found.points / unit**0.5,
                indices,
                owners,
                -found.bounds / unit,
                self.loss_weight * found.weights,
                prior,
                progress,
                random,
            )
        self.weights_ = np.zeros(X.shape)
        self.weights_[:, self._chart.columns] = weights * (stretch * self._chart.weights) ** 2

    def _weights_of(self, points: np.ndarray) -> np.ndarray:
        return self.weights_[self._owner_of(points)][:, self._chart.columns] / self._chart.weights**2

    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        owning, others = (second, first) if self.owner == "gallery" else (first, second)
        weights = self._weights_of(owning)
        sizes = others**2 @ weights.T + (weights * owning**2).sum(axis=1)
        squares = without_rounding(sizes - 2 * others @ (weights * owning).T, sizes)
        return squares if self.owner == "gallery" else squares.T

    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (self._weights_of(second if self.owner == "gallery" else first) * (first - second) ** 2).sum(axis=1)
