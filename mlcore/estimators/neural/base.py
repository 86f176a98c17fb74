"""Training a network by Adam on batches, until held-out rows stop improving."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import unit_rows
from mlcore.distances.frame import Chart, build_frame, fix_signs, whole_chart
from mlcore.estimators.base import EmbeddingLearner, pad_rows
from mlcore.estimators.framed import labelled_sample
from mlcore.estimators.nonlinear.stopping import EarlyStopping, check_stopping
from mlcore.estimators.pooling import runs_of_one_class
from mlcore.estimators.selection import choose_scale
from mlcore.solvers.progress import Progress

if TYPE_CHECKING:
    from torch import Tensor, nn

_FEWEST_STEPS_AN_EPOCH = 4
_DEFAULT_RANK = 64


class NeuralLearner(EmbeddingLearner):
    """Subclasses give the loss of a batch. The weights are kept as arrays, so that saving needs no pickle."""

    n_components: int | None
    network: "str | nn.Module"
    hidden: tuple[int, ...]
    image_shape: tuple[int, ...] | None
    learning_rate: float
    batch_size: int
    noise: float
    validation_fraction: float
    patience: int
    device: str
    max_samples: int | None
    scale: str | None
    normalize: bool
    tol: float
    random_state: Seed

    @abstractmethod
    def _batch_loss(self, embed: Callable[[np.ndarray], "Tensor"], supervision: Any, chosen: np.ndarray) -> "Tensor":
        """The loss of the chosen rows or constraints. `embed` maps row numbers through the network."""

    @abstractmethod
    def _first_size(self, embedded: np.ndarray) -> float:
        """The factor that brings the unlearned embedding to the size at which the loss has a useful slope."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_stopping(self)
        if not callable(self.network):
            check_choice("network, unless it is a torch module,", self.network, ("mlp", "conv"))
        check_number("batch_size", self.batch_size, 2, whole=True)
        check_number("noise", self.noise)
        _check_sizes("hidden", self.hidden)
        if self.image_shape:
            _check_sizes("image_shape", self.image_shape)

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        import torch

        from mlcore.estimators.neural import networks

        random = check_random_state(self.random_state)
        device = networks.choose_device(self.device)
        X, supervision = labelled_sample(X, supervision, self.max_samples, random)
        self._chart = self._find_chart(X, supervision, random)
        points = self._chart(X).astype(np.float32)
        self._sizes = (points.shape[1], self.n_components or min(max(points.shape[1], 8), _DEFAULT_RANK))
        stopping = EarlyStopping(supervision, self.validation_fraction, self.patience, random)
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            torch.manual_seed(random.randint(2**31))
            module = self._new_module().float()
            if isinstance(self.network, str):
                module.start_from(self._first_map(points))
            with self._iterations() as progress:
                self._train(module.to(device), torch.from_numpy(points).to(device), stopping, progress, random)
        self.device_ = str(device)
        self.best_epoch_ = stopping.best_step
        self.validation_scores_ = np.array(stopping.scores)
        self._unlearned_cause = None
        if self.best_epoch_ == 0:
            self._unlearned_cause = (
                "no epoch did better on held-out data than the network's first weights. "
                "Try more supervision, a higher patience or another learning_rate."
            )

    def _find_chart(self, X: Matrix, supervision: Constraints, random: np.random.RandomState) -> Chart:
        if self.network == "mlp":
            self.scale_ = choose_scale(X, supervision, self.scale, random)
            return build_frame(X, self.scale_).chart
        if self.network == "conv" and (
            len(self.image_shape or ()) not in (2, 3) or np.prod(self.image_shape or 0) != X.shape[1]
        ):
            raise ValueError(
                "network='conv' needs image_shape=(height, width) or (channels, height, width), of X's "
                f"{X.shape[1]} columns; got {self.image_shape!r}."
            )
        if self.network == "conv" and self.scale == "auto":
            self.scale_ = "uniform"
        else:
            self.scale_ = choose_scale(X, supervision, self.scale, random)
        require_room(X.shape[0], X.shape[1], "A dense copy of X", "Give a smaller max_samples")
        chart = whole_chart(X, self.scale_)
        return chart if self.scale_ else replace(chart, mean=np.zeros_like(chart.mean))

    def _first_map(self, points: np.ndarray) -> np.ndarray:
        """The leading principal directions, at the size that the loss asks for."""
        n_outputs = self._sizes[1]
        stride = math.ceil(len(points) / 2000)
        some = points[::stride].astype(np.float64)
        _, _, directions = np.linalg.svd(some - some.mean(axis=0), full_matrices=False)
        directions = fix_signs(directions[:n_outputs])
        return pad_rows(directions, n_outputs) * self._first_size(some @ directions.T)

    def _new_module(self) -> "nn.Module":
        from mlcore.estimators.neural import networks

        return networks.build(self.network, *self._sizes, self.hidden, self.image_shape)

    def _train(
        self,
        module: "nn.Module",
        points: "Tensor",
        stopping: EarlyStopping,
        progress: Progress,
        random: np.random.RandomState,
    ) -> None:
        import torch

        from mlcore.estimators.neural import loop, networks

        optimizer = torch.optim.Adam(module.parameters(), self.learning_rate)
        training = points[stopping.rows]
        blur = self.noise * float(training.var(dim=0).mean().sqrt())

        def embed(rows: np.ndarray) -> "Tensor":
            batch = training[rows]
            return module(batch + blur * torch.randn_like(batch)).reshape(len(rows), -1)

        epochs = (_batches(stopping.supervision, self.batch_size, random) for _ in count())
        losses = loop.train(module, optimizer, epochs, partial(self._batch_loss, embed, stopping.supervision))
        while True:
            embedded = networks.apply(module, points)
            if not np.isfinite(embedded).all():
                raise ValueError(f"The network's output is not finite. Lower learning_rate from {self.learning_rate}.")
            if stopping.improved(embedded, self.tol):
                self._weights = networks.weights_of(module)
                self._n_features_out = embedded.shape[1]
            progress.converged = stopping.exhausted
            if not progress.running:
                return
            progress.record(next(losses))

    def _embed(self, X: Matrix) -> np.ndarray:
        import torch

        from mlcore.estimators.neural import networks

        with torch.random.fork_rng([]):  # a new module draws its first weights
            module = networks.restore(self._new_module(), self._weights)
        # In float64 a row's embedding does not depend on the rest of its batch.
        device = networks.choose_device("auto" if self.device_.startswith("cuda") else "cpu")
        points = networks.apply(module.to(device, torch.float64), torch.from_numpy(self._chart(X)).to(device))
        return unit_rows(points) if self.normalize else points


def _check_sizes(name: str, sizes: tuple[int, ...]) -> None:
    if np.ndim(sizes) != 1:
        raise ValueError(f"{name} must be a sequence of sizes; got {sizes!r}.")
    for size in sizes:
        check_number(f"Each of {name}", size, 1, whole=True)


def _batches(supervision: Constraints, size: int, random: np.random.RandomState) -> list[np.ndarray]:
    """An epoch. Labelled rows come in short runs of one class, so that each finds a positive in its batch."""
    batches: list[np.ndarray] = []
    while len(batches) < _FEWEST_STEPS_AN_EPOCH:
        order = random.permutation(supervision.n_constraints)
        if isinstance(supervision, Classes):
            order = runs_of_one_class(order, supervision.codes, len(order), random)
        batches += np.array_split(order, math.ceil(len(order) / size))
    return batches
