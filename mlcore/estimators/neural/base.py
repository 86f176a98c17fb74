"""Training a network by Adam on batches, until held-out rows stop improving."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import unit_rows
from mlcore.distances.frame import Chart, build_frame, fix_signs, whole_chart
from mlcore.estimators.base import EmbeddingLearner
from mlcore.estimators.framed import labelled_sample
from mlcore.estimators.nonlinear.stopping import EarlyStopping, check_stopping
from mlcore.estimators.pooling import runs_of_one_class
from mlcore.estimators.selection import choose_scale
from mlcore.solvers.progress import Progress

_FEWEST_STEPS_AN_EPOCH = 4
_DEFAULT_RANK = 64


class NeuralLearner(EmbeddingLearner):
    """Subclasses give the loss of a batch. The weights are kept as arrays, so that saving needs no pickle."""

    n_components: int | None
    network: Any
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
    def _batch_loss(self, embed: Callable[[np.ndarray], Any], supervision: Any, chosen: np.ndarray) -> Any:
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
        for name, sizes in (("hidden", self.hidden), ("image_shape", self.image_shape or ())):
            if np.ndim(sizes) != 1:
                raise ValueError(f"{name} must be a sequence of sizes; got {sizes!r}.")
            for size in sizes:
                check_number(f"Each of {name}", size, 1, whole=True)

    def _fit(self, X: Matrix, supervision: Any) -> None:
        import torch

        from mlcore.estimators.neural import networks

        random, device = check_random_state(self.random_state), networks.choose_device(self.device)
        X, supervision = labelled_sample(self, X, supervision, random)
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
        self.device_, self.best_epoch_, self.validation_scores_ = (
            str(device),
            stopping.best_step,
            np.array(stopping.scores),
        )

    def _find_chart(self, X: Matrix, supervision: Any, random: np.random.RandomState) -> Chart:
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
        self.scale_ = (
            "uniform"
            if self.network == "conv" and self.scale == "auto"
            else choose_scale(X, supervision, self.scale, random)
        )
        require_room(X.shape[0], X.shape[1], "A dense copy of X", "Give a smaller max_samples")
        chart = whole_chart(X, self.scale_)
        return chart if self.scale_ else replace(chart, mean=0 * chart.mean)

    def _first_map(self, points: np.ndarray) -> np.ndarray:
        some = points[:: -(-len(points) // 2000)].astype(np.float64)
        directions = fix_signs(np.linalg.svd(some - some.mean(axis=0), full_matrices=False)[2][: self._sizes[1]])
        return np.pad(directions, ((0, self._sizes[1] - len(directions)), (0, 0))) * self._first_size(
            some @ directions.T
        )

    def _new_module(self) -> Any:
        from mlcore.estimators.neural import networks

        return networks.build(self.network, *self._sizes, self.hidden, self.image_shape)

    def _train(
        self, module: Any, points: Any, stopping: EarlyStopping, progress: Progress, random: np.random.RandomState
    ) -> None:
        import torch

        from mlcore.estimators.neural import networks

        optimizer, training = torch.optim.Adam(module.parameters(), self.learning_rate), points[stopping.rows]
        blur = self.noise * float(training.var(dim=0).mean().sqrt())

        def embed(rows: np.ndarray) -> Any:
            batch = training[rows]
            return module(batch + blur * torch.randn_like(batch)).reshape(len(rows), -1)

        while True:
            if not np.isfinite(embedded := networks.apply(module, points)).all():
                raise ValueError(f"The network's output is not finite. Lower learning_rate from {self.learning_rate}.")
            if stopping.improved(embedded, self.tol):
                self._weights, self._n_features_out = networks.weights_of(module), embedded.shape[1]
            progress.converged = stopping.exhausted
            if not progress.running:
                return
            module.train()
            losses = []
            for chosen in _batches(stopping.supervision, self.batch_size, random):
                optimizer.zero_grad()
                (loss := self._batch_loss(embed, stopping.supervision, chosen)).backward()
                optimizer.step()
                losses.append(loss.item())
            progress.record(float(np.mean(losses)))

    def _embed(self, X: Matrix) -> np.ndarray:
        import torch

        from mlcore.estimators.neural import networks

        with torch.random.fork_rng([]):  # a new module draws its first weights
            module = networks.restore(self._new_module(), self._weights)
        # In float64 a row's embedding does not depend on the rest of its batch.
        device = networks.choose_device("auto" if self.device_.startswith("cuda") else "cpu")
        points = networks.apply(module.to(device, torch.float64), torch.from_numpy(self._chart(X)).to(device))
        return unit_rows(points) if self.normalize else points


def _batches(supervision: Constraints, size: int, random: np.random.RandomState) -> list[np.ndarray]:
    """An epoch. Labelled rows come in short runs of one class, so that each finds a friend in its batch."""
    batches: list[np.ndarray] = []
    while len(batches) < _FEWEST_STEPS_AN_EPOCH:
        order = random.permutation(supervision.n_constraints)
        if isinstance(supervision, Classes):
            order = runs_of_one_class(order, supervision.codes, len(order), random)
        batches += np.array_split(order, -(-len(order) // size))
    return batches
