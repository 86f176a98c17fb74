"""Metric learning by idealized distances."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Pairs
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner, first_factor
from mlcore.estimators.pairs.bounds import pairs_from, require_both_kinds, weights_of
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Frobenius
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.offset_hinge import OffsetHinge
from mlcore.solvers.domains import Penalty
from mlcore.solvers.general import on_factor, sharpening
from mlcore.solvers.lbfgs import LBFGS, inverse_curvature


@with_parameters
class KwokTsang(FramedLearner):
    """Idealized distances: similar pairs should come closer than they are, and dissimilar ones move apart by a gap γ.

    With d₀ the unlearned squared distance, minimises ½‖A‖² + λ(Σ [d − d₀]₊ over similar pairs + Σ [d₀ + γ − d]₊ over
    the m dissimilar ones − ν·m·γ), in A and γ ≥ 0 [1]_. `KwokTsang(prior="zero", n_neighbors=None, scale=None)` is the
    paper's form.

    Takes `Pairs` of both kinds, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int or None, default=None
        A limit on the rank of A, which makes the problem non-convex. None sets no limit.
    loss_weight : float, default=1.0
        λ, the weight of the violations. Unless `scale` is None, they are in units of the pairs' mean squared distance.
    nu : float, default=0.7
        ν, the share of dissimilar pairs that may fall short of the gap, from 0 to 0.999.
    prior : {"identity", "zero"}, default="identity"
        The matrix that A is drawn towards.
    {n_neighbors:pairs}
    {max_samples:pools}
    {scale}
    {normalize}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    gap_ : float
        γ, the gap that was learned, in squared distance.
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning with idealized kernels", J. T. Kwok and I. W. Tsang, ICML 2003.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import KwokTsang
    >>> X, y = load_wine(return_X_y=True)
    >>> metric = KwokTsang(random_state=0).fit(X[::2], y[::2])
    >>> bool(metric.gap_ > 0)
    True
    >>> metric.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Pairs, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    loss_weight: float = 1.0
    nu: float = 0.7
    prior: str = "identity"
    n_neighbors: int | None = 3
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("nu", self.nu, 0, 0.999)
        check_choice("prior", self.prior, ("identity", "zero"))

    def _solve(self, frame: Frame, supervision: Classes | Pairs, random: np.random.RandomState) -> np.ndarray:
        pairs = pairs_from(frame.points, supervision, self.n_neighbors, random)
        similar = require_both_kinds("KwokTsang", pairs)
        weights = self.loss_weight * weights_of(pairs)
        squares = pair_squared_distances(frame.points, pairs.indices)
        unit = 1.0 if self.scale_ is None else float(squares.mean()) or 1.0
        comparisons = Comparisons.of_pairs(frame.points / unit**0.5, pairs.indices, similar, squares / unit, weights)
        penalty = Penalty(Frobenius(1.0 if self.prior == "identity" else 0.0), "psd")
        start = first_factor(frame.points, supervision, self._rank(frame.points))
        steps = LBFGS(start, inverse_curvature(comparisons.scatter(weights)))
        takes_gap = np.where(similar, 0.0, 1.0)
        gap_reward = self.nu * weights[~similar].sum()
        typical_square = squares.mean() / unit or 1
        with self._iterations() as progress:
            for width in sharpening(progress):
                loss = OffsetHinge(takes_gap, weights, width * typical_square, gap_reward, 0)
                progress.converged = steps.run(on_factor(ComparisonLoss(comparisons, loss), penalty), progress)
        embedded = comparisons.points @ steps.x.T
        self.gap_ = unit * loss.best_offset(comparisons.violations(embedded, embedded))
        return steps.x
