"""A residual map on frozen embeddings, trained by the supervised contrastive loss."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parallel import row_blocks
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs, Relevance, Triplets
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pairwise_euclidean, squared_norms
from mlcore.distances.frame import column_moments
from mlcore.estimators.adapter.batches import Batch, Batches
from mlcore.estimators.adapter.by_class import ByClass
from mlcore.estimators.adapter.by_query import ByQuery
from mlcore.estimators.adapter.network import Network
from mlcore.estimators.adapter.starts import Start, frozen_start, plain_starts, principal_directions, whitened_starts
from mlcore.estimators.adapter.training import Objective, Training, is_clearly_better, query_scores
from mlcore.estimators.base import EmbeddingLearner, OneDomainLearner, check_paired

_STEPS_AN_ITERATION = 20
_ITERATIONS_OF_RIVALRY = 2  # after which only the better start goes on
_ROWS_TO_FIT_A_START = 10_000
_QUERIES_TO_COMPARE_STARTS = 1000


class _Recipe(NamedTuple):
    """What "auto" stands for."""

    n_hidden: int
    temperature: float
    alpha: float
    learning_rate: float
    batch_size: int


_FOR_CLASSES = _Recipe(n_hidden=512, temperature=0.1, alpha=0.001, learning_rate=6e-3, batch_size=512)
_FOR_NEW_CLASSES = _FOR_CLASSES._replace(alpha=0.01, learning_rate=5e-4)  # what carries over is learned in a few steps
_FOR_QUERIES = _Recipe(n_hidden=0, temperature=0.05, alpha=0.01, learning_rate=2e-3, batch_size=256)


@with_parameters
class EmbeddingAdapter(EmbeddingLearner):
    """Adapts a pretrained model's embeddings to your task, by a small residual network on top of them.

    Each query's positives should come first in a softmax over cosines [1]_. Part of the supervision is held out. It
    chooses the start (the rows centred, standardised, or whitened within classes) and says when to stop. Then half as
    many steps again, on all the supervision, bring the learning rate down to zero. Unless the held-out queries clearly
    gain, the result is the frozen embedding (centred or standardised, if that is clearly better), with a
    `NothingLearnedWarning`.

    Takes labels or `Chunklets`, such as those of tags, where rows rank each other; or `Relevance`, `Pairs` or
    `Triplets`, where queries rank all rows that are not merely queries. The first row of a pair or triplet is its
    query, and a query without a positive teaches nothing. X is not copied whole, however large the corpus.

    Parameters
    ----------
    n_components : int or None, default=None
        The width of the result. None keeps X's.
    side : {"both", "query"}, default="both"
        With "query", `transform` only scales rows to unit length, so an index of the documents stays valid, and
        `transform_queries` adapts. Scores and distances then take the queries first.
    n_hidden : int or "auto", default="auto"
        The units of the hidden layer; 0 leaves a linear map. "auto" is 512 for labels and chunklets, and otherwise 0.
    temperature : float or "auto", default="auto"
        It divides the cosines. "auto" is 0.1 for labels and chunklets, and otherwise 0.05.
    alpha : float or "auto", default="auto"
        The weight of the squared change from the start. "auto" is 0.001 for labels and chunklets, and 0.01 otherwise
        or with `held_out="classes"`.
    dropout : float, default=0.2
        The share of the hidden layer's inputs that is dropped in training.
    learning_rate : float or "auto", default="auto"
        Adam's learning rate. "auto" is 0.006 for labels and chunklets (0.0005 with `held_out="classes"`), and
        otherwise 0.002.
    batch_size : int or "auto", default="auto"
        The most queries in a step. "auto" is 512 for labels and chunklets, and otherwise 256.
    held_out : {"auto", "rows", "classes"}, default="auto"
        What validates labels and chunklets. Choose "classes" if you will search among classes that training never saw:
        it stops much sooner. "auto" is "rows", unless most classes have under four.
    validation_fraction : float, default=0.2
        The share that is held out: at most 0.5, and no more than about 1,000 rows or 500 queries.
    patience : int, default=2
        Stop after this many iterations without a gain of `tol` in the held-out score.
    max_iter : int, default=50
        The most iterations, of 20 steps each. Stopping there gives a `ConvergenceWarning`.
    {tol:validation}
    {random_state}
    {verbose}

    Attributes
    ----------
    start_ : str
        The start that was chosen, or "frozen".
    mean_ : ndarray of shape (n_features,)
        What the start subtracts.
    scaling_ : ndarray of shape (n_features,) or (n_features, n_features)
        What it then multiplies by, before it scales each row to unit length, giving z.
    weights_ : list of four ndarrays
        W, U, b and V. The result is zW + relu(zU + b)V, scaled to unit length.
    unlearned_score_ : float
        The held-out score of what it would fall back on, or NaN if nothing could be held out. For labels and chunklets
        the score is MAP, and otherwise it falls with the log of the positives' ranks.
    {validation_scores_}
    best_iter_ : int
        The iteration from which the last steps went on. 0 means that no step helped.
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Supervised contrastive learning", P. Khosla et al., NeurIPS 2020.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from mlcore import EmbeddingAdapter
    >>> from mlcore.evaluation import retrieval_measures
    >>> X, y = load_digits(return_X_y=True)
    >>> adapter = EmbeddingAdapter(n_hidden=64, random_state=0).fit(X[:600:2], y[:600:2])
    >>> adapter.transform(X[1:600:2]).shape
    (300, 64)
    >>> for metric in (None, adapter):
    ...     found = retrieval_measures(X[1:600:2], y[1:600:2], metric=metric)
    ...     print(found["average_precision"].mean() > 0.85)
    False
    True
    """

    _constraint_kinds = (Pairs, Triplets, Chunklets, Relevance)
    _strength_options = ("auto",)

    n_components: int | None = None
    _: KW_ONLY
    side: str = "both"
    n_hidden: int | str = "auto"
    temperature: float | str = "auto"
    alpha: float | str = "auto"
    dropout: float = 0.2
    learning_rate: float | str = "auto"
    batch_size: int | str = "auto"
    held_out: str = "auto"
    validation_fraction: float = 0.2
    patience: int = 2
    max_iter: int = 50
    tol: float = 3e-3
    random_state: Seed = None
    verbose: bool = False

    def transform_queries(self, X: MatrixLike) -> np.ndarray:
        """Map queries to unit vectors, to be compared with `transform` of the documents."""
        return self._adapt(self._checked(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    @property
    def _n_features_out(self) -> int:
        return int(self.weights_[0].shape[1])

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("side", self.side, ("both", "query"))
        check_choice("held_out", self.held_out, ("auto", "rows", "classes"))
        check_number("n_hidden", self.n_hidden, whole=True, also=("auto",))
        check_number("temperature", self.temperature, 1e-3, also=("auto",))
        check_number("dropout", self.dropout, 0, 0.9)
        check_number("learning_rate", self.learning_rate, 0, 1, above=True, also=("auto",))
        check_number("batch_size", self.batch_size, 8, whole=True, also=("auto",))
        check_number("validation_fraction", self.validation_fraction, 0, 0.5, above=True)
        check_number("patience", self.patience, 1, whole=True)
        if self.side == "query" and self.n_components is not None:
            raise ValueError('With side="query" the documents keep their width, so n_components must be None.')

    def _fit(self, X: Matrix, supervision: Classes | Chunklets | Relevance | Pairs | Triplets) -> None:
        self._check_features(X)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        everything: Batches
        if isinstance(supervision, Classes | Chunklets):
            everything = ByClass.of(supervision, self.held_out)
            recipe = self._recipe(_FOR_NEW_CLASSES if self.held_out == "classes" else _FOR_CLASSES)
        else:
            everything, recipe = ByQuery.of(supervision, X), self._recipe(_FOR_QUERIES)
        sample = X[everything.sample(_ROWS_TO_FIT_A_START, random)[0]]
        plain, unlearned = self._unlearned_starts(X, sample, next(everything.draw(_QUERIES_TO_COMPARE_STARTS, random)))
        self._keep(unlearned, self._untrained(unlearned, sample), best_iter=0)
        parts = everything.hold_out(self.validation_fraction, random)
        if parts is None:
            self.unlearned_score_, self.n_iter_, self.converged_ = np.nan, 0, True
            self.validation_scores_, self.objective_history_ = np.array([np.nan]), np.empty(0)
            self._unlearned_cause = "there is too little supervision to hold any out."
            return

        batches, validation = parts
        starts = [plain, *self._whitened_start(X, plain, batches, validation, random)]
        rivals = {start: self._begin(X, sample, start, recipe, validation, random) for start in starts}
        start, training = self._train(rivals, batches, recipe, random)
        reference = _scores_of(self._adapt, X, validation)
        self.unlearned_score_, self.validation_scores_ = float(reference.mean()), np.array(training.scores)
        has_moved = training.best_iter > 0 or start is not plain
        if not (has_moved and is_clearly_better(training.best_by_query, reference)):
            self._unlearned_cause = f"held-out queries did no better than with the {unlearned.name} embedding."
            return

        n_last_steps = training.best_iter * _STEPS_AN_ITERATION // 2
        falling_rates = np.linspace(recipe.learning_rate, 0, n_last_steps, endpoint=False)
        training.finish(everything.draw(recipe.batch_size, random), falling_rates, random)
        self._keep(start, training.network, training.best_iter)
        self._unlearned_cause = None

    def _check_features(self, X: Matrix) -> None:
        n_features = X.shape[1]
        if (self.n_components or 0) > n_features:
            raise ValueError(f"n_components={self.n_components} exceeds the number of columns, {n_features=}.")
        require_room(n_features, 4 * n_features, "The adapter with its optimiser", "Reduce the columns first")
        with np.errstate(over="ignore", invalid="ignore"):
            spreads = column_moments(X)[1]
        if not np.isfinite(spreads).all():
            raise ValueError("X's values are too large to be squared. Divide them by a common factor.")
        if not spreads.any():
            raise ValueError("All rows of X are identical, so there is nothing to learn.")

    def _recipe(self, automatic: _Recipe) -> _Recipe:
        given = {name: getattr(self, name) for name in automatic._fields}
        return automatic._replace(**{name: value for name, value in given.items() if value != "auto"})

    def _unlearned_starts(self, X: Matrix, sample: Matrix, batch: Batch) -> tuple[Start, Start]:
        """The plain start to train from, and what to fall back on: that one if it clearly beats the frozen one."""
        frozen = frozen_start(X.shape[1])
        if self.side == "query":
            return frozen, frozen
        centred, standardised = plain_starts(sample)
        scores = {start: _scores_of(start.apply, X, batch) for start in (frozen, centred, standardised)}
        plain = standardised if is_clearly_better(scores[standardised], scores[centred]) else centred
        return plain, plain if is_clearly_better(scores[plain], scores[frozen]) else frozen

    def _whitened_start(
        self, X: Matrix, plain: Start, batches: Batches, validation: Batch, random: np.random.Generator
    ) -> list[Start]:
        """The best one, if there are classes. It begins ahead of the plain start, but with few rows is overtaken."""
        rows, codes = batches.sample(_ROWS_TO_FIT_A_START, random)
        if codes is None or self.side == "query":
            return []
        starts = whitened_starts(X[rows], codes, plain)
        return sorted(starts, key=lambda start: -round(_scores_of(start.apply, X, validation).mean(), 3))[:1]

    def _begin(
        self, X: Matrix, sample: Matrix, start: Start, recipe: _Recipe, validation: Batch, random: np.random.Generator
    ) -> Training:
        origin = principal_directions(start, sample, self.n_components).astype(np.float32)
        objective = Objective(self.side == "both", recipe.temperature, recipe.alpha, self.dropout, origin)
        network = Network.starting_as(origin, recipe.n_hidden, random)
        return Training(network, objective, start.inputs_for_training(X), validation, self.tol)

    def _train(
        self, rivals: dict[Start, Training], batches: Batches, recipe: _Recipe, random: np.random.Generator
    ) -> tuple[Start, Training]:
        stream = batches.draw(recipe.batch_size, random)
        with self._iterations() as progress:
            while progress.running:
                for training in rivals.values():
                    training.iterate(stream, [recipe.learning_rate] * _STEPS_AN_ITERATION, random)
                start = max(rivals, key=lambda start: rivals[start].best_score)
                leader = rivals[start]
                progress.record(leader.values[-1])
                if len(leader.values) >= _ITERATIONS_OF_RIVALRY:
                    rivals = {start: leader}
                progress.converged = len(rivals) == 1 and len(leader.values) - leader.best_iter >= self.patience
        self.objective_history_ = np.array(leader.values)
        return start, leader

    def _untrained(self, start: Start, sample: Matrix) -> Network:
        return Network.starting_as(principal_directions(start, sample, self.n_components), 0, np.random.default_rng(0))

    def _keep(self, start: Start, network: Network, best_iter: int) -> None:
        self.start_, self.mean_, self.scaling_ = start.name, start.mean, start.scaling
        self.weights_, self.best_iter_ = network.weights, best_iter

    def _adapt(self, X: Matrix) -> np.ndarray:
        start, network = Start(self.start_, self.mean_, self.scaling_), Network(*self.weights_)
        return _in_blocks(lambda rows: network.apply(start.apply(rows)), X, self._n_features_out)

    def _embed(self, X: Matrix) -> np.ndarray:
        if self.side == "both":
            return self._adapt(X)
        return _in_blocks(frozen_start(X.shape[1]).apply, X, X.shape[1])

    def _pairwise_distances(self, A: MatrixLike, B: MatrixLike | None) -> np.ndarray:
        return pairwise_euclidean(*self._both_sides(A, A if B is None else B))

    def _paired_distances(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        queries, documents = self._both_sides(A, B)
        check_paired(len(queries), len(documents))
        return np.sqrt(squared_norms(queries - documents))

    def _both_sides(self, queries: MatrixLike, documents: MatrixLike) -> tuple[np.ndarray, np.ndarray]:
        first, second = self.transform_queries(queries), self._embed(self._checked(documents))
        return first.astype(np.float64, copy=False), second.astype(np.float64, copy=False)

    def _agreement(self, X: Matrix, supervision: Constraints) -> float:
        if self.side == "query":
            return OneDomainLearner._agreement(self, X, supervision)
        return super()._agreement(X, supervision)


def _scores_of(embed: Callable[[Matrix], np.ndarray], X: Matrix, batch: Batch) -> np.ndarray:
    """In float32, as in training, so that an adapter that has not moved scores the same."""
    queries, candidates = (embed(X[rows]).astype(np.float32) for rows in (batch.queries, batch.candidates))
    return query_scores(batch, queries, candidates)


def _in_blocks(embed: Callable[[Matrix], np.ndarray], X: Matrix, width: int) -> np.ndarray:
    """The result is float32 if X is."""
    points = np.empty((X.shape[0], width), np.float64 if sparse.issparse(X) else X.dtype)
    for rows in row_blocks(X.shape[0], 2**20 // X.shape[1]):
        points[rows] = embed(X[rows])
    return points
