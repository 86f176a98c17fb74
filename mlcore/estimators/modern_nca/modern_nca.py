"""ModernNCA: a table's classes or numbers, from soft neighbours in a learned space."""

import math
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_array, check_random_state
from sklearn.utils.metaestimators import available_if

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parallel import map_blocks, own_threads
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes, Targets, encode_labels
from mlcore.distances.frame import column_moments, fix_signs
from mlcore.estimators.base import EmbeddingLearner
from mlcore.estimators.modern_nca.inputs import has_fractions, input_chart, looks_like_numbers, network_inputs
from mlcore.estimators.modern_nca.network import PeriodicNetwork
from mlcore.estimators.modern_nca.training import Table, Training
from mlcore.estimators.selection import choose_scale
from mlcore.estimators.validation import (
    check_numeric_targets,
    check_supervision,
    check_training_features,
    warn_of_contradictions,
)
from mlcore.objectives.soft_vote import distances_between, vote_shares

_WIDTH = 64
_N_PARTS = 7  # each network holds out another one
_WIDEST_PLAIN_TABLE = 64
_ROWS_FOR_A_HIDDEN_LAYER = 2000
_ROWS_FOR_DIRECTIONS = 10_000


@with_parameters
class ModernNCA(EmbeddingLearner):
    """Predicts a table's classes or numbers from its most similar rows, under a learned nonlinear distance.

    A row's answer is the mean of the training rows' targets, weighted by exp(−distance). A network embeds the rows
    from their columns and from sines and cosines of these, whose frequencies it learns. Each step trains it on how well
    a random sample of rows answers for another [1]_. Several networks are trained, each stopped on another seventh of
    the rows, and their embeddings joined. The paper has one (`n_networks=1`), with batch normalisation in its block.

    Takes labels, or one numeric target or several. Give categories as 0/1 columns, and fill gaps first.

    Parameters
    ----------
    n_components : int or None, default=64
        Keep at most this many leading principal directions of the joined embeddings. None keeps all.
    task : {"auto", "classification", "regression"}, default="auto"
        "auto" is regression if y has fractions, or more than 30 whole numbers that do not count up from 0 or 1.
        scikit-learn stratifies its folds only if you say "classification".
    n_networks : int, default=4
        How many networks to train, side by side on the available cores.
    n_frequencies : int or "auto", default="auto"
        The frequencies of each column that has more than two values. "auto" is 8, falling to 2 for wide tables.
    n_hidden : int or "auto", default="auto"
        The units of a residual hidden layer. "auto" is 128 for numbers, or from 2,000 rows on, and else none.
    learning_rate : float, default=0.01
        AdamW's learning rate. It is lowered for tables that give the network more than 100 inputs.
    scale : {"auto", "uniform", "standard"} or None, default="auto"
        "standard" standardises the columns, "uniform" divides them all by one number, and None leaves their units
        alone. "auto" is the first; or past 64 columns, whichever of the first two agrees better with y.
    {patience}
    {max_iter:epochs}
    tol : float, default=0.01
        The least fall in a network's held-out loss, as a share of it, that counts as a gain.
    {random_state}
    {verbose}

    Attributes
    ----------
    task_ : str
        "classification" or "regression".
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`. Defined only when `task_` is "classification".
    {scale_}
    {n_iter_}
    {converged_}
    objective_history_ : ndarray of shape (n_iter,)
        The networks' mean held-out loss, at their best so far, after each epoch.
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Revisiting nearest neighbor for tabular data: a deep tabular baseline two decades later", H.-J. Ye, H.-H.
       Yin, D.-C. Zhan and W.-L. Chao, ICLR 2025.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import ModernNCA
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ModernNCA(random_state=0).fit(X[::2], y[::2])
    >>> model.predict_proba(X[1::2]).shape
    (89, 3)
    >>> model.score(X[1::2], y[1::2]) > 0.9  # accuracy
    True
    >>> int(model.pairwise_distances(X[:1], X[1::2]).argmin()) < 30  # the nearest case is of the first cultivar too
    True
    """

    n_components: int | None = 64
    _: KW_ONLY
    task: str = "auto"
    n_networks: int = 4
    n_frequencies: int | str = "auto"
    n_hidden: int | str = "auto"
    learning_rate: float = 0.01
    scale: str | None = "auto"
    patience: int = 5
    max_iter: int = 300
    tol: float = 0.01
    random_state: Seed = None
    verbose: bool = False

    def fit(  # type: ignore[override]
        self, X: MatrixLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn the embedding, and keep the training rows' points to answer from.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Class labels of any type, or numbers.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in the loss and in the vote. A row of weight 0 is left out.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_parameters()
        X = check_training_features(self, X)
        supervision = self._read_supervision(X.shape[0], y, None)
        warn_of_contradictions(X, supervision)
        if isinstance(supervision, Classes):
            self.classes_ = encode_labels(y)[0]
        elif hasattr(self, "classes_"):
            del self.classes_
        self._fit(X, supervision, _check_weights(sample_weight, X.shape[0]))
        return self

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the likeliest class, or the weighted mean of the training targets."""
        answers = self._answers(X)
        if self.task_ == "classification":
            return self.classes_[answers.argmax(axis=1)]
        return answers[:, 0] if self._flat else answers

    @available_if(lambda self: getattr(self, "task_", self.task) != "regression")
    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Return each class's share of the vote."""
        return self._answers(X)

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:  # type: ignore[override]
        """Return the accuracy, or for numbers R²."""
        predicted = self.predict(X)
        measure = accuracy_score if self.task_ == "classification" else r2_score
        return measure(y, predicted, sample_weight=sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_gallery")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        task = getattr(self, "task_", self.task)
        if task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
            tags.target_tags.multi_output = True
        else:
            tags.estimator_type = "classifier" if task == "classification" else None
            tags.classifier_tags = ClassifierTags()
        return tags

    @property
    def _n_features_out(self) -> int:
        return self._directions.shape[1]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("task", self.task, ("auto", "classification", "regression"))
        check_number("n_networks", self.n_networks, 1, whole=True)
        check_number("n_frequencies", self.n_frequencies, whole=True, also=("auto",))
        check_number("n_hidden", self.n_hidden, whole=True, also=("auto",))
        check_number("learning_rate", self.learning_rate, above=True)
        check_number("patience", self.patience, 1, whole=True)

    def _read_supervision(self, n_samples: int, y: ArrayLike | None, constraints: Constraints | None) -> Constraints:
        is_numeric = self.task == "regression" or (self.task == "auto" and looks_like_numbers(y))
        if is_numeric and y is not None:
            return check_numeric_targets("ModernNCA", n_samples, y)
        if has_fractions(y):
            raise ValueError('Unknown label type: y is continuous. Give classes, or set task="regression".')
        return check_supervision("ModernNCA", n_samples, y, constraints, ())

    def _fit(self, X: Matrix, supervision: Constraints, weights: np.ndarray | None = None) -> None:
        weights = np.ones(X.shape[0]) if weights is None else weights
        if isinstance(supervision, Classes):
            self.task_, self._flat = "classification", True
            require_room(X.shape[0], supervision.codes.max() + 1, "A column for each class", 'Try task="regression"')
            targets = (supervision.codes[:, None] == np.arange(supervision.codes.max() + 1)).astype(np.float32)
        else:
            assert isinstance(supervision, Targets)
            self.task_, self._flat = "regression", supervision.flat
            targets = supervision.values
        if not weights.all():
            counted = np.flatnonzero(weights)
            X, supervision, targets, weights = X[counted], supervision[counted], targets[counted], weights[counted]
        if X.shape[0] < 3:
            raise ValueError(f"ModernNCA needs three rows that have any weight; got n_samples={X.shape[0]}.")
        if not column_moments(X)[1].any():
            raise ValueError("All rows of X are identical, so there is no distance to learn.")
        require_room(X.shape[0], X.shape[1], "A dense copy of X", "Use fewer columns")

        random = check_random_state(self.random_state)
        is_plain = self.scale == "auto" and X.shape[1] <= _WIDEST_PLAIN_TABLE
        self.scale_ = "standard" if is_plain else choose_scale(X, supervision, self.scale, random)
        self._chart, columns = input_chart(X, self.scale_)
        self._targets, self._weights = targets.copy(), weights / weights.mean()
        classify = self.task_ == "classification"
        table = Table(
            network_inputs(X, self._chart, np.float32),
            targets if classify else _standardised(targets),
            np.maximum(self._weights, 1e-8).astype(np.float32),
            classify,
        )
        with own_threads():
            self._networks = self._train(self._trainings(table, columns, random))
        sample = self._joined(
            network_inputs(X[:: math.ceil(X.shape[0] / _ROWS_FOR_DIRECTIONS)], self._chart, np.float64)
        )
        self._centre = sample.mean(axis=0)
        self._directions = _principal_directions(sample - self._centre, self.n_components)
        self._gallery = self._embed(X)

    def _trainings(self, table: Table, columns: np.ndarray, random: np.random.RandomState) -> list[Training]:
        n_rows, n_features = table.inputs.shape
        n_frequencies, n_hidden = self.n_frequencies, self.n_hidden
        if isinstance(n_frequencies, str):
            n_frequencies = int(np.clip(200 // max(len(columns), 1), 2, 8))
        if isinstance(n_hidden, str):
            n_hidden = 0 if table.classify and n_rows < _ROWS_FOR_A_HIDDEN_LAYER else 128
        # In the order of the targets, every seventh row makes a stratified part.
        keys = table.targets.argmax(axis=1) if table.classify else table.targets[:, 0]
        order = np.lexsort((random.permutation(n_rows), keys))
        n_parts = min(_N_PARTS, n_rows)
        trainings = []
        for index, seed in enumerate(random.randint(2**31, size=self.n_networks)):
            own = np.random.default_rng(seed)
            network = PeriodicNetwork.untrained(n_features, columns, n_frequencies, _WIDTH, n_hidden, own)
            trainings.append(Training(network, table, order[index % n_parts :: n_parts], self.learning_rate, own))
        return trainings

    def _train(self, trainings: list[Training]) -> list[PeriodicNetwork]:
        running = trainings
        with self._iterations() as progress:
            while progress.running:
                map_blocks(lambda part: running[part.start].run_epoch(self.tol), len(running), 1)  # noqa: B023
                progress.record(np.mean([training.best_loss for training in trainings]).item())
                running = [training for training in running if training.epochs_without_gain < self.patience]
                progress.converged = not running
        return map_blocks(lambda part: trainings[part.start].result(), len(trainings), 1)

    def _joined(self, inputs: np.ndarray) -> np.ndarray:
        """Side by side, so that a squared distance is the mean of the networks' own."""
        return np.hstack([network.apply(inputs) for network in self._networks]) / math.sqrt(len(self._networks))

    def _embed(self, X: Matrix) -> np.ndarray:
        def embed(rows: slice) -> np.ndarray:
            return (self._joined(network_inputs(X[rows], self._chart, np.float64)) - self._centre) @ self._directions

        return np.vstack(map_blocks(embed, X.shape[0], max(2**16 // X.shape[1], 16)))

    def _answers(self, X: MatrixLike) -> np.ndarray:
        points = self._embed(self._checked(X))
        targets = self._targets.astype(np.float64)

        def answer(rows: slice) -> np.ndarray:
            return vote_shares(distances_between(points[rows], self._gallery), self._weights) @ targets

        return np.vstack(map_blocks(answer, len(points), max(2**19 // len(targets), 64)))


def _check_weights(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight must have shape ({n_samples},), one a row; got {weights.shape}.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all its weights zero.")
    return weights


def _standardised(targets: np.ndarray) -> np.ndarray:
    spreads = targets.std(axis=0)
    return ((targets - targets.mean(axis=0)) / np.where(spreads > 0, spreads, 1)).astype(np.float32)


def _principal_directions(centred: np.ndarray, count: int | None) -> np.ndarray:
    return np.ascontiguousarray(fix_signs(np.linalg.eigh(centred.T @ centred)[1].T[::-1][:count]).T)
