"""Local Fisher discriminant analysis."""

from dataclasses import KW_ONLY

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes
from mlcore.distances.frame import build_frame, fix_signs
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.framed import labelled_part
from mlcore.estimators.pooling import pooled
from mlcore.estimators.selection import best_on_holdouts, choose_scale
from mlcore.estimators.unlearned import is_multiple_of_identity
from mlcore.solvers.local_scatter import local_scatters
from mlcore.solvers.scatter import discriminant_directions

_SHRINKAGES = (0.98, 0.8, 0.4, 0.1, 0.001)  # cautious values come first, as they win ties
_LEAST_SHRINKAGE = 1e-9  # keeps a singular scatter invertible


@with_parameters
class LFDA(LinearLearner):
    """Local Fisher discriminant analysis: classes are set apart, but only near rows of a class are drawn together.

    So, unlike in `LDA`, a class may keep several clusters, and there may be as many directions as columns [1]_.
    `LFDA(shrinkage=0, scale=None, max_samples=None)` is the paper's form.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many directions, those with the highest ratio of local scatter between classes to that within. None
        keeps all.
    n_neighbors : int, default=7
        Two rows of a class have the affinity exp(−d²/σᵢσⱼ), where σᵢ is the distance from row i to this neighbour of
        its class.
    embedding : {"weighted", "orthonormalized", "plain"}, default="weighted"
        Weight each direction by the root of its ratio; make the directions orthonormal, which only a lower
        `n_components` makes worthwhile; or leave them at unit scatter within classes.
    {shrinkage:scatter}
    {max_samples}
    {scale}
    {normalize}
    {random_state}

    Attributes
    ----------
    {components_}
    {mean_}
    {shrinkage_}
    {scale_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Dimensionality reduction of multimodal labeled data by local Fisher discriminant analysis", M. Sugiyama,
       JMLR 8, 2007.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import LFDA
    >>> X, y = load_wine(return_X_y=True)
    >>> lfda = LFDA(n_components=4, random_state=0).fit(X[::2], y[::2])
    >>> lfda.transform(X).shape  # LDA would give two directions
    (178, 4)
    >>> lfda.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    n_neighbors: int = 7
    embedding: str = "weighted"
    shrinkage: float | str = "auto"
    max_samples: int | None = 20_000
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_choice("embedding", self.embedding, ("weighted", "orthonormalized", "plain"))

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        random = check_random_state(self.random_state)
        X, classes = pooled(*labelled_part(X, supervision), self.max_samples, random)
        self.scale_ = choose_scale(X, classes, self.scale, random)
        frame = build_frame(X, self.scale_)
        if isinstance(self.shrinkage, str):
            self.shrinkage_ = _SHRINKAGES[best_on_holdouts(frame.points, classes, self._factors, random)]
        else:
            self.shrinkage_ = float(self.shrinkage)
        (factor,) = self._factors(frame.points, classes, (self.shrinkage_,))
        self._unlearned_cause = None
        if is_multiple_of_identity(factor.T @ factor):
            self._unlearned_cause = "all directions are kept, and weigh alike. Try a lower n_components."
        return fix_signs(frame.lift(factor))

    def _factors(
        self, points: np.ndarray, classes: Constraints, shrinkages: tuple[float, ...] = _SHRINKAGES
    ) -> list[np.ndarray]:
        """G at each shrinkage."""
        assert isinstance(classes, Classes)
        within, between = local_scatters(points, classes.codes, self.n_neighbors)
        identity = np.eye(len(within)) * max(np.trace(within), 1e-9 * np.trace(between), 1e-300) / len(within)
        factors = []
        for shrinkage in np.maximum(shrinkages, _LEAST_SHRINKAGE):
            ratios, directions = discriminant_directions((1 - shrinkage) * within + shrinkage * identity, between)
            ratios, directions = ratios[: self.n_components], directions[: self.n_components]
            if self.embedding == "weighted":
                directions = np.sqrt(ratios)[:, None] * directions
            elif self.embedding == "orthonormalized":
                directions = np.linalg.qr(directions.T)[0].T
            factors.append(directions)
        return factors
