"""Labels that the other rows dispute."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length

from mlcore._typing import Matrix, MatrixLike
from mlcore.constraints.labels import encode_labels
from mlcore.evaluation.held_out_ridge import held_out_estimates
from mlcore.evaluation.label_noise import chances_of_error

_LEAST_DOUBT = 0.1  # of a tag that is worth a look
_LEAST_CHANCE = 1 / 3  # that a listed label is wrong: a missed error is taken to cost as much as two needless looks


class Disputes(NamedTuple):
    """An entry for each disputed label."""

    rows: np.ndarray
    labels: np.ndarray
    chances: np.ndarray  # that the label is wrong
    alternatives: np.ndarray  # the likeliest label that the row lacks


def label_suspicion(X: MatrixLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> np.ndarray:
    """How strongly the other rows dispute each row's label.

    Kernel ridge regression on all the other rows estimates each label's presence, from about 0 to 1. Its kernel and
    its ridge are chosen by the held-out error. Past 5,000 rows it works in regions of up to that many.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows, such as a pretrained model's embeddings. A metric that was fitted on these labels would hide their
        errors, so give the rows as they were before.
    y : array-like of shape (n_samples,), or {array-like, sparse matrix} of shape (n_samples, n_tags)
        Class labels of any type; or for tags, a matrix with 1 under each of a row's.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group, such as copies, do not vouch for each other.

    Returns
    -------
    ndarray of y's shape
        For classes, the estimate of the likeliest other class less that of the row's own, so that above 0 the others
        would label it differently. For tags, above 0 the tag can be recognised on its other rows and not on this one,
        and NaN stands where the row lacks it. Many right labels of a rare or overlapping class are above 0 too.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore.evaluation import label_suspicion
    >>> X, y = load_wine(return_X_y=True)
    >>> y[7] = 2
    >>> int(label_suspicion(X, y).argmax())
    7
    """
    X = check_array(X, accept_sparse="csr", dtype=(np.float64, np.float32), ensure_min_samples=3)
    check_consistent_length(X, y, groups)
    X = sparse.csr_array(X) if sparse.issparse(X) else X
    numbers = np.arange(X.shape[0]) if groups is None else encode_labels(groups)[1]
    if numbers.max() == 0:
        raise ValueError("All rows are in one group, so none is left to judge another.")
    if len(getattr(y, "shape", ())) != 2 or np.shape(y)[1] == 1:
        if isinstance(y, list) and isinstance(y[0], list | tuple | set):
            raise ValueError("y has a list for each row. Give tags as a matrix, as MultiLabelBinarizer makes it.")
        classes, codes = encode_labels(y)
        if len(classes) < 2:
            raise ValueError("y has one class only, so no label can be disputed.")
        indicators = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        return _suspicions(X, indicators, numbers, exclusive=True)
    tags = sparse.csr_array(check_array(y, accept_sparse="csr", input_name="y"))
    if not np.isin(tags.data, (0, 1)).all():
        raise ValueError("A matrix y must hold 0 or 1 for each row and tag.")
    suspicions = np.full(tags.shape, np.nan)
    suspicions[tags.nonzero()] = _suspicions(X, tags, numbers, exclusive=False)
    return suspicions


def find_disputes(X: Matrix, indicators: sparse.csr_array, groups: np.ndarray, *, exclusive: bool) -> Disputes:
    """Return the labels that are likely enough to be wrong, most doubtful first.

    `exclusive` says that the labels are classes, of which a row has one.
    """
    estimates = held_out_estimates(X, indicators, groups)
    rows, labels = indicators.nonzero()
    chances = chances_of_error(estimates, rows, labels, groups, exclusive=exclusive)
    own = estimates[rows, labels]
    alternatives = _best_alternatives(estimates, rows, labels)
    is_listed = chances > _LEAST_CHANCE
    if exclusive:
        is_listed &= estimates[rows, alternatives] > own
    listed = np.flatnonzero(is_listed)
    listed = listed[np.argsort(-chances[listed], kind="stable")]
    return Disputes(rows[listed], labels[listed], chances[listed], alternatives[listed])


def _best_alternatives(estimates: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the likeliest label that each of `rows` lacks."""
    own = estimates[rows, labels]
    estimates[rows, labels] = -np.inf  # and put back below, since a copy of the matrix may be large
    alternatives = estimates.argmax(axis=1)[rows]
    estimates[rows, labels] = own
    return np.asarray(alternatives)


def _suspicions(X: Matrix, indicators: sparse.csr_array, groups: np.ndarray, *, exclusive: bool) -> np.ndarray:
    """Return a suspicion for each entry of `indicators.nonzero()`."""
    estimates = held_out_estimates(X, indicators, groups)
    rows, labels = indicators.nonzero()
    own = estimates[rows, labels].astype(np.float64)
    if exclusive:
        return np.asarray(estimates[rows, _best_alternatives(estimates, rows, labels)] - own)
    # A tag's absence from the estimate says little unless the tag can be recognised on its other rows.
    counts = np.bincount(labels)[labels]
    shares = counts / X.shape[0]
    usual = (np.bincount(labels, own)[labels] - own + 2 * shares) / (counts + 1)
    skill = np.maximum(usual - shares, 0)
    shortfall = (shares + skill / 10 - own) / np.maximum(estimates.std(axis=0)[labels], 1e-6)
    return np.asarray(np.sqrt(skill) * shortfall - _LEAST_DOUBT)
