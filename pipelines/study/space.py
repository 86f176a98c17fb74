"""One way of comparing vectors, learned or not, and the supervision that a method is fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlcore import Pairs, Relevance, Triplets
from mlcore._storable import storable
from mlcore.constraints.sampling import triplets_from_relevance
from mlcore.distances.euclidean import pairwise_euclidean, unit_rows
from mlcore.search import nearest_neighbors
from pipelines.study.candidates import Candidate


@storable("Space")
@dataclass
class Space:
    metric: Any = None  # a fitted method
    weights: np.ndarray | None = None  # of the columns, for an unlearned distance
    cosine: bool = False

    @property
    def embeds(self) -> bool:
        """Whether closeness is the Euclidean distance between embedded rows.

        If not, `embed` leaves them as they are.
        """
        return self.metric is None or hasattr(self.metric, "transform")

    def embed(self, vectors: Any) -> np.ndarray:
        if not self.embeds:
            return np.asarray(vectors, dtype=np.float64)
        points = vectors if self.metric is None else self.metric._embed_for_distances(vectors)
        points = np.asarray(points if self.weights is None else points * self.weights, dtype=np.float64)
        return unit_rows(points) if self.cosine else points

    def scores(self, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """Between embedded rows: the cosine, the negated distance, or the method's own score."""
        if not self.embeds:
            return self.metric.pairwise_scores(queries, gallery)
        return queries @ gallery.T if self.cosine else 0 - pairwise_euclidean(queries, gallery)

    def column_weights(self, spreads: np.ndarray) -> np.ndarray:
        """How far the embedding moves when each column changes by its spread, as shares of the squared total."""
        moved = Space(self.metric, self.weights).embed(np.vstack([np.zeros(len(spreads)), np.diag(spreads)]))
        squares = ((moved[1:] - moved[0]) ** 2).sum(axis=1)
        if not self.embeds:
            scores = self.scores(moved[:1], moved)[0]
            squares = (scores[1:] - scores[0]) ** 2
        return squares / (squares.sum() or 1)


def fit_space(candidate: Candidate, seed: int, vectors: np.ndarray, supervision: Any) -> Space:
    """The learned method, or the unlearned distance Euclidean or Standardised."""
    if candidate.role == "learned":
        return Space(fit_metric(candidate.estimator(seed), vectors, supervision))
    spreads = vectors.std(axis=0)
    varies = spreads > 1e-12 * np.abs(vectors).max(axis=0)
    return Space(weights=1 / np.where(varies, spreads, np.inf) if candidate.method == "Standardised" else None)


def fit_metric(estimator: Any, vectors: Any, supervision: Any) -> Any:
    """`supervision` is class numbers, numeric targets, or judgements with both grades, which become what it takes."""
    if not isinstance(supervision, Relevance):
        return estimator.fit(vectors, supervision.astype(str) if supervision.dtype.kind == "i" else supervision)
    kinds, relevant = estimator._constraint_kinds, supervision.grades > 0
    indices = np.column_stack([supervision.queries, supervision.items])
    if Pairs in kinds:
        return estimator.fit(vectors, constraints=Pairs(indices, relevant, n_samples=vectors.shape[0]))
    if Triplets in kinds:
        drawn = [triplets_from_relevance(supervision, np.random.RandomState(seed)).indices for seed in range(3)]
        return estimator.fit(vectors, constraints=Triplets(np.vstack(drawn), n_samples=vectors.shape[0]))
    if Relevance not in kinds:
        raise ValueError("It learns from classes, and these are relevance judgements.")
    return estimator.fit(vectors, constraints=supervision)


def triplets_across_groups(points: np.ndarray, codes: np.ndarray, groups: np.ndarray, most_anchors: int) -> Triplets:
    """Set each row's nearest friends in other groups against its nearest strangers.

    Its nearest friends of all come from its own recording, and teach nothing about a new one.
    """
    n_friends, n_strangers = 3, 10
    friends, rounded = np.full((len(points), n_friends), -1), points.astype(np.float32)
    for members in (np.flatnonzero(codes == code) for code in np.unique(codes)):
        own, count = rounded[members], min(n_friends, len(members))
        found = nearest_neighbors(own, own, k=count, exclude=(groups[members], groups[members]))[1]
        friends[members, :count] = np.where(found >= 0, members[found], -1)
    strangers = nearest_neighbors(rounded, rounded, k=min(n_strangers, len(points)), exclude=(codes, codes))[1]
    columns = np.broadcast_arrays(np.arange(len(points))[:, None, None], friends[:, :, None], strangers[:, None, :])
    indices = np.stack(columns, axis=-1)[:: -(-len(points) // most_anchors)].reshape(-1, 3)
    return Triplets(indices[(indices >= 0).all(axis=1)], n_samples=len(points))
