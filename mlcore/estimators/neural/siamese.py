"""One network applied to both rows of a pair."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs, Triplets
from mlcore.constraints.labels import Classes
from mlcore.estimators.neural.base import NeuralLearner
from mlcore.estimators.pairs.bounds import require_both_kinds, weights_of
from mlcore.estimators.pooling import MAX_SAMPLES

if TYPE_CHECKING:
    from torch import Tensor, nn


@with_parameters
class SiameseNetwork(NeuralLearner):
    """A network that draws similar pairs together and pushes dissimilar ones apart.

    With E the distance, a similar pair costs E²/2 and a dissimilar one [Q − E]₊²/2 [1]_. The built-in networks start at
    the unlearned metric, and the epoch that does best on held-out data is kept.

    Takes labels, `Chunklets` as the labels of some rows, `Pairs` of both kinds, or `Triplets`.

    Parameters
    ----------
    {n_components:network}
    loss : {"contrastive", "exponential"}, default="contrastive"
        The cost of a pair. With "exponential", a similar pair costs 2E²/Q and a dissimilar one 2Q·exp(−2.77E/Q) [2]_.
    margin : float, default=2.0
        Q, the distance beyond which a dissimilar pair costs little or nothing.
    {network}
    {hidden}
    {image_shape}
    {learning_rate:network}
    batch_size : int, default=128
        The number of rows, pairs or triplets in a batch. Labelled rows are paired with all others in their batch.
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
    .. [1] "Dimensionality reduction by learning an invariant mapping", R. Hadsell, S. Chopra and Y. LeCun, CVPR 2006.
    .. [2] "Learning a similarity metric discriminatively, with application to face verification", S. Chopra, R. Hadsell
       and Y. LeCun, CVPR 2005.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import SiameseNetwork
    >>> X, y = load_wine(return_X_y=True)
    >>> network = SiameseNetwork(4, hidden=(32,), patience=3, device="cpu", random_state=0)
    >>> network.fit(X[::2], y[::2]).transform(X).shape
    (178, 4)
    >>> network.score(X[1::2], y[1::2]) > 0.8  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Pairs, Triplets, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    loss: str = "contrastive"
    margin: float = 2.0
    network: "str | nn.Module" = "mlp"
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

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        if isinstance(supervision, Pairs):
            require_both_kinds("SiameseNetwork", supervision)
        super()._fit(X, supervision)

    def _first_size(self, embedded: np.ndarray) -> float:
        return self.margin / (2 * np.sqrt(embedded.var(axis=0).sum()) or 1)

    def _batch_loss(
        self, embed: Callable[[np.ndarray], "Tensor"], supervision: Classes | Pairs | Triplets, chosen: np.ndarray
    ) -> "Tensor":
        from mlcore.estimators.neural.losses import pair_loss, squared_distances

        if isinstance(supervision, Classes):
            squares = squared_distances(embed(chosen))
            codes = supervision.codes[chosen]
            similar = codes[:, None] == codes
            weights = 1 - np.eye(len(chosen))
        else:
            indices = supervision.indices[chosen]
            embedded = embed(indices.ravel()).reshape(*indices.shape, -1)
            # From each constraint's first row to its others: one column for pairs, and two for triplets.
            squares = (embedded[:, 1:] - embedded[:, :1]).square().sum(dim=2)
            weights = weights_of(supervision)[chosen, None]
            if isinstance(supervision, Pairs):
                similar = np.asarray(supervision.similar)[chosen, None]
            else:
                similar = np.array([True, False])
        return pair_loss(squares, squares.new_tensor(similar) > 0, squares.new_tensor(weights), self.loss, self.margin)
