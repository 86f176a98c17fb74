"""NCA on a network's output."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.constraints.labels import Classes
from mlcore.estimators.neural.base import NeuralLearner
from mlcore.estimators.pooling import MAX_SAMPLES

if TYPE_CHECKING:
    from torch import Tensor, nn


@with_parameters
class NeuralNCA(NeuralLearner):
    """`NCA` with a network in place of the linear map. Rows pick their neighbours within a batch.

    It follows [1]_, but starts from the unlearned metric where the paper pretrains with Boltzmann machines.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:network}
    objective : {"log", "sum"}, default="log"
        With pᵢ the chance that row i picks its own class, minimise −Σ log pᵢ, or the expected number of errors Σ(1 −
        pᵢ), as the paper does.
    cohesion : float, default=0.3
        The weight of `MCML`'s objective, which is added to join a class's separate clusters. The paper has none.
    {network}
    {hidden}
    {image_shape}
    {learning_rate:network}
    batch_size : int, default=256
        The number of rows in a batch, among which each picks its neighbour.
    {noise}
    {validation_fraction}
    {patience}
    {device}
    {max_samples}
    {scale}
    {normalize:nonlinear}
    {max_iter:epochs}
    {tol:validation}
    {random_state}
    {verbose}

    Attributes
    ----------
    {scale_}
    {best_epoch_}
    {validation_scores_}
    {device_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning a nonlinear embedding by preserving class neighbourhood structure", R. Salakhutdinov and G. Hinton,
       AISTATS 2007.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import NeuralNCA
    >>> X, y = load_wine(return_X_y=True)
    >>> network = NeuralNCA(4, hidden=(32,), patience=3, device="cpu", random_state=0)
    >>> network.fit(X[::2], y[::2]).transform(X).shape
    (178, 4)
    >>> network.score(X[1::2], y[1::2]) > 0.8  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    objective: str = "log"
    cohesion: float = 0.3
    network: "str | nn.Module" = "mlp"
    hidden: tuple[int, ...] = (256, 128)
    image_shape: tuple[int, ...] | None = None
    learning_rate: float = 2e-3
    batch_size: int = 256
    noise: float = 0.1
    validation_fraction: float = 0.15
    patience: int = 20
    device: str = "auto"
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 300
    tol: float = 5e-4
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("objective", self.objective, ("log", "sum"))
        check_number("cohesion", self.cohesion)

    def _first_size(self, embedded: np.ndarray) -> float:
        return 2 / (np.sqrt(embedded.var(axis=0).sum()) or 1)

    def _batch_loss(
        self, embed: Callable[[np.ndarray], "Tensor"], supervision: Classes, chosen: np.ndarray
    ) -> "Tensor":
        from mlcore.estimators.neural.losses import neighborhood_loss

        embedded = embed(chosen)
        return neighborhood_loss(
            embedded,
            embedded.new_tensor(supervision.codes[chosen]),
            logarithmic=self.objective == "log",
            cohesion=self.cohesion,
        )
