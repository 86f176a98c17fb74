"""Nearest-neighbour accuracy, and the measures of verification."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score, roc_curve

from mlcore._checks import check_number
from mlcore._typing import MatrixLike
from mlcore.evaluation.scoring import best_score_blocks, shared_codes


def knn_accuracy(
    X: MatrixLike,
    y: ArrayLike,
    X_test: MatrixLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    metric: BaseEstimator | None = None,
    k: int = 3,
) -> float:
    """The accuracy of a vote among the k nearest rows of X; leave-one-out if there is no test set.

    The order of the rows plays no part: rows that tie for the last places share those votes, a tied vote goes to
    the class with the nearest row, and classes that tie in that too share the credit.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        The rows that vote.
    y : array of shape (n_samples,)
        Their classes.
    X_test : array or sparse matrix of shape (n_test, n_features), default=None
        The rows to classify. By default, each row of X is classified by the others.
    y_test : array of shape (n_test,), default=None
        The true classes of `X_test`.
    metric : estimator, default=None
        A fitted method. By default, the Euclidean distance.
    k : int, default=3
        The number of neighbours that vote.
    """
    codes, test_codes = shared_codes(X, y, X_test, y_test)
    check_number("k", k, 1, len(codes) - 1 if X_test is None else len(codes), whole=True)
    n_classes = codes.max() + 1
    correct = 0.0
    for rows, scores, scored in best_score_blocks(metric, X, X_test, k):
        winners = _winning_classes(scores, scored, codes, k)
        is_true_class = np.arange(n_classes) == test_codes[rows, None]
        correct += ((winners & is_true_class).sum(axis=1) / winners.sum(axis=1)).sum()
    return float(correct / len(test_codes))


def _winning_classes(scores: np.ndarray, scored: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Return a mask of shape (n_queries, n_classes). `scored` holds the gallery row of each score."""
    scores[np.isnan(scores)] = -np.inf
    kth_score = np.partition(scores, -k, axis=1)[:, -k]
    query, column = np.nonzero(scores >= kth_score[:, None])
    voter_scores = scores[query, column]
    voter_codes = codes[scored[query, column]]

    # Rows that tie with the kth share the votes that the nearer rows leave.
    nearer = voter_scores > kth_score[query]
    share = (k - np.bincount(query, nearer)) / np.bincount(query, ~nearer)
    shape = (len(scores), codes.max() + 1)
    votes = sparse.coo_array((np.where(nearer, 1, share[query]), (query, voter_codes)), shape).toarray()

    # Of the classes with the most votes, those with the nearest row win.
    nearest = np.full(shape, -np.inf)
    np.maximum.at(nearest, (query, voter_codes), voter_scores)
    nearest[votes < votes.max(axis=1, keepdims=True) - 1e-9] = -np.inf
    return nearest == nearest.max(axis=1, keepdims=True)


def roc_auc(similar: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a similar pair scores above a dissimilar one. A tie counts as a half.

    Parameters
    ----------
    similar : bool array of shape (n_pairs,)
        Whether each pair is similar.
    scores : array of shape (n_pairs,)
        Higher is closer.
    """
    return float(roc_auc_score(_both_kinds(similar), scores))


def equal_error_rate(similar: ArrayLike, scores: ArrayLike) -> float:
    """The rate at which false accepts and false rejects are equal, interpolated along the ROC curve.

    Parameters
    ----------
    similar : bool array of shape (n_pairs,)
        Whether each pair is similar.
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
