"""MPCK-means' alternation between assignments, centres and a metric for each cluster."""

import numpy as np

from mlcore._compiling import compiled
from mlcore.distances.euclidean import squared_norms
from mlcore.objectives.pair_sums import pair_products
from mlcore.objectives.regularizers import map_spectrum
from mlcore.search import nearest_neighbors
from mlcore.solvers.progress import Progress


class ConstrainedMeans:
    """Holds `labels`, `centres` and `metrics`: a matrix a cluster, or the vectors of their diagonals."""

    def __init__(
        self,
        points: np.ndarray,
        pairs: np.ndarray,
        must: np.ndarray,
        weights: np.ndarray,
        *,
        diagonal: bool,
        shared: bool,
        shrinkage: float,
    ) -> None:
        self.points = points
        self._pairs = pairs
        self._must = must
        self._weights = weights
        self._diagonal = diagonal
        self._shared = shared
        self._shrinkage = shrinkage
        self._floor = 1e-6 * float(np.mean(points**2))  # broken cannot-links can leave a covariance indefinite
        # A row's links, (the other row, the pair's index), run from its entry of `_starts` to the next.
        ends = np.concatenate([pairs[:, 0], pairs[:, 1]])
        other_ends = np.concatenate([pairs[:, 1], pairs[:, 0]])
        order = np.argsort(ends, kind="stable")
        self._starts = np.searchsorted(ends[order], np.arange(len(points) + 1))
        self._links = np.column_stack([other_ends, np.tile(np.arange(len(pairs)), 2)])[order]

    def run(
        self, centres: np.ndarray, progress: Progress, random: np.random.RandomState, metric: np.ndarray | None = None
    ) -> None:
        """The farthest pair moves with the metric, so the objective can rise; the run ends when it stops falling."""
        self.centres = centres
        self.labels = np.full(len(self.points), -1)
        best = None
        spread = float(np.mean(nearest_neighbors(centres, self.points)[0] ** 2) / self.points.shape[1]) or 1.0
        identity = np.ones(self.points.shape[1]) if self._diagonal else np.eye(self.points.shape[1])
        self.metrics = np.array([identity / spread if metric is None else metric] * len(centres))
        self._measure()
        while progress.running:
            before = self.labels.copy()
            order = random.permutation(len(before))
            _assign(self._costs, self._pair_costs, self._must, self._starts, self._links, order, self.labels)
            self._update()
            self._measure()
            value = self.objective()
            progress.record(value)
            stalled = best is not None and value >= best[0] - progress.tol * len(before)
            progress.converged = stalled or np.array_equal(before, self.labels)
            if best is None or value < best[0]:
                best = (value, self.labels.copy(), self.centres, self.metrics)
        assert best is not None
        self.value, self.labels, self.centres, self.metrics = best

    def metric_of_must_links(self) -> np.ndarray:
        """The metric that the must-linked pairs' spread suggests, as a start."""
        gaps = np.subtract(*self.points[self._pairs[self._must].T]) / np.sqrt(2)
        scatter = (gaps**2).sum(axis=0) if self._diagonal else gaps.T @ gaps
        return self._inverse(self._covariances(scatter[None], np.array([len(gaps)]))[0])

    def objective(self) -> float:
        first, second = self.labels[self._pairs.T]
        every = np.arange(len(self._pairs))
        penalties = (self._pair_costs[every, first] + self._pair_costs[every, second]) / 2
        broken = self._must != (first == second)
        return float(self._costs[np.arange(len(self.labels)), self.labels].sum() + penalties @ broken)

    def _measure(self) -> None:
        """Find what each row costs in each cluster, and what each pair would if it were broken there."""
        self._costs = np.empty((len(self.points), len(self.centres)))
        self._pair_costs = np.empty((len(self._pairs), len(self.centres)))
        self._farthest = []
        for cluster, (centre, metric) in enumerate(zip(self.centres, self.metrics, strict=True)):
            embedded, log_determinant = embed(self.points - centre, metric)
            self._costs[:, cluster] = squared_norms(embedded) - log_determinant
            squares = pair_products(embedded, embedded, self._pairs)
            ends = _farthest_pair(embedded)
            widest = np.sum((embedded[ends[0]] - embedded[ends[1]]) ** 2)
            penalties = np.where(self._must, squares, np.maximum(widest - squares, 0))
            self._pair_costs[:, cluster] = self._weights * penalties
            self._farthest.append(ends)

    def _update(self) -> None:
        sizes = np.bincount(self.labels, minlength=len(self.centres))
        first, second = self.labels[self._pairs.T]
        self.centres = self.centres.copy()
        scatters = []
        for cluster, size in enumerate(sizes):
            members = self.points[self.labels == cluster]
            if size:
                self.centres[cluster] = members.mean(axis=0)
            parted = self._must & ((first == cluster) != (second == cluster))
            joined = ~self._must & (first == cluster) & (second == cluster)
            pairs = np.vstack([self._pairs[parted], self._pairs[joined], self._farthest[cluster]])
            weights = np.concatenate([self._weights[parted] / 2, -self._weights[joined], [self._weights[joined].sum()]])
            gaps = np.vstack([members - self.centres[cluster], self.points[pairs[:, 0]] - self.points[pairs[:, 1]]])
            weighted = gaps * np.concatenate([np.ones(size), weights])[:, None]
            scatters.append((weighted * gaps).sum(axis=0) if self._diagonal else weighted.T @ gaps)
        covariances = self._covariances(np.array(scatters), sizes)
        self.metrics = np.array([self._inverse(covariance) for covariance in covariances])

    def _covariances(self, scatters: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
        """Shrink towards the clusters' common covariance, and that towards the identity as far as rows are few."""
        common = scatters.sum(axis=0) / sizes.sum()
        if self._diagonal:
            level = common.mean() * np.ones(len(common))
        else:
            level = np.trace(common) / len(common) * np.eye(len(common))
        few = len(common) / (len(common) + sizes.mean() / 3)
        own = [
            common if self._shared or size < 2 else scatter / size
            for scatter, size in zip(scatters, sizes, strict=True)
        ]
        return [(1 - self._shrinkage) * one + self._shrinkage * (common + few * (level - common)) for one in own]

    def _inverse(self, covariance: np.ndarray) -> np.ndarray:
        if self._diagonal:
            return 1 / np.maximum(covariance, self._floor)
        return map_spectrum(covariance, lambda values: 1 / np.maximum(values, self._floor))


def embed(points: np.ndarray, metric: np.ndarray) -> tuple[np.ndarray, float]:
    """Return points whose Euclidean distance is the metric's, and the metric's log determinant."""
    if metric.ndim == 1:
        return points * np.sqrt(metric), float(np.log(metric).sum())
    root = np.linalg.cholesky(metric)
    return points @ root, 2 * float(np.log(np.diag(root)).sum())


def _farthest_pair(points: np.ndarray) -> np.ndarray:
    """Exact up to 256 rows. Beyond, the search is among the 256 that lie farthest out."""
    centred = points - points.mean(axis=0)
    outer = np.argsort(-squared_norms(centred), kind="stable")[:256]
    lengths = squared_norms(centred[outer])
    squares = lengths[:, None] + lengths - 2 * centred[outer] @ centred[outer].T
    first, second = np.unravel_index(squares.argmax(), squares.shape)
    return outer[[first, second]]


@compiled()
def _assign(
    costs: np.ndarray,
    pair_costs: np.ndarray,
    must: np.ndarray,
    starts: np.ndarray,
    links: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Give each row in turn its cheapest cluster, given where the others are."""
    for row in order:
        own = costs[row].copy()
        for link in range(starts[row], starts[row + 1]):
            theirs = labels[links[link, 0]]
            pair = links[link, 1]
            if theirs < 0:  # the other row has no cluster yet
                continue
            for cluster in range(len(own)):
                if must[pair] != (cluster == theirs):
                    own[cluster] += (pair_costs[pair, cluster] + pair_costs[pair, theirs]) / 2
        labels[row] = own.argmin()
