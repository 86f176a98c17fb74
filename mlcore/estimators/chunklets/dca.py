"""Discriminative component analysis."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.estimators.chunklets.base import ChunkletLearner


@with_parameters
class DCA(ChunkletLearner):
    """Discriminative component analysis: chunklets are drawn tight, and those known to differ set apart.

    Maximises the ratio of the scatter between chunklets to that within them (Hoi, Liu, Lyu and Ma,
    CVPR 2006). `DCA(shrinkage=0, emphasis=None)` is the plain ratio. Takes labels, `Chunklets` with or
    without negative links, or `Pairs`, whose dissimilar pairs become the links.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions of highest ratio.
    emphasis : float from 0 to 1, None or "auto"
        The share of the metric's weight that goes to directions by their spread between chunklets; the
        rest is shared evenly. None keeps only the directions along which chunklets differ, unweighted.
    shrinkage, scale, normalize, random_state
        As for `RCA`.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
    mean_ : array of shape (n_features,)
    emphasis_, shrinkage_, scale_ : the values used
    """

    _sets_apart = True

    n_components: int | None = None
    _: KW_ONLY
    emphasis: float | str | None = "auto"
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("emphasis", self.emphasis, 0, 1, also=("auto", None))

    def _emphasis(self) -> float | str | None:
        return self.emphasis

    def _links(self, chunklets: Chunklets) -> np.ndarray | None:
        return chunklets.negative_links
