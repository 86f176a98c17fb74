"""Telling when a fit has ended at the unlearned distance, and saying why."""

import numpy as np
from sklearn.base import BaseEstimator

_NEGLIGIBLE = 1e-3
_REMEDIES = {
    "loss_weight": "a higher loss_weight",
    "balance": "a higher balance",
    "gamma": "a higher gamma",
    "alpha": "a lower alpha",
    "learning_rate": "a higher learning_rate",
}


def is_negligible(change: np.ndarray | np.floating, size: np.ndarray | float) -> bool:
    """Whether no entry of a change exceeds a thousandth of `size`."""
    return bool((np.abs(change) <= _NEGLIGIBLE * size).all())


def is_multiple_of_identity(A: np.ndarray) -> bool:
    """Whether A stretches all directions alike. A single direction has only its length to learn, and does not count."""
    level = np.trace(A) / len(A)
    return len(A) > 1 and is_negligible(np.linalg.norm(A - level * np.eye(len(A))), level)


def stayed_at_start(method: BaseEstimator) -> str:
    """The cause and remedy for a solver that did not move."""
    parameters = method.get_params(deep=False)
    remedies = [remedy for name, remedy in _REMEDIES.items() if name in parameters]
    return (
        "the solver stayed at its start, which either meets the supervision already or is held too firmly. "
        f"Try {' or '.join([*remedies, 'more supervision'])}."
    )


def shrank_to_zero(loss_weight: float) -> str:
    """The cause and remedy for a regularizer that outweighs the loss."""
    return f"the regularizer shrank the metric to zero. Raise loss_weight from {loss_weight}."
