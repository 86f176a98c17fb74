"""What the online methods share: `partial_fit`, and coordinates that the first batch settles."""

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parallel import own_threads
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs
from mlcore.constraints.labels import Classes, encode_labels
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import build_frame, column_means, fix_signs, whole_chart
from mlcore.estimators.base import LinearLearner, OneDomainLearner
from mlcore.estimators.framed import factor_of, labelled_part
from mlcore.estimators.pairs.bounds import pairs_from, weights_of
from mlcore.estimators.pooling import pooled
from mlcore.estimators.selection import choose_scale
from mlcore.estimators.unlearned import is_multiple_of_identity, stayed_at_start
from mlcore.estimators.validation import check_features, without_wild_rows
from mlcore.solvers.online import Stream


class OnlineLearner(OneDomainLearner):
    """Subclasses start a `Stream`, advance it by a batch, and publish its result."""

    n_neighbors: int | None
    n_basis: int | None
    n_passes: int
    learning_rate: float
    average: bool
    random_state: Seed
    _stream: Stream

    def partial_fit(self, X: MatrixLike, y: ArrayLike | None = None, *, constraints: Constraints | None = None) -> Self:
        """Learn from one more batch, in memory that does not grow with the stream.

        The first batch settles the columns' scales, so it should be typical of the rest. Constraints are taken in
        their order, once each, and their row numbers refer to this batch's X.
        """
        first = not hasattr(self, "n_steps_")
        self._check_parameters()
        X = without_wild_rows(self, check_features(self, X, reset=first))
        if constraints is None and y is not None and not isinstance(y, Constraints) and not first:
            check_consistent_length(X, y)
            supervision: Constraints = Classes(encode_labels(y)[1])  # a later batch may hold a single class
        else:
            supervision = self._read_supervision(X.shape[0], y, constraints)
        self._learn(X, supervision, first=first, whole=False)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("learning_rate", self.learning_rate, above=True)
        check_number("n_passes", self.n_passes, 1, whole=True)
        check_choice("average", self.average, (False, True))

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        self._learn(X, supervision, first=True, whole=True)
        matrix, _ = self._stream.result(self.average)
        self._unlearned_cause = stayed_at_start(self) if is_multiple_of_identity(matrix) else None

    def _learn(self, X: Matrix, supervision: Constraints, *, first: bool, whole: bool) -> None:
        """Step through a batch. `first` starts a new stream, and `whole` says that this batch is all the data."""
        if first:
            self._random = np.random.RandomState(check_random_state(self.random_state).randint(2**31))
        X, supervision = pooled(*labelled_part(X, supervision), X.shape[0], self._random)
        if first:
            self.scale_ = choose_scale(X, supervision, self._wanted_scale(), self._random)
            if whole:
                self._chart = build_frame(X, self.scale_).narrowed(self.n_basis).chart
            else:  # a column that is constant in the first batch may vary later
                require_room(
                    X.shape[1], X.shape[1], "A matrix over the columns", "Use fit, which can keep n_basis directions"
                )
                self._chart = whole_chart(X, self.scale_)
        with own_threads():
            points, step_data = self._prepare_batch(self._chart(X), supervision, first)
            for _ in range(self.n_passes if whole else 1):
                shuffled = whole or isinstance(supervision, Classes)
                order = self._random.permutation(len(step_data[0])) if shuffled else slice(None)
                self._advance(points, [array[order] for array in step_data])
            self._publish(X.shape[1])
        self.n_steps_ = self._stream.n_steps

    @abstractmethod
    def _prepare_batch(
        self, points: np.ndarray, supervision: Constraints, first: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the points to step on, and what each step needs. With the first batch, start the stream."""

    @abstractmethod
    def _advance(self, points: np.ndarray, step_data: list[np.ndarray]) -> None: ...

    @abstractmethod
    def _publish(self, n_features: int) -> None: ...


class OnlineMahalanobis(OnlineLearner, LinearLearner):
    """Steps on pairs, in coordinates where the first batch's pairs have a mean squared distance of 1."""

    _constraint_kinds = (Pairs, Chunklets)

    def _learn(self, X: Matrix, supervision: Constraints, *, first: bool, whole: bool) -> None:
        self._check_rank(X)
        super()._learn(X, supervision, first=first, whole=whole)
        if first:
            self.mean_ = column_means(X)

    def _prepare_batch(
        self, points: np.ndarray, supervision: Constraints, first: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        pairs = pairs_from(points, supervision, self.n_neighbors, self._random)
        if first:
            stretch = 1.0
            if self.scale_ is not None:
                mean_square = float(pair_squared_distances(points, pairs.indices).mean() or 1)
                stretch = mean_square**-0.5
            points = points * stretch
            self._chart = self._chart.times(stretch)
            self._unit = 1.0
            self._stream = self._start(points, pairs)
        signs = np.zeros(pairs.n_constraints) if pairs.similar is None else np.where(pairs.similar, 1.0, -1.0)
        return points, [pairs.indices, signs, weights_of(pairs), *self._targets(points, pairs, supervision)]

    @abstractmethod
    def _start(self, points: np.ndarray, pairs: Pairs) -> Stream: ...

    def _targets(self, points: np.ndarray, pairs: Pairs, supervision: Constraints) -> list[np.ndarray]:
        if pairs.similar is None:
            raise ValueError(
                f"{type(self).__name__} needs pairs marked similar or dissimilar. LEGO takes target distances."
            )
        return []

    def _publish(self, n_features: int) -> None:
        factor = factor_of(self._unit * self._stream.result(self.average)[0])
        self.components_ = self._of_wanted_rank(fix_signs(self._chart.lift(factor, n_features)))

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        self._fit(X, supervision)
        return self.components_
