"""The base of LMNN and NCA, which on a small table hedge what they learn against the unlearned metric.

With few rows a fit can learn their noise, and the choice between raw and standardised columns is itself a guess.
Taking the best of several alternatives on so few held-out rows would be another. So all are averaged, each by how
well it does there.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state

from mlcore._checks import check_choice
from mlcore._parallel import own_threads
from mlcore._typing import Matrix
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes
from mlcore.distances.frame import Frame, build_frame, fix_signs
from mlcore.estimators.framed import FramedLearner, labelled_part, shrink, working_dtype
from mlcore.estimators.selection import Holdout, holdouts
from mlcore.evaluation.agreement import agreement
from mlcore.solvers.progress import Progress

_MOST_ROWS = 1000
_ENOUGH_HELD_OUT = 300
_SHRINKAGES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.95])
_CAUTION = 2.0  # the log odds of the unlearned metric against the learned one, before any evidence
# Differences of agreement, in units of 1/√rows.
_CLOSE_SCALES = 0.5
_TEMPERATURE = 0.05
_LEAST_WEIGHT = 0.05


class HedgedLearner(FramedLearner):
    """Subclasses write `_minimise`."""

    alpha: float
    hedge: bool

    _wanted_principal = 200  # with fewer, their error on wide data rises by up to a point

    @abstractmethod
    def _minimise(
        self, points: np.ndarray, supervision: Any, progress: Progress, random: np.random.RandomState
    ) -> np.ndarray:
        """Return G for points that are dense, centred and of unit scale."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("hedge", self.hedge, (False, True))

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        with self._iterations() as progress:
            return self._optimum(frame.points, supervision, progress, random)

    def _optimum(
        self, points: np.ndarray, supervision: Constraints, progress: Progress, random: np.random.RandomState
    ) -> np.ndarray:
        return self._narrowly(lambda shown: self._minimise(shown, supervision, progress, random), points, supervision)

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        X, supervision = labelled_part(X, supervision)
        self.shrinkage_ = 0.0
        is_small = isinstance(supervision, Classes) and X.shape[0] <= _MOST_ROWS
        if self.hedge and self.alpha > 0 and self.n_components is None and is_small:
            random = check_random_state(self.random_state)
            folds = list(holdouts(supervision, random, _ENOUGH_HELD_OUT))
            if folds:
                with own_threads():
                    return self._hedged_components(X, supervision, folds, random)
        return super()._learn_components(X, supervision)

    def _hedged_components(
        self, X: Matrix, classes: Constraints, folds: list[Holdout], random: np.random.RandomState
    ) -> np.ndarray:
        frames = self._plausible_frames(X, classes)
        scores = np.array([self._held_out_scores(frame.points, folds, random) for frame in frames.values()])
        n_held_out = sum(len(classes) - len(fold.rows) for fold in folds)
        weights = softmax(scores * np.sqrt(n_held_out) / _TEMPERATURE + _CAUTION * _SHRINKAGES)  # (scales, shrinkages)
        scale_weights = weights.sum(axis=1)
        shrinkages = weights @ _SHRINKAGES / np.maximum(scale_weights, 1e-300)
        first, *others = [index for index in np.argsort(-scale_weights) if scale_weights[index] >= _LEAST_WEIGHT]

        self.scale_, frame = list(frames.items())[first]
        self.shrinkage_ = float(shrinkages[first])
        factor = shrink(self._solve_and_check(frame, classes, random), frame.points, self.shrinkage_)
        fits = [(frame, factor)]
        for index in others:
            frame = list(frames.values())[index]
            with Progress(self.max_iter, self.tol) as progress:
                factor = self._optimum(frame.points, classes, progress, random)
            fits.append((frame, shrink(factor, frame.points, shrinkages[index])))
        return fix_signs(_mean_metric(fits, scale_weights[[first, *others]]))

    def _plausible_frames(self, X: Matrix, classes: Constraints) -> dict[str | None, Frame]:
        """The frames of the scales that the labels do not rule out."""
        scales = ("uniform", "standard") if self.scale == "auto" else (self.scale,)
        frames = {scale: build_frame(X, scale).rounded(working_dtype(scale, self.tol)) for scale in scales}
        scores = {scale: agreement(frame.points, classes) for scale, frame in frames.items()}
        least = max(scores.values()) - _CLOSE_SCALES / np.sqrt(len(classes))
        return {scale: frame for scale, frame in frames.items() if scores[scale] >= least}

    def _held_out_scores(self, points: np.ndarray, folds: list[Holdout], random: np.random.RandomState) -> np.ndarray:
        """The agreement at each of the shrinkages."""
        scores = []
        for fold in folds:
            with self._trial_progress() as progress:
                factor = self._optimum(points[fold.rows], fold.supervision, progress, random)
            learned, unlearned = (part / (np.linalg.norm(part) or 1) for part in (points @ factor.T, points))
            blends = (np.hstack([np.sqrt(1 - share) * learned, np.sqrt(share) * unlearned]) for share in _SHRINKAGES)
            scores.append([fold.judge(blend) for blend in blends])
        return np.mean(scores, axis=0)


def _mean_metric(fits: list[tuple[Frame, np.ndarray]], weights: np.ndarray) -> np.ndarray:
    """The weighted mean of metrics, each brought to the spread of the first, as a map of X's own columns."""
    embeddings = [frame.points @ factor.T for frame, factor in fits]
    spreads = np.array([np.linalg.norm(embedding) for embedding in embeddings])
    sizes = np.sqrt(weights / weights.sum()) * spreads[0] / spreads
    joined = np.hstack([size * embedding for size, embedding in zip(sizes, embeddings, strict=True)])
    maps = np.vstack([size * frame.lift(factor) for size, (frame, factor) in zip(sizes, fits, strict=True)])
    # The rows span no more directions than one frame has, so the leading ones keep all their distances.
    return np.linalg.eigh(joined.T @ joined)[1].T[::-1][: embeddings[0].shape[1]] @ maps
