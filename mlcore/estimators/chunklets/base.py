"""What RCA, DCA and pRCA share: reading chunklets, and settling "auto" by cross-validation."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs
from mlcore.constraints.chunklets import as_chunklets
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import unit_rows
from mlcore.distances.frame import build_frame, fix_signs
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.selection import sample_in_runs
from mlcore.estimators.unlearned import is_multiple_of_identity
from mlcore.evaluation.agreement import agreement
from mlcore.solvers.scatter import Scatter, Whitenings, directions_from_root, emphasise

# Cautious values come first, as they win ties.
_SCALES = ("uniform", "standard")
_SHRINKAGES = (0.98, 0.8, 0.4, 0.1, 0.001)
_EMPHASES = (0.0, 0.5, 0.9, 0.99)
_SELECTION_ROWS = 3000
_ENOUGH_QUERIES = 700
_N_FOLDS = 4
_QUERIES_TO_DROP_ON, _N_FINALISTS = 400, 6  # a fold of so many is enough to tell which settings could win


class _Settings(NamedTuple):
    scale: str | None
    shrinkage: float
    emphasis: float | None


class ChunkletLearner(LinearLearner):
    """Whitens the scatter within chunklets, then weights directions by the scatter between them."""

    _constraint_kinds: ClassVar[tuple[type[Constraints], ...]] = (Chunklets, Pairs)
    _needs_two_chunklets = False
    scale: str | None
    shrinkage: float | str
    random_state: Seed

    def _emphasis(self) -> float | str | None:
        return 0.0

    def _links(self, chunklets: Chunklets) -> np.ndarray | None:
        return None

    def _check_chunklets(self, chunklets: Chunklets) -> None:
        if ((chunklets.memberships > 0).sum(axis=0) < 2).all():
            raise ValueError(f"{type(self).__name__} needs a chunklet of two rows, or a similar pair; got none.")
        if self._needs_two_chunklets and (chunklets.memberships.sum(axis=0) > 0).sum() < 2:
            raise ValueError(f"{type(self).__name__} needs at least two chunklets to set apart; got one.")

    def _scatter(self, points: np.ndarray, chunklets: Chunklets) -> tuple[Scatter, np.ndarray]:
        """Return the final scatter and its shrunk form."""
        scatter = Scatter(points, chunklets.memberships)
        return scatter, scatter.shrunk(scatter.shrinkage_terms(self.shrinkage_))

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        chunklets = as_chunklets(supervision)
        self._check_chunklets(chunklets)
        self.scale_, self.shrinkage_, self.emphasis_ = self._choose_settings(X, chunklets)
        frame = build_frame(X, self.scale_)
        points, used = frame.points, chunklets
        assigned = chunklets.assigned
        if not assigned.all():
            points, used = points[assigned], used[assigned]
        scatter, within = self._scatter(points, used)
        ratios, directions = directions_from_root(within, scatter.root_of(scatter.between(self._links(chunklets))))
        factor = emphasise(ratios, directions, self.emphasis_)
        self._unlearned_cause = None
        if is_multiple_of_identity(factor.T @ factor):
            self._unlearned_cause = (
                "the rows within a class or chunklet are identical, or vary alike in every direction. "
                "Try larger chunklets, or a lower shrinkage."
            )
        return fix_signs(frame.lift(factor))

    def _choose_settings(self, X: Matrix, chunklets: Chunklets) -> _Settings:
        scales = _SCALES if self.scale == "auto" else (self.scale,)
        shrinkages = _SHRINKAGES if isinstance(self.shrinkage, str) else (self.shrinkage,)
        emphasis = self._emphasis()
        emphases = _EMPHASES if isinstance(emphasis, str) else (emphasis,)
        if len(scales) == len(shrinkages) == len(emphases) == 1:
            return _Settings(scales[0], shrinkages[0], emphases[0])

        random = check_random_state(self.random_state)
        likeliest = np.asarray(chunklets.memberships.argmax(axis=1)).ravel()
        rows = sample_in_runs(
            random.permutation(np.flatnonzero(chunklets.assigned)), likeliest, _SELECTION_ROWS, random
        )
        sample = chunklets[rows]
        # Where each row is in one chunklet only, classes give the same scores faster.
        one_chunklet_each = (sample.memberships > 0).sum() == len(rows)
        judged = Classes(likeliest[rows]) if one_chunklet_each else sample
        n_folds = min(_N_FOLDS, len(rows), math.ceil(_ENOUGH_QUERIES * _N_FOLDS / len(rows)))
        points = {scale: build_frame(X, scale).points[rows] for scale in scales}
        scores = {_Settings(*values): 0.0 for values in product(scales, shrinkages, emphases)}
        for fold in range(n_folds):
            held_out = np.arange(len(rows)) % _N_FOLDS == fold
            queries = np.flatnonzero(held_out)
            for scale in dict.fromkeys(settings.scale for settings in scores):
                scatter = Scatter(points[scale][~held_out], sample.memberships[~held_out])
                between = scatter.between(self._links(sample))
                left = list(dict.fromkeys(settings.shrinkage for settings in scores if settings.scale == scale))
                for shrinkage, weight, embedded in self._embeddings(points[scale], scatter, between, left, emphases):
                    if (settings := _Settings(scale, shrinkage, weight)) in scores:
                        embedded = unit_rows(embedded) if self.normalize else embedded
                        scores[settings] += agreement(embedded, judged, queries)
            if len(queries) >= _QUERIES_TO_DROP_ON:
                finalists = sorted(scores, key=lambda settings: -round(scores[settings], 9))[:_N_FINALISTS]
                scores = {settings: score for settings, score in scores.items() if settings in finalists}
        return max(scores, key=lambda settings: round(scores[settings], 9))

    def _embeddings(
        self,
        points: np.ndarray,
        scatter: Scatter,
        between: np.ndarray,
        shrinkages: Sequence[float],
        emphases: Sequence[Any],
    ) -> Iterator[tuple[float, float | None, np.ndarray]]:
        """Yield each shrinkage and emphasis with the points under its metric."""
        if self.n_components is None and None not in emphases:  # no direction is dropped, so their order is no matter
            whitenings = Whitenings(points, scatter, between)
            for shrinkage in shrinkages:
                for weight, embedded in zip(emphases, whitenings.embeddings(shrinkage, emphases), strict=True):
                    yield shrinkage, weight, embedded
            return
        root = scatter.root_of(between)
        for shrinkage in shrinkages:
            ratios, directions = directions_from_root(scatter.shrunk(scatter.shrinkage_terms(shrinkage)), root)
            for weight in emphases:
                factor = emphasise(ratios, directions, weight)[: self.n_components]
                yield shrinkage, weight, points @ factor.T / np.abs(factor).max()
