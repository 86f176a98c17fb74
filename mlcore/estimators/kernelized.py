"""Any linear method in a kernel's feature space."""

from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, check_random_state

from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs, Relevance, Triplets
from mlcore.distances.kernels import check_kernel
from mlcore.estimators.base import EmbeddingLearner, LinearLearner
from mlcore.estimators.kernel_space import KernelLike, principal_map
from mlcore.estimators.mlr import MLR
from mlcore.estimators.neighbors.lmnn import LMNN
from mlcore.estimators.pairs.itml import ITML


@with_parameters
class Kernelized(EmbeddingLearner):
    """The kernel-PCA trick: a linear method on a kernel's principal components learns a nonlinear metric.

    The construction follows [1]_. `Kernelized(n_basis=None, n_landmarks=None)` is the exact form.

    Takes the supervision that its `estimator` takes.

    Parameters
    ----------
    estimator : linear estimator or None, default=None
        The method to kernelize, of which a clone is fitted. None is `LMNN(hedge=False)`; or `ITML` for pairs, and
        `MLR` for relevance judgements. Its `scale="auto"` becomes "uniform", since principal components already have
        their right sizes. It takes `random_state` and `normalize` from here unless it has its own.
    {kernel}
    {kernel_gamma}
    {degree}
    {n_landmarks}
    n_basis : int or None, default=100
        How many of the kernel's principal components to keep. None keeps all.
    {scale:kernel}
    {normalize}
    {random_state}

    Attributes
    ----------
    estimator_ : estimator
        The fitted linear method, whose columns are the kernel's principal components.
    {scale_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "A new kernelization framework for Mahalanobis distance learning algorithms", R. Chatpatanasiri, T.
       Korsrilabutr, P. Tangchanachaianan and B. Kijsirikul, Neurocomputing 73, 2010.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from mlcore import LDA, Kernelized
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> LDA(random_state=0).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9  # no line parts two rings
    False
    >>> kernel_lda = Kernelized(LDA(), random_state=0).fit(X[:100], y[:100])
    >>> kernel_lda.score(X[100:], y[100:]) > 0.9
    True
    """

    _constraint_kinds = (Pairs, Triplets, Chunklets, Relevance)

    estimator: LinearLearner | None = None
    _: KW_ONLY
    kernel: KernelLike = "rbf"
    kernel_gamma: float | None = None
    degree: int = 2
    n_landmarks: int | None = 1000
    n_basis: int | None = 100
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.estimator_._n_features_out

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_kernel(self.kernel, self.kernel_gamma, self.degree)
        if self.estimator is not None and not (
            isinstance(self.estimator, LinearLearner) and self.estimator._has_embedding()
        ):
            raise ValueError(f"estimator must be one of mlcore's linear methods, or None; got {self.estimator!r}.")

    def _method(self, supervision: object) -> LinearLearner:
        """A clone of `estimator`, or the default for this kind of supervision."""
        if self.estimator is not None:
            return clone(self.estimator)
        if isinstance(supervision, Pairs):
            return ITML()
        if isinstance(supervision, Relevance):
            return MLR()
        return LMNN(hedge=False)

    def _read_supervision(self, n_samples: int, y: ArrayLike | None, constraints: Constraints | None) -> Constraints:
        method = self._method(y if constraints is None else constraints)
        return method._read_supervision(n_samples, y, constraints)

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        method = self._method(supervision)
        self._map, self.scale_ = principal_map(self, X, supervision, random)
        own = method.get_params()
        passed = {
            "scale": "uniform" if own.get("scale") == "auto" else own.get("scale"),
            "random_state": random.randint(2**31) if own.get("random_state") is None else own["random_state"],
            "normalize": self.normalize or own.get("normalize"),
        }
        method.set_params(**{name: value for name, value in passed.items() if name in own})
        method._check_parameters()
        points = self._map(X)
        method._fit(points, supervision)
        method.n_features_in_ = points.shape[1]
        self.estimator_ = method
        self._unlearned_cause = None
        if method._unlearned_cause and own.get("shrinkage") != 1:
            self._unlearned_cause = f"in its {type(method).__name__}, {method._unlearned_cause}"

    def _embed(self, X: Matrix) -> np.ndarray:
        return self.estimator_._embed_centred(self._map(X))
