"""One network applied to both rows of a pair."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Pairs, Triplets
from mlcore.constraints.labels import Classes
from mlcore.estimators.neural.base import NeuralLearner
from mlcore.estimators.pairs.bounds import require_both_kinds, weights_of
from mlcore.estimators.pooling import MAX_SAMPLES


@with_parameters
class SiameseNetwork(NeuralLearner):
    """A network that draws similar pairs together and pushes dissimilar ones apart.

    With E the distance, a similar pair costs E²/2 and a dissimilar one [Q − E]₊²/2 (Hadsell, Chopra and LeCun,
    CVPR 2006). The built-in networks start at the unlearned metric, and the epoch that does best on held-out data is
    kept. Takes labels, `Chunklets` as the labels of some rows, `Pairs` of both kinds, or `Triplets`.

    Parameters
    ----------
    n_components : int, optional
        The width of a built-in network's embedding. By default the number of columns, kept within 8 to 64.
    loss : {"contrastive", "exponential"}
        The second is 2E²/Q and 2Q·exp(−2.77E/Q) (Chopra, Hadsell and LeCun, CVPR 2005).
    margin : float
        Q.
    network : {"mlp", "conv"} or torch.nn.Module
        Your own module maps a (batch, n_features) tensor to the embedding; a copy of it is trained. `save` stores its
        weights, and `load` needs the module in `custom_objects` under its class's name.
    hidden : tuple of int
        The widths of the fully connected layers.
    image_shape : tuple of int, optional
        For "conv": (height, width) or (channels, height, width), of which each row is the flattened form.
    learning_rate : float
        Adam's.
    batch_size : int
    noise : float
        Noise added to the rows in training, as a share of the columns' spread.
    validation_fraction : float
        The share of the rows or constraints that is held out, up to 1,000.
    patience : int
        Stop after this many epochs without a gain of `tol` on what is held out.
    device : str
        A torch device. "auto" is a CUDA GPU if there is one. One seed gives one result on one kind of device.
    max_iter : int
        The most epochs.
    tol : float
        The least gain in the held-out score that counts.
    max_samples, scale, normalize, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    best_epoch_ : int
        The epoch kept. 0 means that training never helped.
    validation_scores_ : array of shape (n_iter_ + 1,)
    device_, scale_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Pairs, Triplets, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    loss: str = "contrastive"
    margin: float = 2.0
    network: Any = "mlp"
    hidden: tuple[int, ...] = (256, 128)
    image_shape: tuple[int, ...] | None = None
    learning_rate: float = 2e-3
    batch_size: int = 128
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
        check_choice("loss", self.loss, ("exponential", "contrastive"))
        check_number("margin", self.margin, above=True)

    def _fit(self, X: Matrix, supervision: Any) -> None:
        if isinstance(supervision, Pairs):
            require_both_kinds("SiameseNetwork", supervision)
        super()._fit(X, supervision)

    def _first_size(self, embedded: np.ndarray) -> float:
        return self.margin / (2 * np.sqrt(embedded.var(axis=0).sum()) or 1)

    def _batch_loss(self, embed: Callable[[np.ndarray], Any], supervision: Any, chosen: np.ndarray) -> Any:
        from mlcore.estimators.neural.losses import pair_loss, squared_distances

        if isinstance(supervision, Classes):
            squares, codes = squared_distances(embed(chosen)), supervision.codes[chosen]
            similar, weights = codes[:, None] == codes, 1 - np.eye(len(chosen))
        else:
            indices = supervision.indices[chosen]
            embedded = embed(indices.ravel()).reshape(*indices.shape, -1)
            squares, weights = (
                (embedded[:, 1:] - embedded[:, :1]).square().sum(dim=2),
                weights_of(supervision)[chosen, None],
            )
            similar = (
                np.asarray(supervision.similar)[chosen, None]
                if isinstance(supervision, Pairs)
                else np.array([True, False])
            )
        return pair_loss(squares, squares.new_tensor(similar) > 0, squares.new_tensor(weights), self.loss, self.margin)
