"""Checks of X, labels and constraints, the same for every method."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix, MatrixLike
from mlcore._warnings import UnsatisfiableConstraintWarning, WildRowWarning
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes, Targets, encode_labels
from mlcore.estimators.wild_rows import clip_rows, find_wild_rows

_SMALL_ENOUGH_TO_DENSIFY = 2**20
_LARGEST_VALUE = 1e150  # its square must still be a number
_WILD_ROWS_NAMED = 5


def check_features(estimator: BaseEstimator, X: MatrixLike, *, reset: bool) -> Matrix:
    """Return a finite float array, or a CSR matrix if X is sparse and large. Nothing is copied needlessly."""
    if getattr(X, "ndim", 2) == 3 or (isinstance(X, list) and X and np.ndim(X[0]) == 2):
        raise ValueError(
            f"{type(estimator).__name__} takes a row for each item, but X has 3 dimensions. For an array of pairs, "
            "use PairClassifier, or Pairs.from_arrays."
        )
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=(np.float64, np.float32),
        ensure_min_samples=2 if reset else 1,
    )
    if X.dtype == np.float64:
        _check_magnitude(X.data if sparse.issparse(X) else X, training=reset)
    return tidy_sparse(X)


def _check_magnitude(values: np.ndarray, *, training: bool) -> None:
    largest = max(values.max(initial=0), -values.min(initial=0))
    if largest > _LARGEST_VALUE:
        raise ValueError(f"X holds a value of size {largest:.0e}, too large to measure distances by. Rescale X.")
    if training and 0 < largest < 1 / _LARGEST_VALUE:
        raise ValueError(f"X's values are at most {largest:.0e}, too small to measure distances by. Rescale X.")


def check_training_features(estimator: BaseEstimator, X: MatrixLike) -> Matrix:
    """`check_features` for a fit."""
    return without_wild_rows(estimator, check_features(estimator, X, reset=True))


def without_wild_rows(estimator: BaseEstimator, X: Matrix) -> Matrix:
    """Clip any wild rows, and warn of them. `scale=None` asks for X as it is."""
    parameters = estimator.get_params(deep=False)
    if parameters.get("scale", "auto") is None or parameters.get("kernel") == "precomputed":
        return X
    wild = find_wild_rows(X)
    if not len(wild):
        return X
    named = ", ".join(map(str, wild[:_WILD_ROWS_NAMED])) + (", ..." if len(wild) > _WILD_ROWS_NAMED else "")
    warnings.warn(
        f"{len(wild)} row(s) of X lie very far from the rest ({named}), so the fit clips them to the others' range. "
        "Does a value such as -9999 stand for a gap?",
        WildRowWarning,
        stacklevel=4,
    )
    return clip_rows(X, wild)


def check_fitted_features(estimator: BaseEstimator, X: MatrixLike) -> Matrix:
    """`check_features` for new rows."""
    check_is_fitted(estimator)
    return check_features(estimator, X, reset=False)


def tidy_sparse(X: Matrix) -> Matrix:
    """Densify a small sparse matrix, which is then faster, and give a large one the canonical CSR form."""
    if not sparse.issparse(X):
        return X
    if X.shape[0] * X.shape[1] <= _SMALL_ENOUGH_TO_DENSIFY:
        return X.toarray()
    X = sparse.csr_array(X, dtype=np.float64, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X


def check_supervision(
    name: str,
    n_samples: int,
    y: ArrayLike | None,
    constraints: Constraints | None,
    kinds: tuple[type[Constraints], ...],
) -> Constraints:
    """Return the constraints if there are any, else the labels as `Classes`."""
    if constraints is None and isinstance(y, Constraints):
        constraints = y
    if constraints is None:
        return _check_classes(name, n_samples, y)
    if not isinstance(constraints, kinds):
        accepted = "".join(f", or constraints={kind.__name__}(...)" for kind in kinds)
        raise ValueError(f"{name} takes labels y{accepted}; got constraints of type {type(constraints).__name__}.")
    if constraints.n_samples != n_samples:
        raise ValueError(
            f"The constraints are for n_samples={constraints.n_samples}, but X has {n_samples} rows. "
            "Slice them along with X: constraints[rows]."
        )
    weights = getattr(constraints, "weights", None)
    if constraints.n_constraints == 0 or (weights is not None and not weights.any()):
        raise ValueError(f"{name} got no constraints: the {type(constraints).__name__} given are empty.")
    return constraints


def _check_classes(name: str, n_samples: int, y: ArrayLike | None) -> Classes:
    if y is None:
        raise ValueError(
            f"{name} requires y to be passed, but the target y is None and there are no constraints. (scikit-learn's "
            "searches do not hand constraints to `score`. To tune on pairs, search over a PairClassifier.)"
        )
    labels, codes = encode_labels(y)
    if len(codes) != n_samples:
        raise ValueError(f"X has {n_samples} rows but y has {len(codes)}: inconsistent numbers of samples.")
    if len(labels) < 2:
        raise ValueError(f"{name} needs at least two classes; y has one class only ({labels[0]}).")
    if len(labels) == n_samples:
        raise ValueError(f"{name} needs a class with two members; every row of y has a label of its own.")
    return Classes(codes)


def check_numeric_targets(name: str, n_samples: int, y: ArrayLike) -> Targets:
    """Return one target or several, which must vary."""
    values = check_array(np.asarray(y), ensure_2d=False, dtype=np.float64, input_name="y")
    check_consistent_length(values, np.empty(n_samples))
    if not np.ptp(values, axis=0).any():
        raise ValueError(f"{name} needs targets that vary; y is constant, or has one class only.")
    return Targets(values.reshape(n_samples, -1), flat=values.ndim == 1)


def warn_of_contradictions(X: Matrix, supervision: Constraints) -> None:
    """Warn if identical rows are asked to be apart."""
    count = supervision._contradictions(row_hashes(X))
    if count:
        warnings.warn(
            f"{count} constraint(s) cannot be satisfied: they ask identical rows of X to be apart "
            "(duplicate rows with different labels, or a dissimilar pair of identical rows).",
            UnsatisfiableConstraintWarning,
            stacklevel=3,
        )


def row_hashes(X: Matrix) -> np.ndarray:
    """Return a 64-bit hash of each row, the same for dense and sparse input."""
    multipliers = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)

    def scramble(values: np.ndarray, by: np.ndarray) -> np.ndarray:
        bits = (values.astype(np.float64) + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        bits = (bits ^ bits >> np.uint64(32)) * by
        return bits ^ bits >> np.uint64(29)

    if sparse.issparse(X):
        running = np.cumsum(np.concatenate([np.zeros(1, np.uint64), scramble(X.data, multipliers[X.indices])]))
        return np.diff(running[X.indptr])
    blocks = row_blocks(len(X), 2**18 // X.shape[1])
    return np.concatenate([scramble(X[rows], multipliers).sum(axis=1) for rows in blocks])
