"""ITML in a kernel's feature space."""

from dataclasses import KW_ONLY

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._parallel import own_threads, row_blocks
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances, pairwise_euclidean, squared_norms, unit_rows
from mlcore.distances.frame import build_frame, column_means, fix_signs, leading_directions
from mlcore.distances.kernels import Kernel, KernelMap, check_kernel
from mlcore.estimators.base import EmbeddingLearner, check_paired, pad_rows
from mlcore.estimators.framed import labelled_part, principal_rows, working_dtype
from mlcore.estimators.kernel_space import KernelLike
from mlcore.estimators.pairs.itml import InformationTheoretic
from mlcore.estimators.pooling import MAX_SAMPLES, pooled
from mlcore.estimators.selection import choose_scale

_LARGEST_FULL_BASIS = 512


@with_parameters
class KernelITML(InformationTheoretic, EmbeddingLearner):
    """ITML in the feature space of a kernel, for very wide or sparse data and for nonlinear metrics.

    Learns A = I + U(F − I)Uᵀ, where U is an orthonormal basis and F is small [1]_.
    `KernelITML(basis="full", low_rank=False, n_landmarks=None)` is exact kernelized ITML. With the linear kernel and a
    full basis it equals `ITML`. For text, `normalize=True, n_neighbors=None` ranks whole classes best.

    Takes labels, `Chunklets` as the labels of some rows, `Pairs` (with target distances too), or `Triplets`.

    Parameters
    ----------
    {n_components:principal}
    kernel : {"linear", "polynomial", "rbf", "chi2", "precomputed"} or callable, default="linear"
        The kernel. A callable takes two matrices and returns the kernel of their rows. With "precomputed", X holds the
        kernel of its rows with the training rows, and is not scaled.
    {kernel_gamma}
    {degree}
    basis : {"auto", "full", "svd", "means"}, default="auto"
        The span of the data; its `n_basis` leading singular vectors; or those and the class means (cluster means,
        without labels). "auto" is "full" up to 512 dimensions and "means" beyond.
    n_basis : int, default=100
        The number of singular vectors in the bases "svd" and "means".
    n_landmarks : int or None, default=1500
        With more rows than this, a nonlinear kernel's feature space is spanned by a random sample of them (Nyström).
        None uses every row.
    low_rank : bool, default=True
        Drop what lies outside the basis: A = UFUᵀ. Without this there are distances but no `transform`.
    {gamma}
    {bounds}
    {n_neighbors:pairs}
    {solver}
    {max_samples:pools}
    {scale:kernel}
    {normalize}
    {max_iter}
    {tol:solvers}
    {random_state}
    {verbose}

    Attributes
    ----------
    basis_ : str
        The basis that was used: "full", "svd" or "means".
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Metric and kernel learning using a linear transformation", P. Jain, B. Kulis, J. V. Davis and I. S. Dhillon,
       JMLR 13, 2012.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from mlcore import KernelITML
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> metric = KernelITML(1, kernel="rbf", n_neighbors=None, random_state=0).fit(X[:100], y[:100])
    >>> metric.transform(X).shape
    (200, 1)
    >>> metric.score(X[100:], y[100:]) > 0.9  # one coordinate tells the two rings apart
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    kernel: KernelLike = "linear"
    kernel_gamma: float | None = None
    degree: int = 2
    basis: str = "auto"
    n_basis: int = 100
    n_landmarks: int | None = 1500
    low_rank: bool = True
    gamma: float = 1.0
    bounds: tuple[float, float] | None = None
    n_neighbors: int | None = 3
    solver: str = "auto"
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_factor")

    @property
    def _n_features_out(self) -> int:
        return len(self._factor)

    def _has_embedding(self) -> bool:
        return bool(self.low_rank)

    def _has_distance(self) -> bool:
        return True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_kernel(self.kernel, self.kernel_gamma, self.degree, also=("precomputed",))
        check_choice("basis", self.basis, ("auto", "full", "svd", "means"))
        check_choice("low_rank", self.low_rank, (False, True))
        check_number("n_basis", self.n_basis, 1, whole=True)
        if not self.low_rank and (self.n_components or self.normalize or self.kernel == "precomputed"):
            raise ValueError(
                "low_rank=False has no embedding, so it takes no n_components or normalize; nor a precomputed "
                "kernel, which lacks new rows' kernel with themselves."
            )

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        precomputed = self.kernel == "precomputed"
        if precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be square; got shape {X.shape}.")
        labelled, supervision = pooled(*labelled_part(X, supervision), self.max_samples, random)
        unscaled = callable(self.kernel) or self.kernel in ("chi2", "precomputed")
        self.scale_ = None if unscaled else choose_scale(labelled, supervision, self.scale, random)
        kernel = None if precomputed else Kernel.fit(labelled, self.kernel, self.scale_, self.kernel_gamma, self.degree)
        self._map = self._find_basis(kernel, X if precomputed else labelled, labelled, supervision, random)
        points = self._map(labelled)
        self._centre = points.mean(axis=0)
        points -= self._centre

        def outside(pairs: np.ndarray) -> np.ndarray:
            parts = (pairs[part] for part in row_blocks(len(pairs), 1024))
            whole = np.concatenate([self._unlearned(labelled[some[:, 0]], labelled[some[:, 1]]) for some in parts])
            return np.maximum(whole - pair_squared_distances(points, pairs), 0)

        with own_threads():
            factor, self._stretch = self._solve_in(
                points.astype(working_dtype(self.scale, self.tol)),
                supervision,
                self.n_neighbors,
                random,
                may_stretch=self.scale is not None,
                outside=None if self.low_rank else outside,
            )
        factor = fix_signs(principal_rows(factor, points))[: self.n_components]
        self._factor = pad_rows(factor, self.n_components)

    def _find_basis(
        self,
        kernel: Kernel | None,
        X: Matrix,
        labelled: Matrix,
        supervision: Constraints,
        random: np.random.RandomState,
    ) -> KernelMap:
        if kernel is not None and self.kernel == "linear":
            self.basis_ = self._basis_for(min(X.shape[0], int(np.count_nonzero(kernel.weights))))
            if self.basis_ == "full":
                frame = build_frame(X, self.scale_)
                chart = frame.chart
                directions = np.zeros((X.shape[1], frame.points.shape[1]))
                directions[chart.columns] = np.eye(len(chart.columns)) if chart.basis is None else chart.basis
                return KernelMap(kernel, None, directions)
            scaled = X @ sparse.diags_array(kernel.weights)
            return KernelMap(kernel, None, self._reduced_basis(scaled, supervision, random))
        rows = np.arange(X.shape[0])
        if self.n_landmarks and len(rows) > self.n_landmarks:
            rows = np.sort(random.permutation(rows)[: self.n_landmarks])
        span = KernelMap.spanning(kernel, X, rows)
        self.basis_ = self._basis_for(span.projection.shape[1])
        return span if self.basis_ == "full" else span.then(self._reduced_basis(span(labelled), supervision, random))

    def _basis_for(self, rank: int) -> str:
        if self.basis != "auto":
            return self.basis
        return "full" if rank <= _LARGEST_FULL_BASIS else "means"

    def _reduced_basis(self, points: Matrix, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        from sklearn.cluster import KMeans

        centre = column_means(points)
        basis = leading_directions(points, centre, min(self.n_basis, *points.shape))
        if self.basis_ == "svd":
            return basis
        if isinstance(supervision, Classes):
            groups = supervision.codes
        else:
            clusters = KMeans(min(self.n_basis, max(points.shape[0] // 10, 1)), n_init=1, random_state=random)
            groups = clusters.fit_predict(points @ basis)
        members = Chunklets(groups).memberships.T
        sums = members @ points
        means = (sums.toarray() if sparse.issparse(sums) else sums) / members.sum(axis=1)[:, None] - centre
        vectors, sizes, _ = np.linalg.svd((means - means @ basis @ basis.T).T, full_matrices=False)
        kept = np.flatnonzero(sizes > 1e-6 * np.linalg.norm(means))[:_LARGEST_FULL_BASIS]
        return np.hstack([basis, vectors[:, kept]])

    def _embed(self, X: Matrix) -> np.ndarray:
        points = (self._map(X) - self._centre) @ self._factor.T
        return unit_rows(points) if self.normalize else points

    def _pairwise_distances(self, A: MatrixLike, B: MatrixLike | None) -> np.ndarray:
        if self.low_rank:
            return super()._pairwise_distances(A, B)
        first = self._checked(A)
        second = first if B is None else self._checked(B)
        kernel = self._map.kernel
        assert kernel is not None
        left, right = self._map(first), self._map(second)
        whole = kernel.paired(first, first)[:, None] + kernel.paired(second, second) - 2 * kernel.gram(first, second)
        learned = pairwise_euclidean(left @ self._factor.T, right @ self._factor.T)
        return self._with_the_rest(learned**2, whole, pairwise_euclidean(left, right) ** 2)

    def _paired_distances(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        if self.low_rank:
            return super()._paired_distances(A, B)
        first, second = self._checked(A), self._checked(B)
        check_paired(first.shape[0], second.shape[0])
        gaps = self._map(first) - self._map(second)
        return self._with_the_rest(
            squared_norms(gaps @ self._factor.T), self._unlearned(first, second), squared_norms(gaps)
        )

    def _unlearned(self, first: Matrix, second: Matrix) -> np.ndarray:
        """Squared distances in the feature space, row by row."""
        kernel = self._map.kernel
        assert kernel is not None
        return kernel.paired(first, first) + kernel.paired(second, second) - 2 * kernel.paired(first, second)

    def _with_the_rest(self, learned: np.ndarray, whole: np.ndarray, within_basis: np.ndarray) -> np.ndarray:
        """Add the unlearned part outside the basis. Rows that agree within it, and nearly so in all, are equal."""
        rest = np.where((within_basis == 0) & (whole < 1e-12), 0, np.maximum(whole - within_basis, 0))
        return np.sqrt(learned + self._stretch**2 * rest)
