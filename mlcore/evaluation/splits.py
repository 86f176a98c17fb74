"""Splits that keep each group within one fold."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils import check_consistent_length, check_random_state

from mlcore._checks import check_number
from mlcore._typing import Seed
from mlcore.constraints.labels import encode_labels


def group_folds(
    groups: ArrayLike, n_folds: int = 5, *, y: ArrayLike | None = None, random_state: Seed = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal whole groups into folds of about one size. The result serves as scikit-learn's `cv=`.

    Parameters
    ----------
    groups : array of shape (n,)
        Each row's group, of any type.
    n_folds : int, default=5
        The number of folds, at least 2.
    y : array of shape (n,), default=None
        Class labels, to be spread evenly over the folds as far as the groups allow.
    random_state : int, RandomState or None, default=0
        Seeds the order in which groups of one size are dealt.

    Returns
    -------
    list of (ndarray, ndarray)
        The training and test row numbers of each fold. Each row is tested once.
    """
    check_number("n_folds", n_folds, 2, whole=True)
    check_consistent_length(groups, y)
    codes = encode_labels(groups)[1]
    classes = np.zeros_like(codes) if y is None else encode_labels(y)[1]
    sizes = np.bincount(codes)
    if len(sizes) < n_folds:
        raise ValueError(f"{n_folds} folds need at least {n_folds} groups; got {len(sizes)}.")
    members = sparse.csr_array((1 / np.bincount(classes)[classes], (codes, classes)))
    shuffled = check_random_state(random_state).permutation(len(sizes))
    shares = np.zeros((n_folds, members.shape[1]))  # of each class, in each fold
    totals = np.zeros(n_folds)
    fold_of = np.empty(len(sizes), dtype=np.intp)
    # Largest groups first, each to the fold that holds the least of its classes; then to the smallest fold.
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        own = slice(members.indptr[group], members.indptr[group + 1])
        held = shares[:, members.indices[own]] @ members.data[own]
        fold = np.lexsort((totals, held.round(15)))[0]
        fold_of[group] = fold
        shares[fold, members.indices[own]] += members.data[own]
        totals[fold] += sizes[group]
    folds = fold_of[codes]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(n_folds)]


def merge_groups(first: ArrayLike, *others: ArrayLike) -> np.ndarray:
    """Number groups from 0 so that rows which share a value in any of the groupings share a group.

    Parameters
    ----------
    first : array of shape (n,)
        Each row's group in one grouping.
    *others : arrays of shape (n,)
        Further groupings of the same rows.
    """
    check_consistent_length(first, *others)
    codes = [encode_labels(grouping)[1] for grouping in (first, *others)]
    n_rows = len(codes[0])
    leaders = np.concatenate([np.unique(code, return_index=True)[1][code] for code in codes])
    rows = np.tile(np.arange(n_rows), len(codes))
    links = sparse.coo_array((np.ones(len(rows)), (rows, leaders)), shape=(n_rows, n_rows))
    return connected_components(links, directed=False)[1].astype(np.intp)
