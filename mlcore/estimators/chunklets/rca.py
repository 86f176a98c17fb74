"""Relevant component analysis."""

from dataclasses import KW_ONLY

from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.estimators.chunklets.base import ChunkletLearner


@with_parameters
class RCA(ChunkletLearner):
    """Relevant component analysis: discount the directions in which rows of one chunklet vary.

    The metric is the inverse of the scatter within chunklets [1]_. `RCA(shrinkage=0)` is the paper's form.

    Takes labels, `Chunklets`, or `Pairs`, whose similar pairs are joined into chunklets.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many directions, those with the most variance between chunklets relative to that within. None keeps
        all.
    {shrinkage:scatter}
    {scale:chunklets}
    {normalize}
    random_state : int, RandomState or None, default=None
        Draws the folds on which "auto" is settled.

    Attributes
    ----------
    {components_}
    {mean_}
    emphasis_ : float
        Always 0: unlike `DCA`, RCA weights all its directions alike.
    {shrinkage_}
    {scale_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning distance functions using equivalence relations", A. Bar-Hillel, T. Hertz, N. Shental and D.
       Weinshall, ICML 2003.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import RCA, Chunklets
    >>> X, y = load_wine(return_X_y=True)
    >>> ids = np.where(np.arange(len(y)) % 2 == 0, y, -1)  # odd rows are in no chunklet
    >>> rca = RCA(random_state=0).fit(X, constraints=Chunklets(ids))
    >>> rca.score(X[1::2], y[1::2]) > 0.85
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None
