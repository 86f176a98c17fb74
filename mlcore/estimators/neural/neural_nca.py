"""NCA on a network's output."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.constraints.labels import Classes
from mlcore.estimators.neural.base import NeuralLearner
from mlcore.estimators.pooling import MAX_SAMPLES


@with_parameters
class NeuralNCA(NeuralLearner):
    """`NCA` with a network in place of the linear map. Rows pick their neighbours within a batch.

    Follows Salakhutdinov and Hinton, AISTATS 2007, but starts from the unlearned metric where they pretrain with
    Boltzmann machines. Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    objective : {"log", "sum"}
        As for `NCA`. The paper's is "sum".
    cohesion : float
        The weight of `MCML`'s objective beside it, which joins a class's separate clusters. The paper's is 0.
    n_components, network, hidden, image_shape, learning_rate, batch_size, noise, validation_fraction, patience, device
        As for `SiameseNetwork`.
    max_samples, scale, normalize, max_iter, tol, random_state, verbose
        Likewise.

    Attributes
    ----------
    best_epoch_, validation_scores_, device_, scale_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    objective: str = "log"
    cohesion: float = 0.3
    network: Any = "mlp"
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

    def _batch_loss(self, embed: Callable[[np.ndarray], Any], supervision: Classes, chosen: np.ndarray) -> Any:
        from mlcore.estimators.neural.losses import neighborhood_loss

        embedded = embed(chosen)
        return neighborhood_loss(
            embedded,
            embedded.new_tensor(supervision.codes[chosen]),
            logarithmic=self.objective == "log",
            cohesion=self.cohesion,
        )
