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

    Maximises the ratio of the scatter between chunklets to that within them [1]_. `DCA(shrinkage=0, emphasis=None)` is
    the plain ratio.

    Takes labels, `Chunklets` with or without negative links, or `Pairs`, whose dissimilar pairs become the links.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many directions, those with the highest ratio of scatter between chunklets to scatter within. None
        sets no limit.
    emphasis : float, "auto" or None, default="auto"
        The share, from 0 to 1, of the metric's weight that goes to directions by their spread between chunklets; the
        rest is shared evenly. "auto" chooses by cross-validation. None keeps only the directions along which chunklets
        differ, unweighted.
    {shrinkage:scatter}
    {scale:chunklets}
    {normalize}
    random_state : int, RandomState instance or None, default=None
        Draws the folds on which "auto" is settled.

    Attributes
    ----------
    {components_}
    {mean_}
    {emphasis_}
    {shrinkage_}
    {scale_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning distance metrics with contextual constraints for image retrieval", S. C. H. Hoi, W. Liu, M. R. Lyu
       and W.-Y. Ma, CVPR 2006.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import DCA
    >>> X, y = load_wine(return_X_y=True)
    >>> dca = DCA(n_components=2, random_state=0).fit(X[::2], y[::2])
    >>> dca.transform(X).shape
    (178, 2)
    >>> dca.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _needs_two_chunklets = True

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
