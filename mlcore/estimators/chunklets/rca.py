"""Relevant component analysis."""

from dataclasses import KW_ONLY

from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.estimators.chunklets.base import ChunkletLearner


@with_parameters
class RCA(ChunkletLearner):
    """Relevant component analysis: discount the directions in which rows of one chunklet vary.

    The metric is the inverse of the scatter within chunklets (Bar-Hillel, Hertz, Shental and Weinshall,
    ICML 2003). `RCA(shrinkage=0)` is the paper's. Takes labels, `Chunklets`, or `Pairs`, whose similar
    pairs are joined into chunklets.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions with the most variance between chunklets, relative to that within.
    shrinkage : float from 0 to 1, or "auto"
        How far the scatter moves towards a multiple of the identity.
    scale : {"auto", "uniform", "standard", None}
        The columns that this identity refers to: as they are ("uniform", None), or standardised.
    normalize : bool
        Centre the rows and scale their embedding to unit length, which ranks as cosine does.
    random_state : int, RandomState or None
        Draws the folds on which "auto" is settled.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
    mean_ : array of shape (n_features,)
    shrinkage_, scale_ : the values used
    """

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None
