"""Choosing the rows whose labels would teach most."""

import numbers
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_array, check_consistent_length, check_random_state

from mlcore._typing import MatrixLike
from mlcore.constraints.labels import encode_labels

_SHORTLIST = 1000  # of the rows in most doubt
_MOST_CLUSTERED = 5000
_FEWEST_CLUSTERS = 10  # the centre of one cluster would be typical of nothing
_SPARSE_DIRECTIONS = 200
_UNSEEN_SHARE = 0.4


def choose_to_label(
    X: MatrixLike,
    y: ArrayLike | None = None,
    n: int = 50,
    *,
    scores: ArrayLike | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> np.ndarray:
    """Choose the unlabelled rows whose labels would teach most.

    While new classes keep turning up, these are the rows nearest to k-means centres, in clusters that have no label
    yet. After that, up to 1,000 rows with the smallest margin between their two likeliest classes are clustered, and
    the centres of those are taken (after Zhdanov, "Diverse mini-batch active learning", 2019). With few and easy
    classes it is no better than chance.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Points whose Euclidean distances mean something, such as embeddings. Standardise a table's columns first.
    y : array-like of shape (n_samples,), default=None
        Class labels of any type, with -1, None or NaN for an unlabelled row. None means that no row has a label.
    n : int, default=50
        How many rows to choose. If fewer are unlabelled, all of them are returned.
    scores : array-like of shape (n_samples, n_classes), default=None
        Your own model's probabilities. By default they come from a logistic regression on the labelled rows.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Returns
    -------
    ndarray of shape (n_chosen,)
        Indices of distinct unlabelled rows, those that stand for most others first. They are no fair sample, so
        measure a model on rows that were drawn at random.

    Examples
    --------
    >>> from mlcore import choose_to_label
    >>> X = [[0], [1], [2], [5], [8], [9], [10]]
    >>> choose_to_label(X, ["low", "low", None, None, None, "high", "high"], n=1).tolist()
    [3]
    """
    X = check_array(X, accept_sparse="csr", dtype=(np.float32, np.float64))
    if not isinstance(n, numbers.Integral) or n < 0:
        raise ValueError(f"n must be a whole number of at least 0; got {n!r}.")
    labels = np.full(X.shape[0], None) if y is None else np.asarray(y, dtype=object)
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label for each row; it has the shape {labels.shape}.")
    check_consistent_length(X, labels, scores)
    is_labelled = np.array([not _is_missing(label) for label in labels], bool)
    labelled, unlabelled = np.flatnonzero(is_labelled), np.flatnonzero(~is_labelled)
    if n == 0 or n >= len(unlabelled):
        return unlabelled[:n]

    random = check_random_state(random_state)
    points = _dense_points(X, random)
    codes = encode_labels(labels[labelled].tolist())[1] if len(labelled) else labelled
    sizes = np.bincount(codes)
    # The share of labels that were given once estimates how many rows are of a class not yet seen (Good and Turing).
    if np.sum(sizes == 1) > _UNSEEN_SHARE * len(codes) or (scores is None and len(sizes) < 2):
        return _typical(points, random.permutation(unlabelled)[: max(_MOST_CLUSTERED, n)], labelled, n, random)
    if scores is None:
        with warnings.catch_warnings(action="ignore"):  # a rough fit will do
            scores = LogisticRegression(C=100, max_iter=50).fit(points[labelled], codes).predict_proba(points)
    second, best = np.sort(check_array(scores, ensure_min_features=2)[unlabelled], axis=1)[:, -2:].T
    length = max(n, min(_SHORTLIST, len(unlabelled) // 5))
    shuffled = random.permutation(len(unlabelled))  # equal margins must not fall to the first rows
    doubtful = unlabelled[shuffled[np.argsort((best - second)[shuffled], kind="stable")[:length]]]
    return _typical(points, doubtful, labelled[:0], n, random)


def _is_missing(label: object) -> bool:
    """numpy turns the -1 in a list of names into text."""
    is_number = isinstance(label, numbers.Real)
    return label is None or str(label) in ("-1", "<NA>") or (is_number and (label == -1 or label != label))


def _dense_points(X: MatrixLike, random: np.random.RandomState) -> np.ndarray:
    """Return centred points whose mean squared length is 1."""
    if sparse.issparse(X):
        is_wide = min(X.shape) > _SPARSE_DIRECTIONS
        X = TruncatedSVD(_SPARSE_DIRECTIONS, random_state=random).fit_transform(X) if is_wide else X.toarray()
    centred = X - np.mean(X, axis=0)
    centred /= np.abs(centred).max() or 1  # so that squares cannot overflow
    return (centred / (np.linalg.norm(centred) / np.sqrt(len(centred)) or 1)).astype(np.float32)


def _typical(
    points: np.ndarray, rows: np.ndarray, labelled: np.ndarray, n: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the rows nearest to the centres of their clusters. Those with a labelled point in them come last."""
    n_clusters = min(max(n + min(len(labelled), n), _FEWEST_CLUSTERS), len(rows))
    with warnings.catch_warnings(action="ignore"):  # of rows that repeat
        clusters = KMeans(n_clusters, n_init=1, random_state=random).fit(points[rows])
    sizes = np.bincount(clusters.labels_, minlength=n_clusters)
    if len(labelled):
        sizes[clusters.predict(points[labelled])] = 0
    distances = np.linalg.norm(points[rows] - clusters.cluster_centers_[clusters.labels_], axis=1)
    by_distance = np.argsort(distances, kind="stable")
    nearest = by_distance[np.unique(clusters.labels_[by_distance], return_index=True)[1]]
    nearest = nearest[np.lexsort((nearest, -sizes[clusters.labels_[nearest]]))]
    return rows[np.append(nearest, np.setdiff1d(np.arange(len(rows)), nearest))[:n]]
