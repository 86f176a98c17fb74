"""Nearest-neighbour accuracy, and the measures of verification."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.metrics import roc_auc_score, roc_curve

from mlcore._checks import check_number
from mlcore._typing import MatrixLike
from mlcore.evaluation.scoring import best_score_blocks, shared_codes


def knn_accuracy(
    X: MatrixLike, y: Any, X_test: MatrixLike | None = None, y_test: Any = None, *, metric: Any = None, k: int = 3
) -> float:
    """The accuracy of a vote among the k nearest rows of X; leave-one-out if there is no test set.

    The order of the rows plays no part: rows that tie for the last places share those votes, a tied vote goes to
    the class with the nearest row, and classes that tie in that too share the credit.

    Parameters
    ----------
    X, y : arrays
        The voters and their classes.
    X_test, y_test : arrays, optional
    metric : fitted estimator, optional
        By default, the Euclidean distance.
    k : int
    """
    codes, test_codes = shared_codes(X, y, X_test, y_test)
    check_number("k", k, 1, len(codes) - (X_test is None), whole=True)
    correct = 0.0
    for rows, scores, scored in best_score_blocks(metric, X, X_test, k):
        scores[np.isnan(scores)] = -np.inf
        last = np.partition(scores, -k, axis=1)[:, -k]
        query, place = np.nonzero(scores >= last[:, None])
        sure, voter = scores[query, place] > last[query], scored[query, place]
        share = (k - np.bincount(query, sure)) / np.bincount(query, ~sure)
        shape = (len(scores), codes.max() + 1)
        votes = sparse.coo_array((np.where(sure, 1, share[query]), (query, codes[voter])), shape).toarray()
        nearest = np.full(shape, -np.inf)
        np.maximum.at(nearest, (query, codes[voter]), scores[query, place])
        nearest[votes < votes.max(axis=1, keepdims=True) - 1e-9] = -np.inf
        winners = nearest == nearest.max(axis=1, keepdims=True)
        correct += ((winners & (np.arange(shape[1]) == test_codes[rows, None])).sum(axis=1) / winners.sum(axis=1)).sum()
    return float(correct / len(test_codes))


def roc_auc(similar: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a similar pair scores above a dissimilar one. A tie counts as a half.

    Parameters
    ----------
    similar : bool array of shape (n_pairs,)
    scores : array of shape (n_pairs,)
        Higher is closer.
    """
    return float(roc_auc_score(_both_kinds(similar), scores))


def equal_error_rate(similar: ArrayLike, scores: ArrayLike) -> float:
    """The rate at which false accepts and false rejects are equal, interpolated along the ROC curve.

    Parameters
    ----------
    similar : bool array of shape (n_pairs,)
    scores : array of shape (n_pairs,)
        Higher is closer.
    """
    false_accepts, true_accepts, _ = roc_curve(_both_kinds(similar), scores)
    return float(np.interp(1, false_accepts + true_accepts, false_accepts))


def _both_kinds(similar: ArrayLike) -> np.ndarray:
    marks = np.asarray(similar) > 0
    if marks.all() or not marks.any():
        raise ValueError("The measure needs both similar and dissimilar pairs.")
    return marks
