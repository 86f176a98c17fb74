"""An asymmetric transform between two domains."""

import math
from dataclasses import KW_ONLY, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from mlcore._checks import check_choice, check_number
from mlcore._parallel import own_threads
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints.labels import Classes, encode_labels
from mlcore.distances.kernels import Kernel, KernelMap, check_kernel
from mlcore.estimators.base import MetricLearner, check_paired
from mlcore.estimators.framed import working_dtype
from mlcore.estimators.kernel_space import KernelLike
from mlcore.estimators.selection import choose_scale, sample_rows
from mlcore.estimators.unlearned import is_negligible, stayed_at_start
from mlcore.estimators.validation import (
    check_features,
    check_training_features,
    tidy_sparse,
    warn_of_contradictions,
    without_wild_rows,
)
from mlcore.objectives.bilinear import CrossDomainLoss
from mlcore.search import highest_scores
from mlcore.solvers.lbfgs import minimise
from mlcore.solvers.progress import Progress

_LOSS_WEIGHTS = (0.01, 1.0, 10.0, 100.0, 1000.0)
_N_FOLDS = 3
_MORE_TO_JUDGE = 4000


@with_parameters
class AsymmetricTransform(MetricLearner):
    """A similarity φ(x)ᵀAφ(y) between rows of a source and of a target domain, which may differ in width.

    Minimises ½‖A − A₀‖² + λ·loss, where the squared hinge loss asks pairs of one class for a high similarity and other
    pairs for a low one [1]_. `prior="zero"` is the paper's form. There is no distance and no embedding. Scores take
    target rows first: `pairwise_scores(X_target, X)`.

    Parameters
    ----------
    {kernel}
    {kernel_gamma}
    {degree}
    loss_weight : float or "auto", default="auto"
        λ, the weight of the loss. "auto" chooses it by how well held-out target rows are classified.
    prior : {"auto", "identity", "zero"}, default="auto"
        A₀, the matrix that A is drawn towards. "auto" is the identity where the domains have the same number of
        columns, and zero otherwise.
    bounds : (float, float) or None, default=None
        The similarity that pairs of one class should reach, and the one that other pairs should not exceed. None takes
        the mean similarity of a row with itself, and 0.
    n_neighbors : int, default=5
        How many source rows vote in `predict`.
    n_landmarks : int or None, default=500
        With more rows than this, a domain's feature space is spanned by a random sample of them (Nyström). None uses
        every row.
    max_samples : int or None, default=1500
        With more rows than this in a domain, learn from a random sample. None uses every row.
    scale : {"auto", "uniform", "standard"} or None, default="auto"
        How the columns are scaled before the kernel. "standard" standardises them, "uniform" divides them all by one
        number, and "auto" takes whichever of the two agrees better with the source's labels. Each domain is also
        centred on its own mean. None leaves the units alone.
    normalize : bool, default=False
        Centre the rows and scale them to unit length, before the kernel.
    {max_iter}
    {tol}
    {random_state}
    {verbose}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the source domain.
    {loss_weight_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "What you saw is not what you get: domain adaptation using asymmetric kernel transforms", B. Kulis, K. Saenko
       and T. Darrell, CVPR 2011.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mlcore import AsymmetricTransform
    >>> X, y = load_iris(return_X_y=True)
    >>> source, target = X[:, :3], X[:, 2:]  # the domains have different columns
    >>> transform = AsymmetricTransform(loss_weight=100.0, random_state=0)
    >>> transform = transform.fit(source, y, X_target=target[::10], y_target=y[::10])
    >>> transform.predict(target[[1, 51, 102]])
    array([0, 1, 2])
    """

    _strength_options = ("auto",)

    _: KW_ONLY
    kernel: KernelLike = "rbf"
    kernel_gamma: float | None = None
    degree: int = 2
    loss_weight: float | str = "auto"
    prior: str = "auto"
    bounds: tuple[float, float] | None = None
    n_neighbors: int = 5
    n_landmarks: int | None = 500
    max_samples: int | None = 1500
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike | None = None,
        *,
        X_target: MatrixLike | None = None,
        y_target: ArrayLike | None = None,
    ) -> Self:
        """Learn from labelled source rows and labelled target rows. The target defaults to the source."""
        self._check_parameters()
        source = check_training_features(self, X)
        random = check_random_state(self.random_state)
        classes = self._read_supervision(source.shape[0], y, None)
        assert isinstance(classes, Classes)
        warn_of_contradictions(source, classes)
        self.classes_ = encode_labels(y)[0]
        self._source = source.copy()
        self._codes = classes.codes
        self._one_domain = X_target is None and y_target is None
        target, target_codes = (source, classes.codes) if self._one_domain else self._read_target(X_target, y_target)
        self._target_width = target.shape[1]
        self._has_prior = self.prior == "identity" or (self.prior == "auto" and target.shape[1] == source.shape[1])
        if self._has_prior and target.shape[1] != source.shape[1]:
            raise ValueError("prior='identity' needs domains of one width.")

        self.scale_ = choose_scale(source, classes, self.scale, random)
        rows = sample_rows(classes, self.max_samples or len(classes), random)
        target_rows = rows if self._one_domain else random.permutation(len(target_codes))[: self.max_samples]
        self._find_maps(source, target, rows, target_rows, random)
        # More source rows than are learned from judge the choice of weight: the best one depends on their density.
        unused_rows = random.permutation(np.setdiff1d(np.arange(len(classes)), rows))
        gallery = np.concatenate([rows, unused_rows[:_MORE_TO_JUDGE]])
        same_class = classes.codes[gallery, None] == target_codes[target_rows]
        whole = self._build_loss(source[gallery], target[target_rows], same_class)
        loss = whole.subset(slice(len(rows)), slice(None))
        with own_threads():
            if isinstance(self.loss_weight, str):
                self.loss_weight_ = self._choose_weight(loss, whole, classes.codes[gallery], random)
            else:
                self.loss_weight_ = float(self.loss_weight)
            with self._iterations() as progress:
                self._matrix = _solve(loss, self.loss_weight_, progress)
        prior_size = 0.0 if loss.prior is None else np.abs(loss.prior).max()
        stayed = is_negligible(loss.source @ self._matrix @ loss.target.T, prior_size)
        self._unlearned_cause = stayed_at_start(self) if stayed else None
        self._warn_if_unlearned()
        return self

    def pairwise_scores(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return the similarity of each target row in A to each source row in B (by default A)."""
        return self._scores(self._checked_target(A), check_features(self, A if B is None else B, reset=False))

    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the similarity of each target row in A to the source row of the same number in B."""
        target, source = self._checked_target(A), check_features(self, B, reset=False)
        check_paired(target.shape[0], source.shape[0])
        scores = np.einsum("ij,ij->i", self._target_map(target) @ self._matrix.T, self._source_map(source))
        return scores + self._kernels[1].paired(target, source, self._kernels[0]) if self._has_prior else scores

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Label target rows by a vote, weighted by rank, of the most similar source rows."""
        target = self._checked_target(X)
        voters = highest_scores(self._scores, self._source, target, k=min(self.n_neighbors, len(self._codes)))[1]
        return self.classes_[_vote(self._codes[voters], 1 / np.arange(1, voters.shape[1] + 1))]

    def score(self, X: MatrixLike, y: ArrayLike) -> float:
        """Return the accuracy of `predict` on target rows."""
        predicted = self.predict(X)
        check_consistent_length(predicted, y)
        return float(np.mean(predicted == np.ravel(y)))

    def get_bilinear_matrix(self) -> np.ndarray:
        """Return the linear kernel's A, (source columns, target columns), for centred rows in their own units."""
        check_is_fitted(self, "_matrix")
        if self.kernel != "linear" or self.normalize:
            raise ValueError("Only the linear kernel, without normalize, has a matrix on the columns themselves.")
        A = _directions(self._source_map) @ self._matrix @ _directions(self._target_map).T
        if self._has_prior:
            A = A + np.eye(len(A))
        return self._kernels[0].weights[:, None] * A * self._kernels[1].weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_kernel(self.kernel, self.kernel_gamma, self.degree)
        check_choice("prior", self.prior, ("auto", "identity", "zero"))
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        if self.bounds is not None and (np.shape(self.bounds) != (2,) or not self.bounds[0] >= self.bounds[1]):
            raise ValueError(f"bounds must be two similarities, the higher first; got {self.bounds!r}.")

    def _read_target(self, X_target: MatrixLike | None, y_target: ArrayLike | None) -> tuple[Matrix, np.ndarray]:
        if X_target is None or y_target is None:
            raise ValueError("X_target and y_target go together: give both or neither.")
        target = _as_matrix(X_target)
        labels, codes = encode_labels(y_target)
        check_consistent_length(target, codes)
        source_codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        shared = np.array([source_codes.get(label, -1) for label in labels.tolist()])
        if (shared < 0).all():
            raise ValueError("y and y_target have no class in common.")
        return without_wild_rows(self, target), shared[codes]

    def _find_maps(
        self, source: Matrix, target: Matrix, rows: np.ndarray, target_rows: np.ndarray, random: np.random.RandomState
    ) -> None:
        source_kernel, target_kernel = (
            Kernel.fit(X, self.kernel, self.scale_, self.kernel_gamma, self.degree, self.normalize)
            for X in (source, target)
        )
        if self._has_prior:
            # A few target rows say little about their columns' scales, and the prior needs one kernel for both.
            target_kernel = replace(source_kernel, mean=target_kernel.mean)
        self._kernels = (source_kernel, target_kernel)
        maps = []
        for kernel, X, used in zip(self._kernels, (source, target), (rows, target_rows), strict=True):
            if self.kernel == "linear" and X.shape[1] <= len(used):
                maps.append(KernelMap(kernel, None, np.eye(X.shape[1])))
            else:
                maps.append(KernelMap.spanning(kernel, X, np.sort(random.permutation(used)[: self.n_landmarks])))
        self._source_map, self._target_map = maps

    def _build_loss(self, source: Matrix, target: Matrix, same: np.ndarray) -> CrossDomainLoss:
        dtype: DTypeLike = working_dtype(self.scale, self.tol)
        source_kernel, target_kernel = self._kernels
        unit = float(np.sqrt(source_kernel.paired(source, source).mean() * target_kernel.paired(target, target).mean()))
        low, high = (unit, 0.0) if self.bounds is None else map(float, self.bounds)
        prior = source_kernel.gram(source, target, target_kernel).astype(dtype) if self._has_prior else None
        # In units of a row's similarity with itself, one loss_weight suits every kernel and scale.
        weight = 1.0 if self.scale is None else unit**-2
        left, right = self._source_map(source).astype(dtype), self._target_map(target).astype(dtype)
        return CrossDomainLoss(left, right, same, prior, low, high, weight)

    def _choose_weight(
        self, loss: CrossDomainLoss, whole: CrossDomainLoss, codes: np.ndarray, random: np.random.RandomState
    ) -> float:
        """Hold out target rows. Take the lightest weight whose vote is within a standard error of the best."""
        n_targets = len(loss.target)
        correct: list[list[np.ndarray]] = [[] for _ in _LOSS_WEIGHTS]
        order = random.permutation(n_targets)
        order = order[np.argsort(loss.same.argmax(axis=0)[order], kind="stable")]
        for fold in range(min(_N_FOLDS, n_targets, math.ceil(2400 / n_targets))):
            held = np.isin(np.arange(n_targets), order[fold::_N_FOLDS])
            training_rows: np.ndarray | slice = slice(None)
            gallery_rows: np.ndarray | slice = slice(None)
            if self._one_domain:  # the held-out rows are source rows too, and must leave the source
                training_rows = ~held
                gallery_rows = np.pad(~held, (0, len(whole.source) - n_targets), constant_values=True)
            training = loss.subset(training_rows, ~held)
            judged = whole.subset(gallery_rows, held)
            matrix = None  # each solve starts from the one before
            for index, weight in enumerate(_LOSS_WEIGHTS):
                with Progress(self.max_iter, 1e-2) as progress:
                    matrix = _solve(training, weight, progress, matrix)
                voters = codes[gallery_rows][judged.most_similar(matrix, self.n_neighbors)]
                winners = _vote(voters, 1 + 1e-9 * 0.5 ** np.arange(voters.shape[1]))
                correct[index].append((judged.same & (codes[gallery_rows, None] == winners)).any(axis=0))
        hits = np.array([np.concatenate(folds) for folds in correct], dtype=float)  # (n_weights, n_held_out)
        shortfalls = hits[hits.sum(axis=1).argmax()] - hits
        close = shortfalls.mean(axis=1) <= shortfalls.std(axis=1) / np.sqrt(hits.shape[1])
        return _LOSS_WEIGHTS[close.argmax()]

    def _checked_target(self, X: MatrixLike) -> Matrix:
        check_is_fitted(self, "_matrix")
        target = check_features(self, X, reset=False) if self._one_domain else _as_matrix(X)
        if target.shape[1] != self._target_width:
            raise ValueError(f"Target rows have {self._target_width} columns, and come first; got {target.shape[1]}.")
        return target

    def _scores(self, A: Matrix, B: Matrix) -> np.ndarray:
        scores = self._target_map(A) @ self._matrix.T @ self._source_map(B).T
        return scores + self._kernels[1].gram(A, B, self._kernels[0]) if self._has_prior else scores


def _vote(voters: np.ndarray, weights: np.ndarray) -> np.ndarray:
    votes = np.zeros((len(voters), voters.max() + 1))
    np.add.at(votes, (np.arange(len(voters))[:, None], voters), weights)
    return votes.argmax(axis=1)


def _as_matrix(X: MatrixLike) -> Matrix:
    return tidy_sparse(check_array(X, accept_sparse="csr", dtype=(np.float64, np.float32), input_name="X_target"))


def _directions(linear: KernelMap) -> np.ndarray:
    if linear.landmarks is None or linear.kernel is None:
        return linear.projection
    return linear.kernel.project(linear.landmarks, np.eye(linear.landmarks.shape[1])).T @ linear.projection


def _solve(loss: CrossDomainLoss, weight: float, progress: Progress, start: np.ndarray | None = None) -> np.ndarray:
    """Minimise ½‖B‖² + weight·loss, in variables scaled by the diagonal of its curvature."""
    energies = np.outer(np.mean(loss.source**2, axis=0), np.mean(loss.target**2, axis=0))
    stretch = (1 + 2 * weight * loss.weight * energies.astype(np.float64)) ** -0.5

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        B = scaled * stretch
        value, gradient = loss.of_matrix(B)
        return float(np.vdot(B, B)) / 2 + weight * value, (B + weight * gradient) * stretch

    return stretch * minimise(objective, np.zeros_like(stretch) if start is None else start / stretch, progress)
