"""Linear discriminant analysis."""

from dataclasses import KW_ONLY

from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.estimators.chunklets.base import ChunkletLearner


@with_parameters
class LDA(ChunkletLearner):
    """Fisher's discriminant analysis: the directions in which classes differ most, relative to their own spread.

    There is at most one direction fewer than there are classes, so a class of several clusters is served badly; `DCA`
    keeps the others too. `LDA(shrinkage=0)` is Fisher's form [1]_.

    Takes labels or `Chunklets`.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many directions, those with the highest ratio of scatter between classes to scatter within. None keeps
        all along which the classes differ.
    {shrinkage:scatter}
    {scale:chunklets}
    {normalize}
    random_state : int, RandomState instance or None, default=None
        Draws the folds on which "auto" is settled.

    Attributes
    ----------
    {components_}
    {mean_}
    emphasis_ : None
        Always None: unlike `DCA`, LDA does not weight its directions.
    {shrinkage_}
    {scale_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "The use of multiple measurements in taxonomic problems", R. A. Fisher, Annals of Eugenics 7(2), 1936.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import LDA
    >>> X, y = load_wine(return_X_y=True)
    >>> lda = LDA(random_state=0).fit(X[::2], y[::2])
    >>> lda.transform(X).shape  # three classes give two directions
    (178, 2)
    >>> lda.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _constraint_kinds = (Chunklets,)
    _needs_two_chunklets = True

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _emphasis(self) -> None:
        return None
