"""Choosing the rows whose labels would teach most."""

import heapq
import numbers
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_consistent_length, check_random_state

from mlcore._typing import MatrixLike
from mlcore.constraints.labels import encode_labels
from mlcore.search import nearest_neighbors

_MOST_COMPARED = 5000  # rows, each with every other
_DOUBTFUL_SHARE = 0.25
_NEAR_SHARES = (0.02, 0.25)  # of all pairs of rows: the least and the most that lie within the kernel's reach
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

    Each is in turn the row that best covers those which no labelled or chosen row lies near (Bae, Noh and Sutherland,
    "Generalized coverage for more robust low-budget active learning", ECCV 2024). While new classes keep turning up,
    all rows are to be covered. After that, only the quarter with the smallest margin between their two likeliest
    classes. With few and easy classes this is no better than chance.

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
        Seeds the sample that stands for a large pool.

    Returns
    -------
    ndarray of shape (n_chosen,)
        Indices of distinct unlabelled rows, those that cover most first. They are no fair sample, so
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
    unlabelled = random.permutation(unlabelled)
    reach = _squared_reach(points[random.permutation(len(points))[:1000]], n + len(labelled))
    # The share of labels that were given once estimates how many rows are of a class not yet seen (Good and Turing).
    if np.sum(sizes == 1) > _UNSEEN_SHARE * len(codes) or (scores is None and len(sizes) < 2):
        return _covering(points, unlabelled, labelled, n, reach)
    if scores is None:
        with warnings.catch_warnings(action="ignore"):  # a rough fit will do
            scores = LogisticRegression(C=100, max_iter=50).fit(points[labelled], codes).predict_proba(points)
    second, best = np.sort(check_array(scores, ensure_min_features=2)[unlabelled], axis=1)[:, -2:].T
    length = max(n, min(_MOST_COMPARED, int(_DOUBTFUL_SHARE * len(unlabelled))))
    return _covering(points, unlabelled[np.argsort(best - second, kind="stable")[:length]], labelled, n, reach / 2)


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


def _squared_reach(points: np.ndarray, n_labels: int) -> float:
    """The fewer the labels, the more rows each must stand for."""
    squares = euclidean_distances(points, squared=True)
    apart = squares[squares > 1e-5]
    return float(np.quantile(apart, np.clip(3 / n_labels, *_NEAR_SHARES))) if len(apart) else 1.0


def _covering(points: np.ndarray, rows: np.ndarray, labelled: np.ndarray, n: int, reach: float) -> np.ndarray:
    """Choose among the first of the rows. Past as many as can be compared, the others simply follow."""
    compared = rows[:_MOST_COMPARED]
    chosen = compared[_cover(points[compared], points[labelled], min(n, len(compared)), reach)]
    return np.append(chosen, rows[_MOST_COMPARED:n])


def _cover(points: np.ndarray, labelled: np.ndarray, n: int, reach: float) -> list[int]:
    """Greedily maximise the sum, over the points, of each one's kernel with the nearest labelled or chosen point.

    A point's gain only ever falls, so it is computed again only when it comes to the top of the heap.
    """

    def kernel(squares: np.ndarray) -> np.ndarray:
        return np.exp(np.maximum(squares / -reach, -30))

    covers, covered = kernel(euclidean_distances(points, squared=True)), np.zeros(len(points), np.float32)
    if len(labelled):
        covered = kernel(nearest_neighbors(labelled, points, k=1)[0][:, 0] ** 2).astype(np.float32)
    heap = [(-np.inf, index) for index in range(len(points))]
    chosen: list[int] = []
    while len(chosen) < n:
        _, index = heapq.heappop(heap)
        entry = (-float(np.maximum(covers[index] - covered, 0).sum()), index)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            chosen.append(index)
            covered = np.maximum(covered, covers[index])
    return chosen
