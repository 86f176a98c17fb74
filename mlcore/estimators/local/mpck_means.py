"""Constrained k-means that learns a metric for each cluster."""

import warnings
from collections import defaultdict
from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parallel import own_threads
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs
from mlcore.constraints.chunklets import as_chunklets
from mlcore.distances.euclidean import pairwise_euclidean, squared_norms
from mlcore.distances.frame import Frame, build_frame, column_means
from mlcore.estimators.base import DistanceLearner
from mlcore.estimators.framed import labelled_part
from mlcore.estimators.narrowing import telling_subspace
from mlcore.estimators.pairs.bounds import pairs_from, weights_of
from mlcore.estimators.selection import choose_scale
from mlcore.search import nearest_neighbors
from mlcore.solvers.constrained_means import ConstrainedMeans, embed
from mlcore.solvers.progress import Progress


@with_parameters
class MPCKMeans(ClusterMixin, DistanceLearner):
    """k-means that pays for broken must-link and cannot-link pairs, and learns a metric for each cluster as it goes.

    Minimises Σ (d(x, centre) − log det A) plus, for a parted must-link, its squared distance and, for a joined
    cannot-link, how far it falls short of the widest pair's [1]_. `MPCKMeans(shrinkage=0, n_init=1, scale=None)` is the
    paper's form.

    Takes `Pairs`, labels, `Chunklets` as the labels of some rows, or nothing. The squared distance between two rows is
    the mean of their clusters' two.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of clusters. None is the number of labels or, for pairs, the few that the cannot-links need; and at
        least 2.
    diagonal : bool, default=False
        Learn a weight for each column only.
    shared : bool, default=False
        Learn one metric for all clusters.
    constraint_weight : float, default=1.0
        The price of a broken pair.
    shrinkage : float, default=0.5
        How far, from 0 to 1, each cluster's covariance moves towards the common one.
    n_init : int, default=3
        The number of starts, of which the best is kept. The first is from the groups that must-links form. The others
        are from k-means, every other one under the metric that the must-links suggest.
    n_principal : int, "auto" or None, default="auto"
        Given labels, cluster only in this many leading principal directions, and in those along which the classes'
        means differ. None uses all. "auto" is 112, or twice the root of the number of rows if that is more. It applies
        only where it leaves out 40% of the directions, and neither with `diagonal` nor with `scale=None`.
    scale : {"auto", "uniform", "standard"} or None, default="auto"
        The unlearned metric. "standard" standardises the columns, "uniform" divides them all by one number, and None
        leaves their units alone. "auto" takes whichever of the first two agrees better with the supervision, and
        "standard" if there is none.
    max_iter : int, default=100
        The most iterations of each start. If the best start stops there, it gives a `ConvergenceWarning`.
    tol : float, default=0.0001
        Stop when an iteration lowers the objective by less than this for each row.
    {random_state}
    {verbose}

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster. Clusters that end up empty are left out.
    cluster_metrics_ : ndarray of shape (n_clusters, n_features, n_features)
        Each cluster's A, in X's own units. With `diagonal`, only the diagonals, of shape (n_clusters, n_features).
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Integrating constraints and metric learning in semi-supervised clustering", M. Bilenko, S. Basu and R. J.
       Mooney, ICML 2004.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from mlcore import Chunklets, MPCKMeans
    >>> X, y = load_iris(return_X_y=True)
    >>> known = Chunklets(np.where(np.arange(len(y)) % 5 == 0, y, -1))  # every fifth row's class
    >>> clustering = MPCKMeans(random_state=0).fit(X, constraints=known)
    >>> clustering.cluster_centers_.shape
    (3, 4)
    >>> bool(adjusted_rand_score(y, clustering.labels_) > 0.8)
    True
    """

    _constraint_kinds = (Pairs, Chunklets)

    n_clusters: int | None = None
    _: KW_ONLY
    diagonal: bool = False
    shared: bool = False
    constraint_weight: float = 1.0
    shrinkage: float = 0.5
    n_init: int = 3
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    max_iter: int = 100
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def fit_predict(
        self, X: MatrixLike, y: ArrayLike | None = None, *, constraints: Constraints | None = None
    ) -> np.ndarray:
        """Fit, and return each row's cluster."""
        return self.fit(X, y, constraints=constraints).labels_

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the cheapest cluster of each row, which no constraint binds."""
        return self._cluster_of(self._prepare_rows(self._checked(X)))

    def cluster_costs(self, X: MatrixLike) -> np.ndarray:
        """Return d(x, centre) − log det A for each row and cluster.

        Up to a constant, this is twice the negative log density of a Gaussian.
        """
        return self._costs(self._prepare_rows(self._checked(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_clusters", self.n_clusters, 1, whole=True, also=(None,))
        check_number("n_init", self.n_init, 1, whole=True)
        check_number("n_principal", self.n_principal, 1, whole=True, also=("auto", None))
        check_number("constraint_weight", self.constraint_weight, 0, 1e100)
        check_number("shrinkage", self.shrinkage, 0, 1)
        for name in ("diagonal", "shared"):
            check_choice(name, getattr(self, name), (False, True))

    def _takes_supervision(self, y: ArrayLike | None, constraints: Constraints | None) -> bool:
        return y is not None or constraints is not None

    def _fit(self, X: Matrix, supervision: Constraints | None) -> None:
        random = check_random_state(self.random_state)
        if supervision is None:
            self.scale_ = "standard" if self.scale == "auto" else self.scale
        else:
            self.scale_ = choose_scale(*labelled_part(X, supervision), self.scale, random)
        frame = self._frame(X, supervision)
        pairs, groups, needed = _read_constraints(supervision, X.shape[0], random)
        count = self.n_clusters or needed
        if count > X.shape[0]:
            raise ValueError(f"n_clusters={count} exceeds the number of rows, n_samples={X.shape[0]}.")
        if not self.diagonal:
            require_room(count * X.shape[1], X.shape[1], "The clusters' metrics", "Use diagonal=True")
        weights = self.constraint_weight * weights_of(pairs)
        runs = []
        with self._iterations() as progress, own_threads():
            for attempt in range(self.n_init):
                means = ConstrainedMeans(
                    frame.points,
                    pairs.indices,
                    np.asarray(pairs.similar),
                    weights,
                    diagonal=self.diagonal,
                    shared=self.shared,
                    shrinkage=self.shrinkage,
                )
                with Progress(self.max_iter, self.tol) as own:
                    metric = means.metric_of_must_links() if attempt % 2 and np.any(pairs.similar) else None
                    centres = _first_centres(frame.points, metric, groups if attempt == 0 else None, count, random)
                    means.run(centres, own, random, metric)
                runs.append((means, own))
            best, own = min(runs, key=lambda run: round(run[0].value, 6))
            for value in own.history:
                progress.record(value)
            progress.converged = own.converged
        self._keep(best, frame, X)

    def _frame(self, X: Matrix, supervision: Constraints | None) -> Frame:
        frame = build_frame(X, self.scale_, rotate=not self.diagonal)
        if self.diagonal or (self.scale is None and self.n_principal == "auto"):
            return frame
        subspace = telling_subspace(frame.points, supervision, self.n_principal)
        return frame if subspace is None else frame.turned(subspace.inside)

    def _keep(self, best: ConstrainedMeans, frame: Frame, X: Matrix) -> None:
        used, self.labels_ = np.unique(best.labels, return_inverse=True)
        self._chart = frame.chart
        self._centres = best.centres[used]
        self._metrics = best.metrics[used]
        self.cluster_centers_ = np.array([column_means(X[self.labels_ == cluster]) for cluster in range(len(used))])
        if self.diagonal:
            self.cluster_metrics_ = frame.lift(np.sqrt(self._metrics)) ** 2
        else:
            lifted = frame.lift(np.eye(frame.points.shape[1]))
            self.cluster_metrics_ = lifted.T @ self._metrics @ lifted

    def _prepare_rows(self, X: Matrix) -> np.ndarray:
        return self._chart(X)

    def _costs(self, points: np.ndarray) -> np.ndarray:
        found = (embed(points - centre, metric) for centre, metric in zip(self._centres, self._metrics, strict=True))
        return np.column_stack([squared_norms(embedded) - log_determinant for embedded, log_determinant in found])

    def _cluster_of(self, points: np.ndarray) -> np.ndarray:
        return self._costs(points).argmin(axis=1)

    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (self._by_own_metric(first, second) + self._by_own_metric(second, first).T) / 2

    def _by_own_metric(self, owning: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Squared distances, each under the metric of the cluster of its row of `owning`."""
        clusters = self._cluster_of(owning)
        squares = np.empty((len(owning), len(others)))
        for cluster in np.unique(clusters):
            members, _ = embed(owning[clusters == cluster], self._metrics[cluster])
            embedded_others, _ = embed(others, self._metrics[cluster])
            squares[clusters == cluster] = pairwise_euclidean(members, embedded_others) ** 2
        return squares

    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        squares = np.column_stack([squared_norms(embed(first - second, metric)[0]) for metric in self._metrics])
        rows = np.arange(len(first))
        return (squares[rows, self._cluster_of(first)] + squares[rows, self._cluster_of(second)]) / 2


