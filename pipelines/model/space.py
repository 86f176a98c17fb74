"""One way of comparing items, learned or not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mlcore import toolkit
from pipelines.datasets.features import Matrix
from pipelines.encoders.heads import Transformer, apply_steps
from pipelines.encoders.tables.widening import Widening

Step = TypeVar("Step")


@toolkit.storable("Space")
@dataclass(frozen=True, eq=False)
class Space:
    """Features pass through `steps` and then `metric`. The points that result are compared by distance or cosine."""

    steps: list[Transformer]
    metric: toolkit.MetricLearner | None = None
    cosine: bool = False

    @property
    def embeds(self) -> bool:
        """Whether closeness is the Euclidean distance between points. If not, the metric scores them itself."""
        return self.metric is None or toolkit.embeds_both_sides(self.metric)

    @property
    def adapts_queries(self) -> bool:
        """Whether queries have points too, but other ones than the gallery's items."""
        return not self.embeds and hasattr(self.metric, "transform_queries")

    @property
    def learned(self) -> toolkit.MetricLearner:
        assert self.metric is not None, "this distance is unlearned"
        return self.metric

    def step(self, kind: type[Step]) -> Step:
        return next(step for step in self.steps if isinstance(step, kind))

    def preprocess(self, vectors: Matrix) -> Matrix:
        return apply_steps(self.steps, vectors)

    def by_column(self, vectors: Matrix) -> tuple[np.ndarray, np.ndarray, Space]:
        """Return a table's rows as plain columns, the user's column behind each of those, and the rest of the space."""
        if self.steps and isinstance(widening := self.steps[0], Widening):
            return widening.apply(vectors), widening.sources, Space(self.steps[1:], self.metric, self.cosine)
        return vectors, np.arange(vectors.shape[1]), self

    def project(self, X: Matrix) -> np.ndarray:
        """Return the points of preprocessed rows."""
        if not self.embeds:
            return np.asarray(X, dtype=np.float64)
        points = X if self.metric is None else toolkit.embed_for_distances(self.metric, X)
        points = np.asarray(points, dtype=np.float64)
        return toolkit.unit_rows(points) if self.cosine else points

    def embed(self, vectors: Matrix) -> np.ndarray:
        return self.project(self.preprocess(vectors))

    def compare(self, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        """Return the cosine, the negated distance, or the metric's own score, between points. Higher is closer."""
        if not self.embeds:
            return self.learned.pairwise_scores(queries, gallery)
        if self.cosine:
            return queries @ gallery.T
        return 0 - toolkit.pairwise_euclidean(queries, gallery)  # not -d, which would print 0 as -0

    def column_weights(self, spreads: np.ndarray) -> np.ndarray:
        """Return each column's share of the metric: how far a point moves when the column changes by its spread."""
        moved = Space([], self.metric).project(np.vstack([np.zeros(len(spreads)), np.diag(spreads)]))
        if self.embeds:
            squares = ((moved[1:] - moved[0]) ** 2).sum(axis=1)
        else:
            scores = self.compare(moved[:1], moved)[0]
            squares = (scores[1:] - scores[0]) ** 2
        return squares / (squares.sum() or 1)
