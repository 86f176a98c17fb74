"""Linear discriminant analysis."""

from dataclasses import KW_ONLY

from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.estimators.chunklets.base import ChunkletLearner


@with_parameters
class LDA(ChunkletLearner):
    """Fisher's discriminant analysis: the directions in which classes differ most, relative to their own spread.

    There is at most one direction fewer than there are classes, so a class of several clusters is served badly;
    `DCA` keeps the others too. `LDA(shrinkage=0)` is Fisher's (1936). Takes labels or `Chunklets`.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions of highest ratio.
    shrinkage, scale, normalize, random_state
        As for `RCA`.

    Attributes
    ----------
    components_, mean_, shrinkage_, scale_
    """

    _constraint_kinds = (Chunklets,)
    _sets_apart = True

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _emphasis(self) -> None:
        return None
