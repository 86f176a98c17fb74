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

    With d₀ the unlearned squared distance, minimises ½‖A‖² + λ(Σ [d − d₀]₊ over similar pairs + Σ [d₀ + γ − d]₊
    over the m dissimilar ones − ν·m·γ), in A and γ ≥ 0 (Kwok and Tsang, ICML 2003). `KwokTsang(prior="zero",
    n_neighbors=None, scale=None)` is the paper's. Takes `Pairs` of both kinds, labels, or `Chunklets` as the
    labels of some rows.

    Parameters
    ----------
    n_components : int, optional
        A limit on the rank of A, which makes the problem non-convex.
    loss_weight : float
        λ. With a `scale`, distances are in units of the pairs' mean.
    nu : float from 0 to 1
        ν, the share of dissimilar pairs that may fall short of the gap.
    prior : {"identity", "zero"}
        What A is drawn towards.
    n_neighbors : int or None
        As for `ITML`.
    max_samples, scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    gap_ : float
        γ, in the learned squared distance.
    components_, mean_, scale_, n_iter_, converged_, objective_history_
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
        similar, weights = require_both_kinds("KwokTsang", pairs), self.loss_weight * weights_of(pairs)
        squares = pair_squared_distances(frame.points, pairs.indices)
        unit = 1.0 if self.scale_ is None else float(squares.mean()) or 1.0
        comparisons = Comparisons.of_pairs(frame.points / unit**0.5, pairs.indices, similar, squares / unit, weights)
        penalty = Penalty(Frobenius(float(self.prior == "identity")), "psd")
        start = first_factor(frame.points, supervision, self._rank(frame.points))
        steps = LBFGS(start, inverse_curvature(comparisons.scatter(weights)))
        with self._iterations() as progress:
            for width in sharpening(progress):
                loss = OffsetHinge(
                    1.0 * ~similar, weights, width * (squares.mean() / unit or 1), self.nu * weights[~similar].sum(), 0
                )
                progress.converged = steps.run(on_factor(ComparisonLoss(comparisons, loss), penalty), progress)
        embedded = comparisons.points @ steps.x.T
        self.gap_ = unit * loss.best_offset(comparisons.violations(embedded, embedded))
        return steps.x
