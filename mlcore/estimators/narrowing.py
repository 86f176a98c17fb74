"""Learning in fewer directions than wide data has columns."""

import math
from typing import NamedTuple

import numpy as np

from mlcore._parallel import product
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes, Targets
from mlcore.distances.frame import fix_signs
from mlcore.estimators.unlearned import is_multiple_of_identity

FEWEST_PRINCIPAL = 112
_LARGEST_SHARE_WORTH_NARROWING_TO = 0.6
_RIDGE = 0.1
# The fit set its margins without the noise of the other directions, so they get less than a typical one of its own.
OUTSIDE_SHARE = 0.5


class Subspace(NamedTuple):
    """Orthonormal columns: the directions to learn in, and all the others."""

    inside: np.ndarray
    outside: np.ndarray

    def narrow(self, points: np.ndarray) -> np.ndarray:
        return product(points, self.inside.astype(points.dtype))

    def widen(self, factor: np.ndarray, share: float = OUTSIDE_SHARE) -> np.ndarray:
        """Make a map of the inside directions a map of all. The others get `share` of its median weight."""
        if len(factor) < self.inside.shape[1]:  # a limit on the rank leaves them no room
            return factor @ self.inside.T
        A = factor.T @ factor
        weight = np.median(np.linalg.eigvalsh(A)) * (1 if is_multiple_of_identity(A) else share)
        return np.vstack([factor @ self.inside.T, np.sqrt(max(weight, 0)) * self.outside.T])


def telling_subspace(
    points: np.ndarray,
    supervision: Constraints | None,
    n_principal: int | str | None,
    rank: int | None = None,
    wanted: int = FEWEST_PRINCIPAL,
) -> Subspace | None:
    """The leading principal directions, and every further one along which the classes' means or the targets differ.

    None if the fit should use all directions: pairs and triplets do not say which of the quiet ones matter.
    "auto" takes the `wanted` number of principal directions if there is room.
    """
    if n_principal is None or not isinstance(supervision, Classes | Targets):
        return None
    n_trends = supervision.values.shape[1] if isinstance(supervision, Targets) else int(supervision.codes.max())
    most = points.shape[1] - 1
    if isinstance(n_principal, str):
        most = int(_LARGEST_SHARE_WORTH_NARROWING_TO * points.shape[1])
        n_principal = max(FEWEST_PRINCIPAL, math.ceil(2 * math.sqrt(len(points))), min(wanted, most - n_trends))
    n_principal = max(n_principal, (rank or 0) + 1)
    if n_principal + n_trends > most:
        return None

    centred = points - points.mean(axis=0)
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    directions = fix_signs(directions.T).T
    principal, quiet = directions[:, ::-1][:, :n_principal], directions[:, :-n_principal]
    spreads = np.maximum(variances[:-n_principal], 0)
    spreads += _RIDGE * spreads.mean() + 1e-9 * variances[-1] + 1e-300
    slopes = _trends(centred, supervision) @ quiet / spreads  # a ridge regression on the quiet directions
    turned = quiet @ np.linalg.qr(slopes.T, mode="complete").Q
    return Subspace(np.hstack([principal, turned[:, :n_trends]]), turned[:, n_trends:])


def _trends(centred: np.ndarray, supervision: Classes | Targets) -> np.ndarray:
    """How the points vary with each target, or with each class but the last, which the others determine."""
    if isinstance(supervision, Targets):
        return supervision.values.T @ centred
    members = supervision.codes == np.arange(supervision.codes.max())[:, None]
    return members.astype(centred.dtype) @ centred
