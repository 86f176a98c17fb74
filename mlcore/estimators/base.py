"""What every method offers once it is fitted."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import methodcaller
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parallel import row_blocks
from mlcore._typing import Matrix, MatrixLike
from mlcore._warnings import NothingLearnedWarning
from mlcore.constraints import Constraints, Relevance, Triplets
from mlcore.constraints.sampling import ranking_triplets
from mlcore.distances.euclidean import pairwise_euclidean, squared_norms, unit_rows
from mlcore.distances.frame import SCALES, column_means
from mlcore.estimators.row_distance import RowDistance
from mlcore.estimators.validation import (
    check_fitted_features,
    check_supervision,
    check_training_features,
    warn_of_contradictions,
)
from mlcore.evaluation.agreement import agreement, agreement_of_scores
from mlcore.solvers.progress import Progress


class MetricLearner(BaseEstimator, ABC):
    """A method that learns how alike two rows are."""

    _constraint_kinds: ClassVar[tuple[type[Constraints], ...]] = ()
    _strength_options: ClassVar[tuple[str, ...]] = ()  # ("auto",) where the method can choose its own strength
    # Why the last fit ended at the unlearned distance, if it did. Only `fit` warns of it, so trial fits are silent.
    _unlearned_cause: str | None = None

    @abstractmethod
    def pairwise_scores(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return how close each row of A is to each row of B (by default A); higher is closer."""

    @abstractmethod
    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return how close each row of A is to the same row of B; higher is closer."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        """Check the parameters that have one name everywhere. Methods add their own."""
        given = self.get_params(deep=False)
        check_number("n_components", given.get("n_components"), 1, whole=True, also=(None,))
        check_number("max_iter", given.get("max_iter", 1), 1, whole=True)
        check_number("tol", given.get("tol", 0))
        check_choice("normalize", given.get("normalize", False), (False, True))
        check_choice("scale", given.get("scale"), SCALES)
        check_number("max_samples", given.get("max_samples"), 2, whole=True, also=(None,))
        for name in ("n_neighbors", "n_basis"):
            check_number(name, given.get(name), 1, whole=True, also=(None,))
        check_number("n_landmarks", given.get("n_landmarks"), 2, whole=True, also=(None,))
        check_number("alpha", given.get("alpha", 0), also=self._strength_options)
        check_number("loss_weight", given.get("loss_weight", 1), 0, 1e300, above=True, also=self._strength_options)
        check_number("shrinkage", given.get("shrinkage", 0), 0, 1, also=("auto",))

    def _wanted_scale(self) -> str | None:
        return self.get_params(deep=False)["scale"]

    def _scores(self, A: Matrix, B: Matrix) -> np.ndarray:
        """`pairwise_scores` for arrays that have lost their column names to an earlier check."""
        with _without_column_names(self):
            return self.pairwise_scores(A, B)

    def _read_supervision(self, n_samples: int, y: ArrayLike | None, constraints: Constraints | None) -> Constraints:
        kinds = self._constraint_kinds
        if Triplets not in kinds or Relevance in kinds:
            return check_supervision(type(self).__name__, n_samples, y, constraints, kinds)
        supervision = check_supervision(type(self).__name__, n_samples, y, constraints, (*kinds, Relevance))
        if isinstance(supervision, Relevance):
            seed = self.get_params(deep=False).get("random_state", 0)
            return ranking_triplets(supervision, check_random_state(seed))
        return supervision

    def _warn_if_unlearned(self) -> None:
        asked_for = self.get_params(deep=False).get("shrinkage") == 1
        if self._unlearned_cause and not asked_for:
            message = f"{type(self).__name__} learned nothing, and keeps the unlearned distance: "
            warnings.warn(message + self._unlearned_cause, NothingLearnedWarning, stacklevel=3)

    @contextmanager
    def _iterations(self) -> Iterator[Progress]:
        """Give a solver its limits and progress bar, then store its history and warn if it did not converge."""
        name = type(self).__name__
        given = self.get_params(deep=False)
        with Progress(given["max_iter"], given["tol"], given["verbose"], name) as progress:
            yield progress
        self.objective_history_ = np.array(progress.history)
        self.n_iter_ = len(progress.history)
        self.converged_ = bool(progress.converged)
        if not self.converged_:
            message = f"{name} stopped after {self.n_iter_} iterations without converging. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


class OneDomainLearner(MetricLearner):
    """A method that compares rows with the same columns."""

    def fit(self, X: MatrixLike, y: ArrayLike | None = None, *, constraints: Constraints | None = None) -> Self:
        """Learn the metric.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), default=None
            Class labels of any type. Every value is a class, -1 included.
        constraints : Pairs, Triplets, Quadruplets, Chunklets or Relevance, default=None
            Supervision of a kind that the method takes. One that takes `Triplets` also takes `Relevance`.
            `constraints` takes precedence over `y`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_parameters()
        X = check_training_features(self, X)
        supervision = None
        if self._takes_supervision(y, constraints):
            supervision = self._read_supervision(X.shape[0], y, constraints)
            warn_of_contradictions(X, supervision)
        self._fit(X, supervision)
        self._warn_if_unlearned()
        return self

    def score(self, X: MatrixLike, y: ArrayLike | None = None, *, constraints: Constraints | None = None) -> float:
        """Return how well the metric agrees with held-out supervision, from 0 to 1.

        For labels and chunklets this is the share of each row's nearest neighbours that are of its class,
        the nearer weighing more; for pairs, the area under the ROC curve; for triplets and quadruplets, the
        share that hold.
        """
        checked = check_fitted_features(self, X)
        return self._agreement(checked, self._read_supervision(checked.shape[0], y, constraints))

    def _takes_supervision(self, y: ArrayLike | None, constraints: Constraints | None) -> bool:
        return True

    def _agreement(self, X: Matrix, supervision: Constraints) -> float:
        with _without_column_names(self):
            return agreement_of_scores(X, self.pairwise_scores, self.paired_scores, supervision)

    def _checked(self, X: MatrixLike) -> Matrix:
        return check_fitted_features(self, X)

    @abstractmethod
    def _fit(self, X: Matrix, supervision: Any) -> None:
        """Fit on checked input. Each method annotates `supervision` with the kinds that it takes."""


