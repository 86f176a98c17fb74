"""Nearest-neighbour classification under any learned metric."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from mlcore._checks import check_choice, check_number, embeds_both_sides
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike
from mlcore.constraints import Constraints
from mlcore.constraints.labels import encode_labels
from mlcore.estimators.base import MetricLearner
from mlcore.estimators.validation import check_features
from mlcore.search import highest_scores, nearest_neighbors


@with_parameters
class MetricKNN(ClassifierMixin, BaseEstimator):
    """Classify by the nearest training rows under a learned metric, with or without an embedding.

    Parameters
    ----------
    metric : estimator or None, default=None
        Any method of this package. A clone of it is fitted; wrap a fitted one in scikit-learn's `FrozenEstimator` to
        use it as it is. None is the Euclidean distance.
    n_neighbors : int, default=3
        The number of nearest training rows that vote.
    weights : {"uniform", "rank"}, default="uniform"
        Equal votes, or votes of 1, 1/2, 1/3, ... A tie goes to the class of the nearer neighbour.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the votes of each class, by its label. "balanced" is the inverse of its share of the training rows,
        which gives a rare class its chance; raise `n_neighbors` with it.

    Attributes
    ----------
    metric_ : estimator or None
        The fitted metric, or None for the Euclidean distance.
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Nearest neighbor pattern classification", T. Cover and P. Hart, IEEE Transactions on Information Theory
       13(1), 1967.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import LDA, MetricKNN
    >>> X, y = load_wine(return_X_y=True)
    >>> round(MetricKNN().fit(X[::2], y[::2]).score(X[1::2], y[1::2]), 1)  # Euclidean
    0.7
    >>> knn = MetricKNN(LDA(random_state=0)).fit(X[::2], y[::2])
    >>> knn.score(X[1::2], y[1::2]) > 0.9
    True
    """

    metric: MetricLearner | None = None
    n_neighbors: int = 3
    _: KW_ONLY
    weights: str = "uniform"
    class_weight: dict[object, float] | str | None = None

    def fit(self, X: MatrixLike, y: ArrayLike, *, constraints: Constraints | None = None) -> Self:
        """Fit the metric, on `constraints` if given and else on `y`, and keep the rows to search."""
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_choice("weights", self.weights, ("uniform", "rank"))
        if self.metric is not None and not hasattr(self.metric, "pairwise_scores"):
            raise ValueError(f"metric must be one of mlcore's methods, or None; got {self.metric!r}.")
        if y is None:
            raise ValueError("MetricKNN requires y to be passed, but the target y is None.")
        checked = check_features(self, X, reset=True)
        classes, codes = encode_labels(y)
        check_consistent_length(checked, codes)
        if classes.dtype.kind == "f" and (classes % 1).any() and 2 * len(classes) > len(codes):
            raise ValueError("Unknown label type: y is continuous, and MetricKNN needs classes.")
        self._class_weights = _class_weights(self.class_weight, classes, codes)
        supervision = {} if constraints is None else {"constraints": constraints}
        self.metric_ = None if self.metric is None else clone(self.metric).fit(X, classes[codes], **supervision)
        self._gallery = self._searchable(X, checked).copy()
        self.classes_, self._codes = classes, codes
        return self

    def kneighbors(self, X: MatrixLike, n_neighbors: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and training row numbers, nearest first.

        For a metric without an embedding, the distances are its negated scores.
        """
        check_is_fitted(self, "classes_")
        queries = self._searchable(X, check_features(self, X, reset=False))
        k = min(self.n_neighbors, len(self._codes)) if n_neighbors is None else n_neighbors
        if self.metric_ is None or embeds_both_sides(self.metric_):
            return nearest_neighbors(self._gallery, queries, k=k)
        scores, rows = highest_scores(self.metric_._scores, self._gallery, queries, k=k)
        return -scores, rows

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Return each class's share of the votes."""
        voters = self.kneighbors(X)[1]
        ranks = np.arange(1.0, voters.shape[1] + 1)
        tie_breaker = 1e-9 * 0.5**ranks
        votes = 1 / ranks if self.weights == "rank" else 1 + tie_breaker
        shares = np.zeros((len(voters), len(self.classes_)))
        np.add.at(shares, (np.arange(len(voters))[:, None], self._codes[voters]), votes / votes.sum())
        weighted = shares * getattr(self, "_class_weights", 1)  # a file of the first release has none
        totals = weighted.sum(axis=1, keepdims=True)
        return np.divide(weighted, totals, out=shares, where=totals > 0)

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the class with the most votes."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric is not None and get_tags(self.metric).input_tags.sparse
        tags.input_tags.pairwise = self.metric is not None and get_tags(self.metric).input_tags.pairwise
        return tags

    def _searchable(self, X: MatrixLike, checked: Matrix) -> Matrix:
        if self.metric_ is None:
            if hasattr(X, "tocsr"):
                raise ValueError("Sparse input needs a metric; the Euclidean search takes dense arrays.")
            return checked
        return self.metric_._embed_for_distances(X) if embeds_both_sides(self.metric_) else checked


def _class_weights(given: object, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    if not isinstance(given, dict):
        check_choice("class_weight, unless it is a dict,", given, (None, "balanced"))
        return len(codes) / (len(classes) * np.bincount(codes)) if given else np.ones(len(classes))
    labels = classes.tolist()
    unknown = [label for label in given if label not in labels]
    if unknown and not all(label in given for label in labels):  # a fold may well lack a class
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the labels in y.")
    for weight in given.values():
        check_number("Each class_weight", weight, 0, 1e300)
    return np.array([given.get(label, 1.0) for label in labels], dtype=np.float64)
