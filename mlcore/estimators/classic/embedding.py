"""Unsupervised embeddings behind the interface of the learned metrics."""

from dataclasses import KW_ONLY

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.distances.euclidean import unit_rows
from mlcore.distances.frame import build_frame
from mlcore.distances.manifolds import MANIFOLDS, Manifold
from mlcore.estimators.base import EmbeddingLearner
from mlcore.estimators.classic.unsupervised import Unsupervised

_DEFAULT_RANK = 32


@with_parameters
class UnsupervisedEmbedding(Unsupervised, EmbeddingLearner):
    """PCA, MDS, kernel PCA, Isomap, LLE or Laplacian eigenmaps, as a baseline or a map. It takes no supervision.

    scikit-learn fits them, and each is extended to new rows: MDS by minimising the new row's stress, and eigenmaps by
    Nyström's formula [1]_.

    Parameters
    ----------
    n_components : int or None, default=None
        The width of the embedding. None is the number of columns, up to 32.
    method : {"pca", "mds", "kernel_pca", "isomap", "lle", "eigenmaps"}, default="pca"
        The embedding to fit. "lle" is locally linear embedding, and "eigenmaps" is Laplacian eigenmaps.
    n_neighbors : int, default=10
        The size of a neighbourhood, for "isomap", "lle" and "eigenmaps".
    kernel_gamma : float or None, default=None
        g in kernel PCA's exp(−g‖x − y‖²). None sets it from the mean distance between rows.
    n_landmarks : int or None, default=2000
        With more rows than this, all methods but PCA are fitted to a random sample and extended to the rest. None uses
        every row.
    scale : {"standard", "uniform"} or None, default="standard"
        Standardise the columns first, divide them all by one number, or leave their units alone.
    {normalize:nonlinear}
    {random_state}

    Attributes
    ----------
    n_components_ : int
        The width of the embedding.
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Out-of-sample extensions for LLE, Isomap, MDS, eigenmaps, and spectral clustering", Y. Bengio, J.-F.
       Paiement, P. Vincent, O. Delalleau, N. Le Roux and M. Ouimet, NIPS 2003.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import UnsupervisedEmbedding
    >>> X, y = load_wine(return_X_y=True)
    >>> isomap = UnsupervisedEmbedding(2, method="isomap", random_state=0).fit(X[::2])
    >>> isomap.transform(X[1::2]).shape
    (89, 2)
    >>> isomap.score(X[1::2], y[1::2]) > 0.8  # labels serve only to judge it
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    method: str = "pca"
    n_neighbors: int = 10
    kernel_gamma: float | None = None
    n_landmarks: int | None = 2000
    scale: str | None = "standard"
    normalize: bool = False
    random_state: Seed = None

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("method", self.method, ("pca", *MANIFOLDS))
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_number("kernel_gamma", self.kernel_gamma, above=True, also=(None,))

    def _fit(self, X: Matrix, supervision: None) -> None:
        from sklearn.decomposition import PCA

        random = check_random_state(self.random_state)
        frame = build_frame(X, "standard" if self.scale == "auto" else self.scale)
        rank = self.n_components or min(frame.points.shape[1], _DEFAULT_RANK)
        self._manifold = None
        if self.method == "pca":
            found = PCA(min(rank, *frame.points.shape), svd_solver="covariance_eigh").fit(frame.points)
            frame = frame.turned(found.components_.T)
        else:
            rows = np.sort(random.permutation(X.shape[0])[: self.n_landmarks])
            require_room(len(rows), len(rows), "The matrix over the landmarks", "Give a smaller n_landmarks")
            self._manifold = Manifold.fit(
                self.method,
                frame.chart(X[rows]),
                min(rank, len(rows) - 1),
                min(self.n_neighbors, len(rows) - 1),
                self.kernel_gamma,
                random.randint(2**31),
            )
        self._chart = frame.chart
        self.n_components_ = rank

    def _embed(self, X: Matrix) -> np.ndarray:
        points = self._chart(X) if self._manifold is None else self._manifold(self._chart(X))
        points = np.pad(points, ((0, 0), (0, self.n_components_ - points.shape[1])))
        return unit_rows(points) if self.normalize else points