class DistanceLearner(OneDomainLearner):
    """A method with a distance that no embedding gives. Subclasses prepare rows, and measure prepared ones."""

    def pairwise_distances(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return the distance, not squared, from each row of A to each row of B (by default A)."""
        first = self._prepare_rows(self._checked(A))
        second = first if B is None else self._prepare_rows(self._checked(B))
        return np.sqrt(np.maximum(self._all_squared(first, second), 0))

    def paired_distances(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the distance, not squared, from each row of A to the same row of B."""
        first, second = self._prepare_rows(self._checked(A)), self._prepare_rows(self._checked(B))
        check_paired(len(first), len(second))
        return np.sqrt(np.maximum(self._paired_squared(first, second), 0))

    def pairwise_scores(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return the negated `pairwise_distances`, so that higher is closer."""
        return -self.pairwise_distances(A, B)

    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the negated `paired_distances`, so that higher is closer."""
        return -self.paired_distances(A, B)

    def get_metric(self) -> Callable[..., float]:
        """Return the distance as a function of two rows, for scikit-learn's `metric=`. Later fits do not change it."""
        check_is_fitted(self)
        return RowDistance(copy.deepcopy(self)._squared_between, self.n_features_in_)

    def _squared_between(self, two_rows: np.ndarray) -> float:
        return float(self._paired_squared(self._prepare_rows(two_rows[:1]), self._prepare_rows(two_rows[1:]))[0])

    @abstractmethod
    def _prepare_rows(self, X: Matrix) -> np.ndarray:
        """Return the rows in the form that `_all_squared` and `_paired_squared` take."""

    @abstractmethod
    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the squared distances, of shape (len(first), len(second))."""

    @abstractmethod
    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the squared distances, row by row."""


class EmbeddingLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, OneDomainLearner):
    """A method whose distance is the Euclidean distance between the outputs of `transform`."""

    def transform(self, X: MatrixLike) -> np.ndarray:
        """Map rows into the space where the learned distance is Euclidean."""
        return self._embed(self._checked(X))

    def pairwise_distances(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return the distance, not squared, from each row of A to each row of B (by default A)."""
        return self._pairwise_distances(A, B)

    def paired_distances(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the distance, not squared, from each row of A to the same row of B."""
        return self._paired_distances(A, B)

    def pairwise_scores(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return the negated `pairwise_distances`, so that higher is closer."""
        distances = self.pairwise_distances(A, B)
        return np.negative(distances, out=distances)

    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the negated `paired_distances`, so that higher is closer."""
        return -self.paired_distances(A, B)

    def get_metric(self) -> Callable[..., float]:
        """Return the distance as a function of two rows, for scikit-learn's `metric=`. Later fits do not change it."""
        check_is_fitted(self)
        return RowDistance(copy.deepcopy(self)._squared_between, self.n_features_in_)

    def _squared_between(self, two_rows: np.ndarray) -> float:
        if not self._has_embedding():
            with _without_column_names(self):
                return float(self.paired_distances(two_rows[:1], two_rows[1:])[0] ** 2)
        first, second = self._embed(two_rows)
        return float((first - second) @ (first - second))

    def _pairwise_distances(self, A: MatrixLike, B: MatrixLike | None) -> np.ndarray:
        first = self._embed_for_distances(A)
        return pairwise_euclidean(first, first if B is None else self._embed_for_distances(B))

    def _paired_distances(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        first, second = self._embed_for_distances(A), self._embed_for_distances(B)
        check_paired(len(first), len(second))
        return np.sqrt(squared_norms(first - second))

    def _has_embedding(self) -> bool:
        """Some parameters give up the embedding, and with it `transform`."""
        return True

    def _has_distance(self) -> bool:
        return self._has_embedding()

    def _embed_for_distances(self, X: MatrixLike) -> np.ndarray:
        """The embedding up to a shift, untouched by `set_output`."""
        return self._embed(self._checked(X))

    def _agreement(self, X: Matrix, supervision: Constraints) -> float:
        if not self._has_embedding():
            return super()._agreement(X, supervision)
        return agreement(self._embedding(X), supervision)

    def _embedding(self, X: Matrix) -> np.ndarray:
        """`_embed_for_distances` for an array that has lost its column names to an earlier check."""
        with _without_column_names(self):
            return self._embed_for_distances(X)

    @abstractmethod
    def _embed(self, X: Matrix) -> np.ndarray: ...


# Applied from outside, since scikit-learn wraps `transform` for `set_output` as the class is created.
for _name, _condition in {
    "transform": "_has_embedding",
    "fit_transform": "_has_embedding",
    "pairwise_distances": "_has_distance",
    "paired_distances": "_has_distance",
    "get_metric": "_has_distance",
}.items():
    setattr(EmbeddingLearner, _name, available_if(methodcaller(_condition))(getattr(EmbeddingLearner, _name)))


class LinearLearner(EmbeddingLearner):
    """A method that learns a linear map G, and so the Mahalanobis matrix A = GᵀG."""

    n_components: int | None
    normalize: bool

    def get_mahalanobis_matrix(self) -> np.ndarray:
        """Return A, of shape (n_features, n_features): the squared distance is (x − y)ᵀA(x − y)."""
        check_is_fitted(self)
        n_features = self.components_.shape[1]
        require_room(n_features, n_features, "The Mahalanobis matrix", "Use components_, its factor")
        return self.components_.T @ self.components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit(self, X: Matrix, supervision: Any) -> None:
        self._check_rank(X)
        self.components_ = self._of_wanted_rank(self._learn_components(X, supervision))
        self.mean_ = column_means(X)

    def _check_rank(self, X: Matrix) -> None:
        if self.n_components is not None and self.n_components > X.shape[1]:
            raise ValueError(
                f"n_components={self.n_components} exceeds the number of columns, n_features={X.shape[1]}."
            )

    def _of_wanted_rank(self, components: np.ndarray) -> np.ndarray:
        """The data may span fewer directions than were asked for."""
        kept = components[: self.n_components]
        return np.ascontiguousarray(pad_rows(kept, self.n_components))

    @abstractmethod
    def _learn_components(self, X: Matrix, supervision: Any) -> np.ndarray:
        """Return G in X's own units, the most important rows first."""

    def _embed(self, X: Matrix) -> np.ndarray:
        return unit_rows(self._project_centred(X)) if self.normalize else X @ self.components_.T

    def _embed_for_distances(self, X: MatrixLike) -> np.ndarray:
        return self._embed_centred(self._checked(X))

    def _embed_centred(self, X: Matrix) -> np.ndarray:
        points = self._project_centred(X)
        return unit_rows(points) if self.normalize else points

    def _project_centred(self, X: Matrix) -> np.ndarray:
        if sparse.issparse(X):
            return X @ self.components_.T - self.components_ @ self.mean_
        points = np.empty((len(X), len(self.components_)))
        for rows in row_blocks(len(X), 2**21 // X.shape[1]):
            points[rows] = (X[rows] - self.mean_) @ self.components_.T
        return points


@contextmanager
def _without_column_names(method: MetricLearner) -> Iterator[None]:
    if not hasattr(method, "feature_names_in_"):  # changing the filters is not safe among threads
        yield
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        yield


def pad_rows(factor: np.ndarray, n_rows: int | None) -> np.ndarray:
    """Append rows of zeros until there are `n_rows`. None appends nothing."""
    n_missing = 0 if n_rows is None else n_rows - len(factor)
    return np.pad(factor, ((0, n_missing), (0, 0)))


def check_paired(n_first: int, n_second: int) -> None:
    """Require as many rows in A as in B."""
    if n_first != n_second:
        raise ValueError(f"A and B must have the same number of rows; got {n_first} and {n_second}.")
