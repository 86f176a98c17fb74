"""Logistic discriminant metric learning."""

from collections.abc import Iterator
from dataclasses import KW_ONLY

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances, unit_rows
from mlcore.distances.frame import Frame
from mlcore.estimators.chunklets.rca import RCA
from mlcore.estimators.framed import first_factor, held_near
from mlcore.estimators.pairs.bounds import pairs_from, require_both_kinds, weights_of
from mlcore.estimators.pairs.indefinite import PossiblyIndefinite
from mlcore.estimators.selection import best_on_holdouts
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.match_likelihood import MatchLikelihood
from mlcore.objectives.pair_sums import pair_products
from mlcore.solvers.lbfgs import inverse_curvature, minimise
from mlcore.solvers.progress import Progress

_ALPHAS = (30_000.0, 3000.0, 300.0, 30.0, 3.0)


@with_parameters
class LDML(PossiblyIndefinite):
    """Logistic discriminant metric learning: two rows match with probability σ(b − squared distance).

    Maximises the likelihood of the pairs [1]_. `LDML(alpha=0)` is the paper's form.

    Takes `Pairs` of both kinds; or labels or `Chunklets`, from which it draws as many matching pairs as others, so that
    its probabilities assume even odds.

    Parameters
    ----------
    {n_components:rank}
    domain : {"psd", "unconstrained"}, default="psd"
        The matrices that A ranges over. An unconstrained A gives scores and probabilities, but neither distances nor
        `transform`.
    alpha : float or "auto", default="auto"
        The strength of a pull towards the prior; "auto" chooses it on held-out rows or pairs.
    prior : {"rca", "identity"}, default="rca"
        The metric that the fit starts from and is drawn towards: `RCA` on the matching pairs, or the unlearned metric.
    {scale}
    normalize : bool, default=False
        Centre the rows and scale their embedding to unit length, so that distances rank as the cosine does. The
        probabilities are then calibrated again on these distances.
    {max_iter}
    {tol}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {signs_}
    threshold_ : float
        b, the squared distance at which a match is as likely as not.
    alpha_ : float
        The strength of the pull that was used.
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Is that you? Metric learning approaches for face identification", M. Guillaumin, J. Verbeek and C. Schmid,
       ICCV 2009.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mlcore import LDML
    >>> X, y = load_iris(return_X_y=True)
    >>> ldml = LDML(alpha=30.0, random_state=0).fit(X[::2], y[::2])
    >>> ldml.paired_proba(X[[1, 1]], X[[3, 101]]) > 0.5  # one species, then two
    array([ True, False])
    """

    _constraint_kinds = (Pairs, Chunklets)
    _strength_options = ("auto",)

    n_components: int | None = None
    _: KW_ONLY
    domain: str = "psd"
    alpha: float | str = "auto"
    prior: str = "rca"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def paired_proba(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the probability that each row of A matches the same row of B."""
        squares = self._paired_form(A, B)
        return expit(self._steepness * (self.threshold_ - squares))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("domain", self.domain, ("psd", "unconstrained"))
        check_choice("prior", self.prior, ("rca", "identity"))
        if self.domain == "unconstrained" and (self.n_components or self.normalize):
            raise ValueError("domain='unconstrained' has no embedding, so it takes no n_components or normalize.")

    def _solve(self, frame: Frame, supervision: Classes | Pairs, random: np.random.RandomState) -> np.ndarray:
        points = frame.points
        pairs = pairs_from(points, supervision, None, random)
        likelihood = _likelihood(points, pairs)
        start, shrinkage = self._start(points, supervision, "auto", random)

        def trial(some_points: np.ndarray, some: Constraints) -> Iterator[np.ndarray]:
            data = _likelihood(some_points, pairs_from(some_points, some, None, random))
            prior = _calibrated(self._start(some_points, some, shrinkage, random)[0], data)
            factor = prior
            for alpha in _ALPHAS:
                with self._trial_progress() as progress:
                    factor = minimise(held_near(data.of_factor, prior, alpha), factor, progress)
                yield factor

        if isinstance(self.alpha, str):
            self.alpha_ = _ALPHAS[best_on_holdouts(points, supervision, trial, random)]
        else:
            self.alpha_ = float(self.alpha)
        start = _calibrated(start, likelihood)
        with self._iterations() as progress:
            if self.domain == "psd":
                curvature = inverse_curvature(
                    likelihood.comparisons.scatter(weights_of(pairs)), 1 if self.alpha_ else 1e-3
                )
                factor = minimise(held_near(likelihood.of_factor, start, self.alpha_), start, progress, curvature)
            else:
                factor = self._solve_unconstrained(likelihood, start, progress)
        self._calibrate(points @ factor.T, pairs)
        return factor

    def _solve_unconstrained(self, likelihood: ComparisonLoss, start: np.ndarray, progress: Progress) -> np.ndarray:
        prior = start.T @ start
        # Near the start, A moves by twice as large a share as G does.
        return self._signed_factor(minimise(held_near(likelihood.of_matrix, prior, self.alpha_ / 4), prior, progress))

    def _start(
        self, points: np.ndarray, supervision: Constraints, shrinkage: float | str, random: np.random.RandomState
    ) -> tuple[np.ndarray, float | str]:
        """Return the prior's factor, and the shrinkage that RCA settled on."""
        if self.prior == "identity":
            return first_factor(points, supervision, self._rank(points)), shrinkage
        rca = RCA(self._rank(points), shrinkage=shrinkage, scale=None, random_state=random)
        return rca._learn_components(points, supervision)[: self._rank(points)], rca.shrinkage_

    def _calibrate(self, embedded: np.ndarray, pairs: Pairs) -> None:
        """Settle b for the distances as they will be reported."""
        likelihood = MatchLikelihood(require_both_kinds("LDML", pairs), weights_of(pairs))
        if self.normalize:
            embedded = unit_rows(embedded)
        signs = np.ones(embedded.shape[1]) if self._has_embedding() else self.signs_
        squares = pair_products(embedded * signs, embedded, pairs.indices)
        self._steepness = _steepness(squares, likelihood) if self.normalize else 1.0
        self.threshold_ = likelihood.best_threshold(self._steepness * squares) / self._steepness


def _likelihood(points: np.ndarray, pairs: Pairs) -> ComparisonLoss:
    similar = require_both_kinds("LDML", pairs)
    weights = weights_of(pairs)
    distances = Comparisons.of_pairs(points, pairs.indices, np.ones_like(similar), np.zeros(len(similar)), weights)
    return ComparisonLoss(distances, MatchLikelihood(similar, weights))


def _calibrated(factor: np.ndarray, data: ComparisonLoss) -> np.ndarray:
    """Scale a factor to where it explains the pairs best."""
    assert isinstance(data.loss, MatchLikelihood)
    squares = pair_squared_distances(
        data.comparisons.points @ factor.T, data.comparisons.pairs[: len(data.comparisons)]
    )
    return factor * np.sqrt(_steepness(squares, data.loss))


def _steepness(squares: np.ndarray, likelihood: MatchLikelihood) -> float:
    """The likeliest multiple of the distances. It is bounded, as pairs that are separable have none."""
    unit = 1 / (squares.mean() or 1)
    found = minimize_scalar(
        lambda power: likelihood.weights @ likelihood.value(np.exp(power) * unit * squares),
        bounds=(-2, 3.5),
        options={"xatol": 0.01},
    )
    return float(np.exp(round(found.x, 3)) * unit)