def _read_constraints(
    supervision: Constraints | None, n_rows: int, random: np.random.RandomState
) -> tuple[Pairs, Matrix | None, int]:
    """Return the pairs, the memberships of the groups known to belong together, and the number of clusters implied."""
    if supervision is None:
        return Pairs([], [], n_samples=n_rows), None, 2
    groups = as_chunklets(supervision)
    if not isinstance(supervision, Pairs):
        rows, classes = labelled_part(np.arange(n_rows), supervision)
        drawn = pairs_from(rows, classes, None, random)
        return Pairs(rows[drawn.indices], drawn.similar, n_samples=n_rows), groups.memberships, groups.n_chunklets
    if groups.negative_links is None:
        return supervision, groups.memberships, 2
    return supervision, groups.memberships, max(_count_colours(groups.negative_links), 2)


def _count_colours(links: np.ndarray) -> int:
    """The number of colours with which a greedy colouring gives linked groups different ones."""
    linked: dict[int, list[int]] = defaultdict(list)
    for first, second in links.tolist():
        linked[first].append(second)
        linked[second].append(first)
    colours: dict[int, int] = {}
    for group in sorted(linked, key=lambda group: -len(linked[group])):
        taken = {colours.get(other) for other in linked[group]}
        colours[group] = min(set(range(len(taken) + 1)) - taken)
    return len(set(colours.values()))


def _first_centres(
    points: np.ndarray, metric: np.ndarray | None, memberships: Matrix | None, count: int, random: np.random.RandomState
) -> np.ndarray:
    """The groups' means by weighted farthest-first traversal, then rows far from these; or k-means."""
    from sklearn.cluster import KMeans

    if memberships is None:
        embedded = points if metric is None else embed(points, metric)[0]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than clusters
            found = KMeans(count, n_init=3, random_state=random).fit_predict(embedded)
        return np.array([points[found == cluster].mean(axis=0) for cluster in np.unique(found)])
    sizes = np.asarray(memberships.sum(axis=0)).ravel()
    means = (memberships.T @ points)[sizes > 0] / sizes[sizes > 0, None]
    sizes = sizes[sizes > 0]
    centres = [means[sizes.argmax()]]
    while len(centres) < count:
        if len(centres) < len(means):
            centres.append(means[(sizes * nearest_neighbors(np.array(centres), means)[0][:, 0]).argmax()])
        else:
            chances = nearest_neighbors(np.array(centres), points)[0][:, 0] ** 2 + 1e-300
            centres.append(points[random.choice(len(points), p=chances / chances.sum())])
    return np.array(centres)
